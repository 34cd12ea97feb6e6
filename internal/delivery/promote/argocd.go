package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/gitrepo"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// defaultRetries is what Argo CD gives an automated sync.
const defaultRetries = 5

// ApplicationKind is Argo CD's.
var ApplicationKind = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"}

// application returns the order's, if it names the pool.
func (p *Promoter) application(ctx context.Context, order Order) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	name := order.ArgoCD.Namespace + "/" + order.ArgoCD.Name
	application, err := p.Client.Find(ctx, ApplicationKind, order.ArgoCD.Namespace, order.ArgoCD.Name)
	switch {
	case (application == nil && (err == nil || kube.Absent(err))) || (err == nil && application.GetDeletionTimestamp() != nil):
		return nil, gitrepo.Refuse("there is no Application %s: correct its name, or install Argo CD in this cluster", name)
	case err != nil:
		return nil, err
	}
	authorized := strings.Fields(strings.ReplaceAll(application.GetAnnotations()[v1alpha1.AuthorizedPoolsAnnotation], ",", " "))
	if !slices.Contains(authorized, order.Pool.String()) {
		return nil, gitrepo.Refuse("Application %s does not name this pool: add %s to its annotation %s, "+
			"in the template of its ApplicationSet if it has one", name, order.Pool, v1alpha1.AuthorizedPoolsAnnotation)
	}
	return application, nil
}

// sync sets the order's image in the Application, if it goes there, and asks for a sync. It waits for one that is running.
func (p *Promoter) sync(ctx context.Context, order Order) (asked bool, err error) {
	application, err := p.application(ctx, order)
	if err != nil {
		return false, err
	}
	ours := func(info tree.Map) bool { return info["value"] == order.ID }
	if slices.ContainsFunc(tree.Objects(application.Object, "operation", "info"), ours) ||
		slices.ContainsFunc(tree.Objects(application.Object, "status", "operationState", "operation", "info"), ours) {
		return true, nil
	}
	if application.Object["operation"] != nil && !waitsForWindow(application) {
		return false, nil
	}
	if err := p.checkOwner(ctx, order, application); err != nil {
		return false, err
	}
	for i, update := range order.ArgoCD.Updates {
		if err := order.setImage(sourceOf(application), update); err != nil {
			return false, gitrepo.Refuse("updates[%d]: %w", i, err)
		}
	}
	if !syncsItself(application) {
		application.Object["operation"] = operation(application, order)
		// Argo CD merges the next state into the last, which would lend this sync its revision and its choice of resources.
		unstructured.RemoveNestedField(application.Object, "status", "operationState")
	}
	// Argo CD may not have seen the commit yet.
	kube.SetAnnotation(application, "argocd.argoproj.io/refresh", "hard")
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	err = kube.Put(ctx, p.Client, application)
	if kube.Raced(err) {
		return false, nil
	}
	return err == nil, err
}

// syncsItself tells an Application that needs only a refresh. Its own sync heeds its windows, `prune` and `allowEmpty` as none of ours can.
func syncsItself(application *unstructured.Unstructured) bool {
	automated := tree.Object(application.Object, "spec", "syncPolicy", "automated")
	return automated != nil && automated["enabled"] != false
}

// waitsForWindow tells an earlier sync of ours that a deny window holds. Argo CD would apply the source as that one found it.
func waitsForWindow(application *unstructured.Unstructured) bool {
	return tree.Text(application.Object, "operation", "initiatedBy", "username") == v1alpha1.ModuleName &&
		strings.Contains(tree.Text(application.Object, "status", "operationState", "message"), "blocked by sync window")
}

// operation is a sync by the Application's own policy. It counts as automated, so no sync window lets it through as a person's.
func operation(application *unstructured.Unstructured, order Order) tree.Map {
	policy := tree.Object(application.Object, "spec", "syncPolicy")
	request := tree.Map{"prune": false}
	if options := policy["syncOptions"]; options != nil {
		request["syncOptions"] = options
	}
	retry := tree.Object(policy, "retry")
	if retry == nil {
		retry = tree.Map{"limit": int64(defaultRetries)}
	}
	return tree.Map{
		"sync": request, "retry": retry, "initiatedBy": tree.Map{"username": v1alpha1.ModuleName, "automated": true},
		"info": []any{tree.Map{"name": "Promotion to " + order.Pool.String(), "value": order.ID}},
	}
}

// checkOwner refuses to set an image that the Application's ApplicationSet would take back.
func (p *Promoter) checkOwner(ctx context.Context, order Order, application *unstructured.Unstructured) error {
	owner := metav1.GetControllerOf(application)
	if len(order.ArgoCD.Updates) == 0 || owner == nil || owner.Kind != "ApplicationSet" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	set, err := p.Client.Find(ctx, ApplicationKind.GroupVersion().WithKind(owner.Kind), application.GetNamespace(), owner.Name)
	if set == nil {
		return err
	}
	updates := tree.Text(set.Object, "spec", "syncPolicy", "applicationsSync")
	var ignored []any
	for _, rule := range tree.Objects(set.Object, "spec", "ignoreApplicationDifferences") {
		if cmp.Or(tree.Text(rule, "name"), application.GetName()) == application.GetName() {
			ignored = slices.Concat(ignored, tree.Get[[]any](rule, "jsonPointers"), tree.Get[[]any](rule, "jqPathExpressions"))
		}
	}
	undone := func(update settings.ApplicationUpdate) bool {
		return !slices.ContainsFunc(ignored, func(path any) bool { return covers(tree.Text(path), update) })
	}
	if !slices.ContainsFunc(order.ArgoCD.Updates, undone) || updates == "create-only" || updates == "create-delete" {
		return nil
	}
	return gitrepo.Refuse("ApplicationSet %s would undo the edit of Application %s: promote with `git`, "+
		"or list the Helm parameters or kustomize images in its ignoreApplicationDifferences", owner.Name, application.GetName())
}

// choiceOfSource is how a JSON pointer or a jq expression picks one of an Application's sources.
var choiceOfSource = regexp.MustCompile(`sources(\[\d*]|/\d+)?(\s*\|\s*select\(.*?\))?(\s*\|\s*)?`)

// covers reports whether a path in an ApplicationSet's rule leads into the list that an update writes, or to something that holds it.
func covers(path string, update settings.ApplicationUpdate) bool {
	list := ".spec.source.helm.parameters"
	if update.KustomizeImage != "" {
		list = ".spec.source.kustomize.images"
	}
	path = strings.ReplaceAll(choiceOfSource.ReplaceAllString(path, "source"), "/", ".")
	return strings.HasPrefix(path, list) || strings.HasPrefix(list, path+".")
}

// sourceOf returns nil unless the Application has one. Argo CD ignores `source` beside `sources`.
func sourceOf(application *unstructured.Unstructured) tree.Map {
	switch sources := tree.Objects(application.Object, "spec", "sources"); len(sources) {
	case 0:
		return tree.Object(application.Object, "spec", "source")
	case 1:
		return sources[0]
	}
	return nil
}

// setImage edits an Application's source.
func (o Order) setImage(source tree.Map, update settings.ApplicationUpdate) error {
	if source == nil {
		return errors.New("the Application does not have one source, so it is not clear which has the image: promote with `git`")
	}
	if update.KustomizeImage != "" {
		return o.setKustomizeImage(source, update.KustomizeImage)
	}
	isIt, old := func(item any) bool { return tree.Text(item, "name") == update.HelmParameter }, ""
	for _, parameter := range tree.Objects(source, "helm", "parameters") {
		if isIt(parameter) {
			old = tree.Text(parameter, "value")
		}
	}
	pinnedElsewhere := strings.Contains(o.Replaces, "@") && !strings.Contains(old, "@")
	if pinnedElsewhere && !slices.ContainsFunc(o.ArgoCD.Updates, settings.ApplicationUpdate.WritesDigest) {
		return fmt.Errorf("the pool's image is pinned by digest, but not in the parameter %s: add an update that writes the digest",
			update.HelmParameter)
	}
	value, err := o.valueFor(update.Update, old)
	if err != nil {
		return err
	}
	return replaceItem(source, tree.Map{"name": update.HelmParameter, "value": value, "forceString": true}, isIt, "helm", "parameters")
}

// setKustomizeImage keeps a mirror and a pin: the old item's, or else the pool's, since an item replaces the kustomization's.
func (o Order) setKustomizeImage(source tree.Map, name string) error {
	isIt := func(item any) bool {
		rest, named := strings.CutPrefix(tree.Text(item), name)
		return named && (rest == "" || strings.IndexAny(rest, "=:@") == 0)
	}
	old, items := o.Replaces, tree.Get[[]any](source, "kustomize", "images")
	if i := slices.IndexFunc(items, isIt); i >= 0 {
		old = strings.TrimPrefix(tree.Text(items[i]), name+"=")
	}
	image := settings.FromMirror(o.Image, old)
	if pinned := strings.Contains(old, "@"); pinned && o.digest() == "" {
		return o.wouldUnpin()
	} else if pinned && !strings.Contains(image, "@") {
		image += "@" + o.digest()
	}
	return replaceItem(source, name+"="+image, isIt, "kustomize", "images")
}

func replaceItem(source tree.Map, item any, replaced func(any) bool, list ...string) error {
	items := tree.Get[[]any](source, list...)
	if i := slices.IndexFunc(items, replaced); i >= 0 {
		items[i] = item
		return nil
	}
	return unstructured.SetNestedSlice(source, append(items, item), list...)
}

func (p *Promoter) watchHealth(ctx context.Context, r *run) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		health := v1alpha1.Health{Status: v1alpha1.Unknown}
		if application, err := p.application(ctx, r.order); err != nil {
			health.Issues = []string{r.order.Path + ".argoCD: " + clip.Error(err)}
		} else {
			health = healthOf(application)
		}
		if ctx.Err() == nil {
			p.update(r, func(report *rollout.PromotionReport) { report.Application = health })
		}
	}, healthInterval)
}

// healthOf words an Application's health and sync state as a pool's. It is empty where all is well.
func healthOf(application *unstructured.Unstructured) v1alpha1.Health {
	status := tree.Object(application.Object, "status")
	health := cmp.Or(tree.Text(status, "health", "status"), "Unknown")
	synced := cmp.Or(tree.Text(status, "sync", "status"), "Unknown")
	issue := fmt.Sprintf("Application %s/%s is %s and %s", application.GetNamespace(), application.GetName(), health, synced)
	worst := v1alpha1.Progressing
	switch phase := tree.Text(status, "operationState", "phase"); {
	case (phase == "Failed" || phase == "Error") && synced != "Synced":
		issue += "; its last sync failed: " + tree.Text(status, "operationState", "message")
		worst = v1alpha1.Unhealthy
	case health == "Degraded" || health == "Missing":
		worst = v1alpha1.Unhealthy
	case health == "Unknown" || synced == "Unknown":
		worst = v1alpha1.Unknown
	case health == "Healthy" && synced == "Synced":
		return v1alpha1.Health{}
	}
	return v1alpha1.Health{Status: worst, Issues: []string{clip.To(clip.Line(issue), 1000)}}
}

package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// ApplicationKind is Argo CD's.
var ApplicationKind = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"}

// application returns the order's, if it names the pool.
func (p *Promoter) application(ctx context.Context, order Order) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	name := order.ArgoCD.Namespace + "/" + order.ArgoCD.Name
	application, err := p.Client.Find(ctx, ApplicationKind, order.ArgoCD.Namespace, order.ArgoCD.Name)
	switch {
	case application == nil && (err == nil || kube.Absent(err)):
		return nil, gitrepo.Refuse("there is no Application %s: correct its name, or install Argo CD in this cluster", name)
	case err != nil:
		return nil, err
	}
	authorized := strings.Fields(strings.ReplaceAll(application.GetAnnotations()[v1alpha1.AuthorizedPoolsAnnotation], ",", " "))
	if !slices.Contains(authorized, order.Pool.String()) {
		return nil, gitrepo.Refuse("Application %s does not name this pool: add %s to its annotation %s",
			name, order.Pool, v1alpha1.AuthorizedPoolsAnnotation)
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
	if application.Object["operation"] != nil {
		return false, nil
	}
	for i, update := range order.ArgoCD.Updates {
		if err := setImage(tree.Object(application.Object, "spec", "source"), update, order.Image); err != nil {
			return false, gitrepo.Refuse("updates[%d]: %w", i, err)
		}
	}
	request := tree.Map{}
	if options := tree.Get[[]any](application.Object, "spec", "syncPolicy", "syncOptions"); options != nil {
		request["syncOptions"] = options
	}
	application.Object["operation"] = tree.Map{
		"sync": request, "initiatedBy": tree.Map{"username": v1alpha1.ModuleName},
		"info": []any{tree.Map{"name": "Promotion to " + order.Pool.String(), "value": order.ID}},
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

// setImage edits an Application's source.
func setImage(source tree.Map, update settings.ApplicationUpdate, image string) error {
	if source == nil {
		return errors.New("the Application has several sources, so it is not clear which has the image: promote with `git`")
	}
	if name := update.KustomizeImage; name != "" {
		return replaceItem(source, name+"="+image, func(item any) bool {
			text, _ := item.(string)
			rest, named := strings.CutPrefix(text, name)
			return named && (rest == "" || strings.IndexAny(rest, "=:@") == 0)
		}, "kustomize", "images")
	}
	value, err := update.Text(image)
	if err != nil {
		return err
	}
	return replaceItem(source, tree.Map{"name": update.HelmParameter, "value": value, "forceString": true},
		func(item any) bool { return tree.Text(item, "name") == update.HelmParameter }, "helm", "parameters")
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

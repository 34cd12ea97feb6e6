package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// errRender is content that cannot be made into a template.
var errRender = errors.New("overrides")

func checkedChecksum(in *plan.Input) string {
	return checksum.Of(in.Entry.Checksum, in.Turn.Grant.Source)
}

// check puts a managed entry to the API server as a strict dry run. What comes
// back, with the CRD's defaults and any webhook's changes, is the target.
func (l *look) check(ctx context.Context) error {
	entry, grant := l.in.Entry, l.in.Turn.Grant
	if grant == nil {
		return nil
	}
	checked := &v1alpha1.Checked{Checksum: checkedChecksum(&l.in)}
	status := &l.in.Rollout.Status
	if stored := status.Memory.Checked; stored != nil && stored.Checksum == checked.Checksum && stored.Target != nil {
		l.in.Checked = stored
		// Members are judged against the live template. Only one that is yet to go live must be read for that.
		if live := l.in.Templates[l.in.LiveName()]; status.Memory.JudgedAgainst == l.in.JudgedAgainst() ||
			(live != nil && live.Revision.Fingerprint == stored.Target.Fingerprint) {
			return nil
		}
	}

	content := settings.Content{Template: entry.Source.Template, Overrides: entry.Overrides}
	if grant.Source != entry.Source.ID {
		passed, err := l.content(ctx, grant.Content)
		if err != nil {
			return err
		}
		content.Template = passed.Template
	}
	object, err := l.putTemplate(ctx, entry.TemplateName, content, "", true)
	if err == nil {
		err = l.writePool(ctx, &plan.PoolSpec{Template: entry.TemplateName, Replicas: entry.Replicas, GracePeriod: entry.ReadinessGracePeriodSeconds}, true)
	}
	if err == nil {
		err = steps.Check(ctx, l.Client, entry)
	}
	switch {
	case kube.Refused(err) || errors.Is(err, errRender):
		checked.Refusal = clip.To(entry.Path+": "+err.Error(), 2000)
	case err != nil:
		return err
	default:
		target := revision.Of(object)
		target.Content, target.Source = content.ID(), grant.Source
		checked.Target = &target.Revision
		l.contents[target.Content] = content
		l.judge.Templates = append(l.judge.Templates, target)
	}
	l.in.Checked = checked
	return nil
}

func (l *look) writeTemplate(ctx context.Context, goal *v1alpha1.Revision) error {
	if goal == nil {
		return nil
	}
	content, err := l.content(ctx, goal.Content)
	if err != nil {
		return err
	}
	object, err := l.putTemplate(ctx, goal.Template, content, goal.Digest, false)
	if err != nil || revision.Of(object).Digest == goal.Digest {
		return err
	}
	// The CRD's defaults or a webhook have changed since the dry run. The next look makes a new one.
	forget := kube.MergePatch(tree.Map{"status": tree.Map{"memory": tree.Map{"checked": nil}}})
	return errors.Join(
		fmt.Errorf("the API server stored SandboxTemplate %s/%s differently from its dry run: check the webhooks that change it", l.key.Namespace, goal.Template),
		l.Client.Status().Patch(ctx, l.rolloutObject(), forget, kube.Owner))
}

// putTemplate replaces the whole spec. A server-side apply would leave a field that someone added by hand.
func (l *look) putTemplate(ctx context.Context, name string, content settings.Content, digest string, dryRun bool) (*unstructured.Unstructured, error) {
	spec, err := content.Render()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errRender, err)
	}
	object := l.templates[name].DeepCopy()
	if object == nil {
		object = agentsandbox.Object(agentsandbox.Template, l.key.Namespace, name)
	}
	object.Object["spec"] = spec
	setLabels(object, v1alpha1.ModuleLabels(v1alpha1.RoleLabel, v1alpha1.RoleManaged))
	setAnnotation(object, v1alpha1.RevisionAnnotation, cmp.Or(content.Template.Revision, content.Annotation))
	setAnnotation(object, v1alpha1.DigestAnnotation, digest)
	if err := l.writer(dryRun).put(ctx, object); err != nil {
		return nil, fmt.Errorf("the API server refuses SandboxTemplate %s/%s: %w", l.key.Namespace, name, err)
	}
	return object, nil
}

// writePool patches only the fields that the entry sets, so it never touches what an autoscaler has.
func (l *look) writePool(ctx context.Context, want *plan.PoolSpec, dryRun bool) error {
	if want == nil {
		return nil
	}
	spec := poolSpec(*want)
	labels := v1alpha1.ModuleLabels(v1alpha1.RoleLabel, v1alpha1.RoleManaged)
	object := agentsandbox.Object(agentsandbox.Pool, l.key.Namespace, l.key.Name)
	var err error
	if l.pool == nil {
		object.SetLabels(labels)
		object.Object["spec"] = spec
		err = l.writer(dryRun).put(ctx, object)
	} else {
		if want.GracePeriod == 0 && l.in.Pool.GracePeriod != 0 {
			spec["readinessGracePeriodSeconds"] = nil
		}
		patch := tree.Map{"metadata": tree.Map{"uid": l.pool.GetUID(), "labels": labels}, "spec": spec}
		err = l.writer(dryRun).Patch(ctx, object, kube.MergePatch(patch), kube.Owner, kube.Strict)
	}
	if err != nil {
		return fmt.Errorf("the API server refuses SandboxWarmPool %s: %w", l.key, err)
	}
	return nil
}

func poolSpec(want plan.PoolSpec) tree.Map {
	spec := tree.Map{
		"sandboxTemplateRef": tree.Map{"name": want.Template},
		"updateStrategy":     tree.Map{"type": agentsandbox.OnReplenish},
	}
	if want.Replicas != nil {
		spec["replicas"] = int64(*want.Replicas)
	}
	if want.GracePeriod != 0 {
		spec["readinessGracePeriodSeconds"] = int64(want.GracePeriod)
	}
	return spec
}

type writer struct{ client.Client }

func (r *Reconciler) writer(dryRun bool) writer {
	if dryRun {
		return writer{client.NewDryRunClient(r.Client)}
	}
	return writer{r.Client}
}

// put creates an object or, if it was read from the cluster, replaces it unless it has changed since.
func (w writer) put(ctx context.Context, object *unstructured.Unstructured) error {
	if object.GetResourceVersion() == "" {
		return w.Create(ctx, object, kube.Owner, kube.Strict)
	}
	return w.Update(ctx, object, kube.Owner, kube.Strict)
}

func setLabels(object *unstructured.Unstructured, labels map[string]string) {
	merged := map[string]string{}
	maps.Copy(merged, object.GetLabels())
	maps.Copy(merged, labels)
	object.SetLabels(merged)
}

// setAnnotation removes the key if the value is empty.
func setAnnotation(object *unstructured.Unstructured, key, value string) {
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	if annotations[key] = value; value == "" {
		delete(annotations, key)
	}
	object.SetAnnotations(annotations)
}

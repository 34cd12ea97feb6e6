package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// errRender is content that cannot be made into a template.
var errRender = errors.New("overrides")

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
		object = kube.Object(agentsandbox.Template, l.key.Namespace, name)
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
	object := kube.Object(agentsandbox.Pool, l.key.Namespace, l.key.Name)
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

package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// errRender is content that cannot be made into a template.
var errRender = errors.New("overrides")

func (p *pass) writeTemplate(ctx context.Context, goal v1alpha1.Revision) error {
	content, err := p.content(ctx, goal.Content)
	if err != nil {
		return err
	}
	at := p.at(goal.Template)
	existing, err := p.Client.Find(ctx, agentsandbox.Template, at.Namespace, at.Name)
	if err != nil {
		return err
	}
	if seen := p.seen[at.Name]; (seen == nil) != (existing == nil) || (seen != nil && seen.Edition() != snapshot.TemplateOf(existing).Edition()) {
		return cmp.Or(p.templates.refresh(ctx, at), kube.ErrChanged)
	}
	object, err := putTemplate(ctx, p.Client, at, existing, content, goal.Digest)
	if err != nil {
		return err
	}
	stored := snapshot.TemplateOf(object)
	if p.templates.put(stored); stored.Revision.Digest == goal.Digest {
		return nil
	}
	// The CRD's defaults or a webhook have changed since the dry run, so the next decision makes a new one.
	p.locked(func() { p.tracked.checked = rollout.Checked{Checked: v1alpha1.Checked{Checksum: "outdated"}} })
	return fmt.Errorf("the API server stored SandboxTemplate %s differently from its dry run: check the webhooks that change it", at)
}

// putTemplate replaces the whole spec. A server-side apply would leave a field that someone added by hand.
func putTemplate(ctx context.Context, c client.Writer, at key, existing *unstructured.Unstructured, content settings.Content, digest string) (*unstructured.Unstructured, error) {
	spec, err := content.Render()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errRender, err)
	}
	object := cmp.Or(existing, kube.Object(agentsandbox.Template, at.Namespace, at.Name))
	object.Object["spec"] = spec
	setLabels(object, v1alpha1.ModuleLabels(v1alpha1.RoleLabel, v1alpha1.RoleManaged))
	setAnnotation(object, v1alpha1.RevisionAnnotation, cmp.Or(content.Template.Revision, content.Annotation))
	setAnnotation(object, v1alpha1.DigestAnnotation, digest)
	if err := put(ctx, c, object); err != nil {
		return nil, fmt.Errorf("the API server refuses SandboxTemplate %s: %w", at, err)
	}
	return object, nil
}

func (p *pass) writePool(ctx context.Context, want rollout.WritePool) error {
	object, err := putPool(ctx, p.Client, p.key, p.observed.Pool, want)
	return answered(ctx, p.pools, object, err)
}

// putPool patches only the fields that the entry sets, so it never touches what an autoscaler has.
func putPool(ctx context.Context, c client.Writer, at key, existing *snapshot.Pool, want rollout.WritePool) (*unstructured.Unstructured, error) {
	spec := poolSpec(want)
	labels := v1alpha1.ModuleLabels(v1alpha1.RoleLabel, v1alpha1.RoleManaged)
	object := kube.Object(agentsandbox.Pool, at.Namespace, at.Name)
	var err error
	if existing == nil {
		object.SetLabels(labels)
		object.Object["spec"] = spec
		err = put(ctx, c, object)
	} else {
		if want.GracePeriod == 0 && existing.GracePeriod != 0 {
			spec["readinessGracePeriodSeconds"] = nil
		}
		err = c.Patch(ctx, object, kube.MergePatch(tree.Map{"metadata": tree.Map{"uid": existing.UID, "labels": labels}, "spec": spec}), kube.Owner, kube.Strict)
	}
	if err != nil {
		return object, fmt.Errorf("the API server refuses SandboxWarmPool %s: %w", at, err)
	}
	return object, nil
}

func poolSpec(want rollout.WritePool) tree.Map {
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

func (p *pass) emptyPool(ctx context.Context) error {
	object := kube.Object(agentsandbox.Pool, p.key.Namespace, p.key.Name)
	patch := kube.MergePatch(tree.Map{"metadata": tree.Map{"uid": p.observed.Pool.UID}, "spec": tree.Map{"replicas": 0}})
	if err := answered(ctx, p.pools, object, p.Client.Patch(ctx, object, patch, kube.Owner)); err != nil {
		return fmt.Errorf("emptying SandboxWarmPool %s: %w", p.key, err)
	}
	return nil
}

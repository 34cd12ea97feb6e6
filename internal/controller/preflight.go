package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

func (p *pass) createPreflight(ctx context.Context, create rollout.CreatePreflight) error {
	existing := p.observed.Preflights[create.Name]
	if existing.Template == nil {
		spec, err := p.throwawaySpec(ctx, create.Revision)
		if err != nil {
			return err
		}
		if err := createThrowaway(ctx, p, p.templates, agentsandbox.Template, create.Name, spec); err != nil {
			return err
		}
	}
	if existing.Pool != nil {
		return nil
	}
	spec := managed.PoolSpec(rollout.WritePool{Template: create.Name, Replicas: new(1), GracePeriod: p.observed.Entry.ReadinessGracePeriodSeconds})
	return createThrowaway(ctx, p, p.pools, agentsandbox.Pool, create.Name, spec)
}

func createThrowaway[R row](ctx context.Context, p *pass, into *rows[R], kind schema.GroupVersionKind, name string, spec tree.Map) error {
	var owner *snapshot.Rollout
	if p.locked(func() { owner = p.rollouts.get(p.key) }); owner == nil {
		return kube.ErrChanged
	}
	object := kube.Object(kind, p.key.Namespace, name)
	object.Object["spec"] = spec
	object.SetLabels(v1alpha1.ModuleLabels(v1alpha1.RoleLabel, v1alpha1.RolePreflight))
	object.SetAnnotations(map[string]string{v1alpha1.PoolAnnotation: p.key.Name})
	object.SetOwnerReferences(kube.OwnedBy(v1alpha1.PoolRolloutKind, p.key.Name, owner.UID))
	if err := client.IgnoreAlreadyExists(answered(ctx, into, object, kube.Put(ctx, p.Client, object))); err != nil {
		return fmt.Errorf("creating the preflight's %s %s: %w", kind.Kind, p.at(name), err)
	}
	return nil
}

// deletePreflight deletes the throwaway pool and its sandbox, and then the template unless someone has claimed a sandbox of it.
func (p *pass) deletePreflight(ctx context.Context, name string) error {
	existing := p.observed.Preflights[name]
	if existing.Pool != nil {
		if err := remove(ctx, p.pools, agentsandbox.Pool, existing.Pool); err != nil {
			return err
		}
	}
	if existing.Template == nil {
		return nil
	}
	sandboxes, err := p.Client.All(ctx, agentsandbox.Sandbox, client.InNamespace(p.key.Namespace), client.MatchingLabels{agentsandbox.TemplateRefHashLabel: agentsandbox.Hash(name)})
	if err != nil {
		return err
	}
	var use rollout.TemplateUse
	for i := range sandboxes {
		if snapshot.SandboxOf(&sandboxes[i]).Pool != name {
			use.Sandboxes++
		} else if err := p.Client.DeleteExactly(ctx, &sandboxes[i]); err != nil {
			return err
		}
	}
	if !rollout.MayDeleteTemplate(existing.Template, use) {
		return p.retire(ctx, existing.Template)
	}
	return remove(ctx, p.templates, agentsandbox.Template, existing.Template)
}

// throwawaySpec is the target, less the labels that would get it a Service's
// traffic. Its Pod stops at once, to free its quota and go with its NetworkPolicy.
func (p *pass) throwawaySpec(ctx context.Context, target v1alpha1.Revision) (tree.Map, error) {
	content, err := p.content(ctx, target.Content)
	if err != nil {
		return nil, err
	}
	spec, err := content.Render()
	if err != nil {
		return nil, err
	}
	tree.Object(spec, "podTemplate", "spec")["terminationGracePeriodSeconds"] = int64(1)

	labels := tree.Object(spec, "podTemplate", "metadata", "labels")
	if len(labels) == 0 {
		return spec, nil
	}
	var services corev1.ServiceList
	if err := p.Client.List(ctx, &services, client.InNamespace(p.key.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the Services that must not select the preflight: %w", err)
	}
	for _, service := range services.Items {
		keys := slices.Sorted(maps.Keys(service.Spec.Selector))
		if len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return labels[key] != service.Spec.Selector[key] }) {
			delete(labels, keys[0])
		}
	}
	return spec, nil
}

package controller

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func (p *pass) createPreflight(ctx context.Context, create rollout.CreatePreflight) error {
	owner := p.cache.Rollouts.Get(p.key)
	if owner == nil {
		return kube.ErrChanged
	}
	spec, err := p.spec(ctx, create.Revision.Content, create.Revision.Pins)
	if err != nil {
		return err
	}
	for _, container := range revision.AllContainers(spec) {
		if slices.Contains(create.Pull, tree.Text(container, "image")) {
			container["imagePullPolicy"] = string(corev1.PullAlways)
		}
	}
	side := managed.Side{Entry: p.observed.Entry, Pool: p.observed.Pool, Inheritance: p.inheritance(), Name: create.Name}
	objects := side.NewPool(spec, create.SideReplicas)
	if create.SideReplicas == 0 {
		objects, err = side.NewThrowaway(ctx, p.Client, spec)
	}
	if err != nil {
		return err
	}
	kube.SetAnnotation(objects.Template, v1alpha1.PinsAnnotation, revision.Pins(create.Revision.Pins).Annotation())
	put := func(object *unstructured.Unstructured) error {
		kube.SetAnnotation(object, v1alpha1.PoolAnnotation, p.key.Name)
		object.SetOwnerReferences(kube.OwnedBy(v1alpha1.PoolRolloutKind, p.key.Name, owner.UID))
		return kube.Put(ctx, p.Client, object)
	}
	existing := p.observed.Preflights[create.Name]
	if existing.Template == nil {
		err = client.IgnoreAlreadyExists(p.cache.Templates.Written(ctx, objects.Template, put(objects.Template)))
	}
	if existing.Pool == nil && err == nil {
		err = client.IgnoreAlreadyExists(p.cache.Pools.Written(ctx, objects.Pool, put(objects.Pool)))
	}
	if existing.Claim == nil && objects.Claim != nil && err == nil {
		err = client.IgnoreAlreadyExists(put(objects.Claim))
	}
	if err != nil {
		return fmt.Errorf("creating the preflight %s: %w", p.at(create.Name), err)
	}
	return nil
}

// deletePreflight deletes the throwaway claim, pool and its sandbox, and then the template unless someone has claimed a sandbox of it.
func (p *pass) deletePreflight(ctx context.Context, name string) error {
	existing := p.observed.Preflights[name]
	if existing.Pool != nil && existing.Pool.Replicas == 0 {
		// The informer may not have shown the claim yet.
		if err := p.Client.Remove(ctx, agentsandbox.Claim, p.key.Namespace, name); err != nil {
			return err
		}
	}
	if existing.Pool != nil {
		if err := p.cache.Pools.Delete(ctx, existing.Pool); err != nil {
			return err
		}
	}
	if existing.Template == nil {
		return nil
	}
	sandboxes, err := p.Client.All(ctx, agentsandbox.Sandbox, client.InNamespace(p.key.Namespace), builtFromTemplate(name))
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
	return p.cache.Templates.Delete(ctx, existing.Template)
}

package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// sidePool reports whether the objects of that name are blue-green's.
func (c *Controller) sidePool(at key) (side rollout.SidePool, found bool) {
	if template := c.cache.Templates.Get(at); template != nil && template.Role == v1alpha1.RoleBlueGreen && !template.Deleting {
		side.Template = template
	}
	if pool := c.cache.Pools.Get(at); pool != nil && pool.Role == v1alpha1.RoleBlueGreen && !pool.Deleting {
		side.Pool, side.Members = pool, c.cache.Sandboxes.Members(at, nil)
		slices.SortFunc(side.Members, oldestFirst)
	}
	side.Claims = c.cache.Claims.Of(at)
	return side, side.Template != nil || side.Pool != nil
}

// writeSidePool gives its objects no owner: claims that name it need them, whatever becomes of the PoolRollout.
func (p *pass) writeSidePool(ctx context.Context, want rollout.WriteSidePool) (err error) {
	side := managed.Side{Entry: p.observed.Entry, Pool: p.observed.Pool, Inheritance: p.inheritance(), Name: want.Name}
	if want.WritesTemplate {
		err = p.writeSideTemplate(ctx, side, want.Revision)
	}
	template := want.Name
	if want.Held {
		template += "-switching"
	}
	spec := tree.Map{"replicas": int64(want.Replicas), "sandboxTemplateRef": tree.Map{"name": template}}
	switch existing := p.observed.Sides[want.Name].Pool; {
	case err != nil:
	case existing == nil:
		pool := side.NewSet(nil).Pool
		tree.Object(pool.Object, "spec")["replicas"] = spec["replicas"]
		tree.Object(pool.Object, "spec")["sandboxTemplateRef"] = spec["sandboxTemplateRef"]
		err = p.cache.Pools.Written(ctx, pool, kube.Put(ctx, p.Client, pool))
	default:
		patch := tree.Map{"metadata": tree.Map{"uid": existing.UID}, "spec": spec}
		err = p.cache.Pools.Patch(ctx, kube.Object(agentsandbox.Pool, p.key.Namespace, want.Name), patch)
	}
	if err != nil {
		return fmt.Errorf("writing the side pool %s: %w", p.at(want.Name), err)
	}
	return nil
}

// writeSideTemplate also takes back one that was retired, and undoes an edit by hand.
func (p *pass) writeSideTemplate(ctx context.Context, side managed.Side, of *v1alpha1.Revision) error {
	spec, err := p.spec(ctx, of.Content, of.Pins)
	if err != nil {
		return err
	}
	template := side.NewSet(spec).Template
	kube.SetAnnotation(template, v1alpha1.RevisionAnnotation, of.Name)
	kube.SetAnnotation(template, v1alpha1.PinsAnnotation, revision.Pins(of.Pins).Annotation())
	existing, err := p.Client.Find(ctx, agentsandbox.Template, p.key.Namespace, side.Name)
	if err != nil {
		return err
	}
	if existing != nil {
		if snapshot.OwnershipOf(existing).For != p.key.Name {
			return fmt.Errorf("SandboxTemplate %s is someone else's: rename it", side.Name)
		}
		template.SetResourceVersion(existing.GetResourceVersion())
	}
	// The digest tells later edits from what the API server makes of this one.
	stored := template.DeepCopy()
	if err := kube.Put(ctx, client.NewDryRunClient(p.Client), stored); err != nil {
		return err
	}
	kube.SetAnnotation(template, v1alpha1.DigestAnnotation, revision.Of(stored).Digest)
	return p.cache.Templates.Written(ctx, template, kube.Put(ctx, p.Client, template))
}

// deleteSidePool retires the template, which then stays for as long as a Pod needs its NetworkPolicy.
func (p *pass) deleteSidePool(ctx context.Context, name string) error {
	side := p.observed.Sides[name]
	if side.Pool != nil {
		if err := p.cache.Pools.Delete(ctx, side.Pool); err != nil {
			return err
		}
	}
	if side.Template == nil {
		return nil
	}
	return p.retire(ctx, side.Template)
}

// transfer makes a member look as if the other pool had built it. Its Pod gets that template's NetworkPolicy by the label.
func (p *pass) transfer(ctx context.Context, move rollout.TransferMember) (*snapshot.Sandbox, error) {
	pool := p.cache.Pools.Get(p.at(move.To))
	if pool == nil {
		return move.Sandbox, kube.ErrChanged
	}
	owners := kube.OwnedBy(agentsandbox.Pool, pool.Name, pool.UID)
	owners[0].Controller = new(true)
	slot, refHash := agentsandbox.Hash(pool.Name), agentsandbox.Hash(move.Template)
	podLabels := tree.Map{agentsandbox.PoolLabel: slot, agentsandbox.TemplateRefHashLabel: refHash}
	if move.Aside {
		slot = v1alpha1.SetAsideValue
	}
	object := kube.ObjectOf(agentsandbox.Sandbox, &move.Sandbox.Meta)
	err := p.Client.Patch(ctx, object, kube.MergePatch(tree.Map{
		"metadata": kube.Metadata{
			UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(), OwnerReferences: &owners,
			Labels:      map[string]*string{agentsandbox.PoolLabel: &slot, agentsandbox.TemplateRefHashLabel: &refHash},
			Annotations: map[string]*string{agentsandbox.TemplateRefAnnotation: &move.Template},
		},
		"spec": tree.Map{"podTemplate": tree.Map{"metadata": tree.Map{"labels": podLabels}}},
	}), kube.Owner)
	if err != nil {
		return nil, err
	}
	return snapshot.SandboxOf(object), nil
}

// holdSlot leaves in one of the pool's slots a Sandbox that has no Pod, and is being deleted. It goes as a lent member does.
// Where admission refuses it, the switch only costs some refills.
func (p *pass) holdSlot(ctx context.Context, live *snapshot.Template) error {
	sandbox := kube.Object(agentsandbox.Sandbox, p.key.Namespace, checksum.Name(p.key.Name, "switch-", live.Edition()))
	sandbox.Object["spec"] = tree.Map{"operatingMode": "Suspended", "podTemplate": live.Revision.Builds["podTemplate"]}
	// With another value it fills no slot yet, and without the label of a template no claim takes it.
	sandbox.SetLabels(v1alpha1.ModuleLabels(agentsandbox.PoolLabel, v1alpha1.CanaryValue))
	p.inheritance().ForOthers().AddTo(sandbox)
	owners := kube.OwnedBy(agentsandbox.Pool, p.key.Name, p.observed.Pool.UID)
	owners[0].Controller = new(true)
	sandbox.SetOwnerReferences(owners)
	sandbox.SetFinalizers([]string{v1alpha1.LentFinalizer})
	if err := p.Client.Create(ctx, sandbox, kube.Owner); kube.Refused(err) || kube.Raced(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("holding a slot of pool %s: %w", p.key, err)
	}
	inSlot := kube.Metadata{UID: sandbox.GetUID(), Labels: map[string]*string{agentsandbox.PoolLabel: new(agentsandbox.Hash(p.key.Name))}}
	if err := p.Client.Delete(ctx, sandbox, client.Preconditions(metav1.Preconditions{UID: &inSlot.UID})); err != nil {
		return err
	}
	return p.Client.Patch(ctx, sandbox, kube.MergePatch(tree.Map{"metadata": inSlot}), kube.Owner)
}

func oldestFirst(a, b *snapshot.Sandbox) int {
	return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.Name, b.Name))
}

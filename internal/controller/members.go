package controller

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/diagnose"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// noteMove keeps track of a member's write until the informer shows it.
func (p *pass) noteMove(ctx context.Context, move rollout.MoveMember, row *snapshot.Sandbox, err error) error {
	member := move.Sandbox
	if kube.Raced(err) {
		object, readErr := p.Client.Find(ctx, agentsandbox.Sandbox, member.Namespace, member.Name)
		err = cmp.Or(readErr, err)
		if object != nil {
			row = snapshot.SandboxOf(object)
		}
	}
	p.locked(func() {
		switch {
		case err != nil && !kube.Raced(err):
			// It may have been made all the same.
			p.tracked.pendingReads |= rollout.ReadMembers
		case row == nil:
			p.cache.Sandboxes.Note(member, math.MaxUint64, nil)
		default:
			p.cache.Sandboxes.Note(member, row.Version, row)
		}
		p.enqueue(p.key)
	})
	if err != nil {
		return fmt.Errorf("%s Sandbox %s: %w", move.Verb, member.Key(), err)
	}
	return nil
}

// move returns the Sandbox's next row. Each write carries the UID and resourceVersion
// that were observed, so it is refused if a claim has taken the Sandbox since. Only a Join needs the pool.
func (c *Controller) move(ctx context.Context, move rollout.MoveMember, pool *snapshot.Pool) (*snapshot.Sandbox, error) {
	member := move.Sandbox
	object := kube.ObjectOf(agentsandbox.Sandbox, &member.Meta)
	var patch kube.Metadata
	switch move.Verb {
	case rollout.Delete, rollout.DeleteLent:
		var options []client.DeleteOption
		if move.Verb == rollout.DeleteLent {
			options = append(options, client.PropagationPolicy(metav1.DeletePropagationForeground))
		}
		if err := c.Client.DeleteExactly(ctx, object, options...); err != nil {
			return nil, err
		}
		deleted := *member
		deleted.Deleting = true
		deleted.Version++
		return &deleted, nil
	case rollout.SetAside:
		patch.Labels = map[string]*string{agentsandbox.PoolLabel: new(v1alpha1.SetAsideValue)}
	case rollout.PutBack:
		patch.Labels = map[string]*string{agentsandbox.PoolLabel: new(agentsandbox.Hash(member.Pool))}
	case rollout.Join:
		// The pool becomes the controller of a side pool's member. With another value of the pool label, that fills no slot.
		owners := kube.OwnedBy(agentsandbox.Pool, pool.Name, pool.UID)
		owners[0].Controller = new(true)
		patch.OwnerReferences = &owners
		patch.Labels = map[string]*string{agentsandbox.PoolLabel: new(v1alpha1.CanaryValue)}
	case rollout.Lend, rollout.Release:
		live, err := c.Client.Find(ctx, agentsandbox.Sandbox, member.Namespace, member.Name)
		if live == nil {
			return nil, err
		}
		finalizers := slices.DeleteFunc(live.GetFinalizers(), func(name string) bool { return name == v1alpha1.LentFinalizer })
		if move.Verb == rollout.Lend {
			finalizers = append(finalizers, v1alpha1.LentFinalizer)
			patch.Labels = map[string]*string{agentsandbox.TemplateRefHashLabel: nil}
		}
		patch.Finalizers = &finalizers
	}
	if err := c.Client.PatchExactly(ctx, object, patch); err != nil {
		return nil, err
	}
	if move.Verb == rollout.Release {
		return nil, nil
	}
	return snapshot.SandboxOf(object), nil
}

func (c *Controller) dropOrphan(at key) error {
	ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
	defer cancel()
	object, err := c.Client.Find(ctx, agentsandbox.Sandbox, at.Namespace, at.Name)
	if object == nil {
		return err
	}
	if move := rollout.Orphan(snapshot.SandboxOf(object)); move != nil {
		_, err = c.move(ctx, *move, nil)
	}
	if err != nil && !kube.Raced(err) {
		c.Log.Warn("will try again to delete an orphaned Sandbox", "sandbox", at.String(), "error", err.Error())
	}
	return err
}

// retryQuota makes agent-sandbox retry the Pods that a quota refused, once for each change
// of the quotas. Left alone, it would wait out a back-off that doubles each time.
func (p *pass) retryQuota(ctx context.Context) error {
	var quotas corev1.ResourceQuotaList
	if err := p.Client.List(ctx, &quotas, client.InNamespace(p.key.Namespace)); err != nil {
		return fmt.Errorf("listing ResourceQuotas: %w", err)
	}
	var versions []string
	for _, quota := range quotas.Items {
		versions = append(versions, quota.ResourceVersion)
	}
	token := checksum.Short(checksum.Of(versions))
	var blocked []*unstructured.Unstructured
	_, err := p.Client.Members(ctx, p.at(p.decision.Unready.Pool), nil, func(sandbox *unstructured.Unstructured, _ *snapshot.Sandbox) {
		if diagnose.QuotaBlocks(sandbox) && sandbox.GetAnnotations()[v1alpha1.NudgeAnnotation] != token {
			blocked = append(blocked, sandbox)
		}
	})
	for _, sandbox := range blocked {
		err := p.Client.PatchExactly(ctx, sandbox, kube.Metadata{Annotations: map[string]*string{v1alpha1.NudgeAnnotation: &token}})
		if err != nil && !kube.Raced(err) {
			return fmt.Errorf("asking for a retry of Sandbox %s/%s: %w", p.key.Namespace, sandbox.GetName(), err)
		}
	}
	return err
}

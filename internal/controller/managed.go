package controller

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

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
	object, err := managed.PutTemplate(ctx, p.Client, at, existing, content, goal.Digest)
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

func (p *pass) writePool(ctx context.Context, want rollout.WritePool) error {
	object, err := managed.PutPool(ctx, p.Client, p.key, p.observed.Pool, want)
	return answered(ctx, p.pools, object, err)
}

func (p *pass) emptyPool(ctx context.Context) error {
	object := kube.Object(agentsandbox.Pool, p.key.Namespace, p.key.Name)
	patch := kube.MergePatch(tree.Map{"metadata": tree.Map{"uid": p.observed.Pool.UID}, "spec": tree.Map{"replicas": 0}})
	if err := answered(ctx, p.pools, object, p.Client.Patch(ctx, object, patch, kube.Owner)); err != nil {
		return fmt.Errorf("emptying SandboxWarmPool %s: %w", p.key, err)
	}
	return nil
}

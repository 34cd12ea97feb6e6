package controller

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/cache"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
)

// inheritance is what the objects that we make for the pool get from it, as it was observed.
func (p *pass) inheritance() managed.Inheritance {
	entry, pool := p.observed.Entry, p.observed.Pool
	return managed.InheritanceOf(entry, pool, p.seen[managed.TeamsTemplate(entry, pool)])
}

func (p *pass) writer() managed.Writer {
	return managed.Writer{Client: p.Client, Entry: p.observed.Entry, Inheritance: p.inheritance()}
}

func (p *pass) writeTemplate(ctx context.Context, write rollout.WriteTemplate) error {
	goal := write.Revision
	content, err := p.content(ctx, goal.Content)
	if err != nil {
		return err
	}
	at := p.at(goal.Template)
	existing, err := p.Client.Find(ctx, agentsandbox.Template, at.Namespace, at.Name)
	if err != nil {
		return err
	}
	seen := p.seen[at.Name]
	cameOrWent := (seen == nil) != (existing == nil)
	if cameOrWent || (seen != nil && seen.Edition() != snapshot.TemplateOf(existing).Edition()) {
		return cmp.Or(p.cache.Templates.Refresh(ctx, at), kube.ErrChanged)
	}
	editor := "someone deleted"
	if existing != nil {
		editor = cmp.Or(managed.LastEditor(existing), "someone") + " edited"
	}
	object, err := p.writer().PutTemplate(ctx, at.Name, existing, content, goal)
	if err != nil {
		return err
	}
	if write.Undoes {
		p.warnOfUndoing(editor + " SandboxTemplate " + at.Name)
	}
	stored := snapshot.TemplateOf(object)
	p.cache.Templates.Put(stored)
	if stored.Revision.Digest == goal.Digest {
		return nil
	}
	// The CRD's defaults or a webhook have changed since the dry run, so the next decision makes a new one.
	p.locked(func() { p.tracked.checked = rollout.Checked{Checked: record.Checked{Checksum: "outdated"}} })
	return fmt.Errorf("the API server stored SandboxTemplate %s differently from its dry run: check the webhooks that change it", at)
}

func (p *pass) repin(ctx context.Context, action rollout.Repin) error {
	object, err := managed.Repin(ctx, p.Client, action.Template, action.Pins)
	return p.cache.Templates.Written(ctx, object, err)
}

func (p *pass) writePool(ctx context.Context, want rollout.WritePool) error {
	var edited *unstructured.Unstructured
	if want.Undoes {
		// It only gives the Event a name.
		edited, _ = p.Client.Find(ctx, agentsandbox.Pool, p.key.Namespace, p.key.Name)
	}
	object, err := p.writer().PutPool(ctx, p.observed.Pool, want)
	if err := p.cache.Pools.Written(ctx, object, err); err != nil {
		return err
	}
	if p.observed.Pool == nil {
		if err := steps.HandToPool(ctx, p.Client, p.observed.Entry, string(object.GetUID())); err != nil {
			p.Log.Warn("the applied objects belong to the PoolRollout until the next rollout", "pool", p.key.String(), "error", err.Error())
		}
	}
	if want.Undoes && p.observed.Pool == nil {
		p.warn("PoolDeleted", "someone deleted SandboxWarmPool %s, and it has been made again: claims start cold until it is full. "+
			"To remove the pool, remove %s", p.key.Name, p.observed.Entry.Path)
	} else if edited != nil {
		was, is := tree.Object(edited.Object, "spec"), tree.Object(object.Object, "spec")
		changed := slices.DeleteFunc(slices.Collect(maps.Keys(was)), func(field string) bool {
			return reflect.DeepEqual(was[field], is[field])
		})
		if editor := managed.LastEditor(edited, changed...); len(changed) > 0 && editor != "" {
			p.warnOfUndoing(editor + " edited SandboxWarmPool " + p.key.Name)
		}
	}
	return nil
}

func (p *pass) warnOfUndoing(edit string) {
	source := "SandboxTemplate " + p.observed.Entry.Guard
	if p.observed.Entry.Managed() {
		source = "ModuleConfig " + v1alpha1.ModuleName
	}
	p.warn("EditUndone", "%s, and that has been undone: make the change in %s", edit, source)
}

func handBack[R cache.Row](ctx context.Context, c *kube.Client, from *cache.Rows[R], kind schema.GroupVersionKind, last R) error {
	meta := last.Metadata()
	object, err := c.Find(ctx, kind, meta.Namespace, meta.Name)
	if object == nil || string(object.GetUID()) != meta.UID {
		return cmp.Or(err, from.Refresh(ctx, meta.Key()), kube.ErrChanged)
	}
	if err := from.Written(ctx, object, managed.HandBack(ctx, c, object)); err != nil {
		return fmt.Errorf("taking our marks off %s %s: %w", kind.Kind, meta.Key(), err)
	}
	return nil
}

func (p *pass) emptyPool(ctx context.Context) error {
	object := kube.Object(agentsandbox.Pool, p.key.Namespace, p.key.Name)
	patch := tree.Map{"metadata": tree.Map{"uid": p.observed.Pool.UID}, "spec": tree.Map{"replicas": 0}}
	if err := p.cache.Pools.Patch(ctx, object, patch); err != nil {
		return fmt.Errorf("emptying SandboxWarmPool %s: %w", p.key, err)
	}
	return nil
}

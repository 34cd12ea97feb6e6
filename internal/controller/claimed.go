package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/claimed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

const (
	// claimedWritesPerSecond bounds the labels and updates of claimed sandboxes, over all pools.
	claimedWritesPerSecond = 50
	// claimedBatch is how many of those a pool makes before the next has its turn.
	claimedBatch = 100
	// A write that has failed is tried again after skipFailed, and one that cannot work after skipImpossible.
	skipFailed, skipImpossible = time.Minute, time.Hour
)

// enqueueClaimed gathers the events of a pool's claims. A pool that is not tracked may still have labels to lose.
func (c *Controller) enqueueClaimed(pool key) {
	if side := c.cache.Pools.Get(pool); side != nil && side.Role == v1alpha1.RoleBlueGreen {
		// The claims on a side pool are judged with those of the pool that it is for.
		pool.Name = side.For
	}
	c.claimedWork.AddAfter(item{key: pool}, churnDelay)
}

// reconcileClaimed is the third queue's work. It holds up neither of the others.
func (c *Controller) reconcileClaimed(it item) error {
	o, template := c.observeClaimed(it.key)
	if o == nil {
		return nil
	}
	d := claimed.Decide(o)
	c.locked(func() {
		if t := c.tracked[it.key]; t != nil && !reflect.DeepEqual(t.claimed, &d.ClaimedReport) {
			t.claimed = new(d.ClaimedReport)
			c.enqueue(it.key)
		}
	})
	if !d.Next.IsZero() {
		c.claimedWork.AddAfter(it, time.Until(d.Next))
	}
	for _, mark := range d.Marks[:min(len(d.Marks), claimedBatch)] {
		c.writeClaimed(it.key, mark.Claim.UID, 0, template, func(ctx context.Context) error { return c.mark(ctx, mark) })
	}
	updater := &updater{client: c.Client, pool: it.key, live: template, revisions: o.Status.Revisions(), loaded: map[string]tree.Map{}}
	for _, update := range d.Updates[:min(len(d.Updates), claimedBatch)] {
		c.writeClaimed(it.key, update.Sandbox.UID, update.Sandbox.Sum, template, func(ctx context.Context) error {
			return updater.update(ctx, update)
		})
	}
	if len(d.Marks)+len(d.Updates) > 0 {
		c.enqueueClaimed(it.key)
	}
	return nil
}

// observeClaimed returns nil until the pool has been decided about. The template is the live one, or an empty one.
func (c *Controller) observeClaimed(pool key) (o *claimed.Observed, template *snapshot.Template) {
	template = &snapshot.Template{}
	c.locked(func() {
		t := c.tracked[pool]
		undecided := t != nil && t.entry != nil && t.status == nil
		if undecided || !c.loadedIn(pool.Namespace) || c.cache.Unreadable(pool.Namespace) != "" {
			return
		}
		o = &claimed.Observed{Now: time.Now(), Status: &v1alpha1.PoolRolloutStatus{}, Members: c.cache.Sandboxes.Members(pool, nil)}
		maps.DeleteFunc(c.skipped[pool], func(_ string, skip claimed.Skip) bool { return o.Now.After(skip.Until) })
		o.Skipped = maps.Clone(c.skipped[pool])
		if len(o.Skipped) == 0 {
			delete(c.skipped, pool)
		}
		if t != nil {
			o.Entry = t.entry
			o.Status = cmp.Or(t.status, o.Status)
			o.Paused = t.paused
		}
		if live := c.liveTemplate(pool); live != nil {
			template = live
			o.Live = &live.Revision
		}
	})
	if o != nil {
		claims := c.cache.Claims.Of(pool)
		for _, side := range c.cache.Pools.Of(pool) {
			if side.Role == v1alpha1.RoleBlueGreen {
				claims = append(claims, c.cache.Claims.Of(side.Key())...)
			}
		}
		for _, claim := range claims {
			o.Claims = append(o.Claims, claimed.Pair{Claim: claim, Sandbox: c.cache.Sandboxes.Get(sibling(pool, claim.Sandbox))})
		}
	}
	return o, template
}

// writeClaimed makes one write in its turn, unless the template has changed meanwhile. A failure holds up only that object.
func (c *Controller) writeClaimed(pool key, uid string, sum revision.Sum, template *snapshot.Template, write func(context.Context) error) {
	digest := template.Revision.Digest
	if cmp.Or(c.liveTemplate(pool), template).Revision.Digest != digest || !c.serves(pool.Namespace) {
		return
	}
	if err := c.claimedWrites.Wait(c.ctx); err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
	defer cancel()
	err := write(ctx)
	if err == nil {
		c.noteProgress()
	}
	if err == nil || kube.Raced(err) || c.ctx.Err() != nil {
		return
	}
	skip := claimed.Skip{Digest: digest, Why: oneLine(err), Until: time.Now().Add(skipFailed), Sum: sum}
	switch {
	case errors.Is(err, errUpToDate):
		skip.Why = ""
		fallthrough
	case errors.Is(err, claimed.ErrNotUpdated):
		skip.Until = time.Now().Add(skipImpossible)
	}
	c.locked(func() {
		if c.skipped[pool] == nil {
			c.skipped[pool] = map[string]claimed.Skip{}
			if skip.Why != "" {
				c.Log.Warn(skip.Why, "pool", pool.String())
			}
		}
		c.skipped[pool][uid] = skip
	})
}

func (c *Controller) mark(ctx context.Context, mark claimed.Mark) error {
	patch := kube.Metadata{UID: types.UID(mark.Claim.UID), Labels: map[string]*string{v1alpha1.OutdatedLabel: nil}}
	if mark.Value != "" {
		patch.Labels[v1alpha1.OutdatedLabel] = &mark.Value
	}
	claim := kube.Object(agentsandbox.Claim, mark.Claim.Namespace, mark.Claim.Name)
	if err := c.Client.Patch(ctx, claim, kube.MergePatch(map[string]kube.Metadata{"metadata": patch}), kube.Owner); err != nil {
		return fmt.Errorf("labelling SandboxClaim %s: %w", mark.Claim.Name, err)
	}
	return nil
}

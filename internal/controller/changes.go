package controller

import (
	"cmp"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/cache"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// makeCaches has the functions here called under the mutex when a cached object has changed. Each queues only the pools that it concerns.
func (c *Controller) makeCaches() {
	c.cache = cache.New(c.ctx, cache.Options{
		Client: c.Client, Scope: c.Scope, Log: c.Log, Mutex: &c.mutex, OnOutage: c.everythingChanged,
		OnSynced: func() {
			c.everythingChanged()
			c.wakeSharding()
		},
	})
	c.cache.Templates.OnChange = c.templateChanged
	c.cache.Pools.OnChange = c.poolChanged
	c.cache.Policies.OnChange = c.policyChanged
	c.cache.Bindings.OnChange = func(key, *snapshot.Binding, *snapshot.Binding) { c.everythingChanged() }
	c.cache.Locks.OnChange = c.lockChanged
	c.cache.Rollouts.OnChange = c.rolloutChanged
	c.cache.Records.OnChange = c.recordChanged
	c.cache.Namespaces.OnChange = c.namespaceChanged
	c.cache.ConfigMaps.OnChange = c.configMapChanged
	c.cache.Sandboxes.OnChange = c.sandboxChanged
	c.cache.Claims.OnChange = c.claimChanged
	c.cache.Locks.Read = c.findLock
}

func (c *Controller) templateChanged(at key, before, after *snapshot.Template) {
	c.enqueueRetired(at)
	for _, row := range []*snapshot.Template{before, after} {
		if row != nil {
			c.preflightChanged(at, row.Ownership)
		}
	}
	for _, pool := range c.groups.Pools(at) {
		c.track(pool)
	}
}

func (c *Controller) poolChanged(at key, before, after *snapshot.Pool) {
	if before != nil && after != nil {
		// agent-sandbox writes a pool's status at each claim.
		same := *before
		same.Version = after.Version
		if reflect.DeepEqual(&same, after) {
			return
		}
	}
	if after == nil {
		delete(c.toldGuards, at)
		c.enqueueClaimed(at)
	}
	c.noteFormerTemplate(at, before, after)
	for _, row := range []*snapshot.Pool{before, after} {
		if row != nil {
			c.preflightChanged(at, row.Ownership)
			c.enqueueRetired(sibling(at, row.Template))
		}
	}
	c.track(at)
}

func (c *Controller) preflightChanged(at key, marks snapshot.Ownership) {
	if marks.IsSide() && marks.For != "" {
		c.track(sibling(at, marks.For))
	}
}

func (c *Controller) lockChanged(at key, before, after *snapshot.Lock) {
	if after == nil {
		delete(c.lockWriters, at)
	}
	for _, lock := range []*snapshot.Lock{before, after} {
		if lock == nil {
			continue
		}
		// Many pools can share one Secret.
		for _, pool := range lock.PoolNames() {
			was, wasWhole := stateOf(before, pool)
			is, whole := stateOf(after, pool)
			if was != is || !wasWhole || !whole {
				c.track(sibling(at, pool))
			}
		}
	}
}

func (c *Controller) rolloutChanged(at key, before, after *snapshot.Rollout) {
	c.enqueueTeam(at)
	t := c.tracked[at]
	if t == nil || t.record == nil {
		c.track(at)
		return
	}
	if before != nil && after != nil && before.Generation != after.Generation {
		t.retryAt = time.Time{}
	}
	c.enqueue(at)
}

func (c *Controller) recordChanged(at key, before, after *snapshot.Record) {
	none := &snapshot.Record{}
	pool := sibling(at, cmp.Or(cmp.Or(after, none).Pool, cmp.Or(before, none).Pool))
	if pool.Name == "" {
		return
	}
	if t := c.tracked[pool]; t != nil {
		t.decode(c.storedRecordOf(pool))
	}
	c.track(pool)
	c.enqueue(c.nextStages[pool].UnsortedList()...)
}

func (c *Controller) namespaceChanged(at key, before, after *snapshot.Namespace) {
	c.noteShardLabel(at.Name, after)
	if !c.loaded() {
		return
	}
	if before == nil || after == nil {
		c.mistakes = nil
	}
	for _, pool := range append(c.cache.Pools.Keys(), c.cache.Policies.Keys()...) {
		if pool.Namespace == at.Name {
			c.track(pool)
		}
	}
	for pool, t := range c.tracked {
		if pool.Namespace == at.Name || t.entry == nil {
			c.track(pool)
		}
	}
}

func (c *Controller) sandboxChanged(at key, before, after *snapshot.Sandbox) {
	if c.budget == nil {
		return
	}
	c.tallySandbox(at, before, after)
	if after == nil || (before != nil && before.RefHash != after.RefHash) {
		c.enqueueRetiredByHash(sibling(at, before.RefHash))
	}
	if after != nil {
		c.noteMarks(after)
	}
	wasClaimed := before != nil && before.Claimed
	if wasClaimed || (after != nil && after.Claimed) {
		c.noteClaimed(at, before, after)
	}
	if wasClaimed && after != nil && (before.Suspended != after.Suspended || before.Sum != after.Sum) {
		c.claimedChanged(at.Namespace)
	}
	for _, sandbox := range []*snapshot.Sandbox{before, after} {
		switch {
		case sandbox == nil:
		case sandbox.Claimed:
			if sandbox.Name == sandbox.Template {
				// A preflight's claim, sandbox, pool and template have one name.
				c.enqueueOwner(at, true)
			}
			for _, pool := range c.groups.Pools(sibling(at, sandbox.Template)) {
				c.enqueueForChurn(pool)
			}
		case sandbox.Pool != "":
			c.memberChanged(sibling(at, sandbox.Pool), sandbox)
		}
	}
}

func (c *Controller) memberChanged(pool key, member *snapshot.Sandbox) {
	t := c.tracked[pool]
	inCanary := t != nil && t.state == record.Canary
	open := t != nil && t.lock != nil && !t.lock.Locked
	c.enqueueOwner(pool, inCanary || (open && c.isCurrent(pool, member)))
}

func (c *Controller) claimChanged(at key, before, after *snapshot.Claim) {
	if before != nil && after != nil {
		// agent-sandbox writes a claim several times before it is Ready.
		same := *before
		same.Version = after.Version
		if same == *after {
			return
		}
	}
	claim := cmp.Or(after, before)
	pool := sibling(at, claim.Pool)
	c.enqueueOwner(pool, true)
	if claim.Mark != "" {
		c.enqueueClaimed(pool)
	}
}

// claimedChanged is for a sandbox that has been suspended or updated. Its row does not say which pool its claim names.
func (c *Controller) claimedChanged(namespace string) {
	for pool := range c.tracked {
		if pool.Namespace == namespace {
			c.enqueueClaimed(pool)
		}
	}
}

// noteMarks finds the Sandboxes that we have set aside, lent or moved, and that no tracked pool would look after.
func (c *Controller) noteMarks(sandbox *snapshot.Sandbox) {
	pool := key{Namespace: sandbox.Namespace, Name: sandbox.Pool}
	moved := (sandbox.SetAside() || sandbox.Canary()) && !sandbox.Deleting
	switch {
	case rollout.Orphan(sandbox) != nil:
		c.work.Add(item{kind: sandboxItem, key: sandbox.Key()})
	case (moved || sandbox.Lent) && sandbox.Pool != "" && c.tracked[pool] == nil:
		c.trackIf(pool, func(key) bool { return true })
	}
}

func (c *Controller) stepReported(pool key, report record.StepReport) {
	c.locked(func() {
		if t := c.tracked[pool]; t != nil {
			t.report = report
			c.enqueue(pool)
		}
	})
}

// everythingChanged is for new settings, and for a cache that has been filled or lost.
func (c *Controller) everythingChanged() {
	if c.settings == nil {
		return
	}
	c.mistakes = nil
	if c.budget == nil && c.loaded() {
		c.startBudget()
	}
	for pool := range c.cache.KnownPools().Union(sets.KeySet(c.tracked)).Union(sets.KeySet(c.catalog.Named)) {
		c.track(pool)
	}
	for _, pool := range c.cache.Claims.Values(cache.ByMarkedPool) {
		c.enqueueClaimed(pool)
	}
	for _, hash := range c.cache.Templates.Values(cache.ByRefHash) {
		c.enqueueRetiredByHash(hash)
	}
}

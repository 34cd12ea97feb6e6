package controller

import (
	"iter"
	"maps"
	"reflect"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// The functions here are called under the mutex when a cached object has changed. Each queues only the pools that it concerns.

func (c *Controller) templateChanged(at key, before, after *snapshot.Template) {
	hash := key{Namespace: at.Namespace, Name: agentsandbox.Hash(at.Name)}
	if delete(c.retired, hash); after != nil && after.Role == v1alpha1.RoleRetired {
		c.retired[hash] = at.Name
		c.enqueueRetired(at)
	}
	for _, row := range []*snapshot.Template{before, after} {
		if row != nil {
			c.preflightChanged(at, row.Ownership)
		}
	}
	for _, pool := range c.groups.Pools(at) {
		c.track(pool, false)
	}
}

func (c *Controller) poolChanged(at key, before, after *snapshot.Pool) {
	if before != nil && after != nil {
		// agent-sandbox writes a pool's status at each claim.
		same := *before
		if same.Version = after.Version; reflect.DeepEqual(&same, after) {
			return
		}
	}
	c.noteFormerTemplate(at, before, after)
	for _, row := range []*snapshot.Pool{before, after} {
		if row != nil {
			c.preflightChanged(at, row.Ownership)
			c.enqueueRetired(key{Namespace: at.Namespace, Name: row.Template})
		}
	}
	c.track(at, false)
}

func (c *Controller) preflightChanged(at key, marks snapshot.Ownership) {
	if marks.Role != v1alpha1.RolePreflight || marks.For == "" {
		return
	}
	pool := key{Namespace: at.Namespace, Name: marks.For}
	if objects := c.preflightObjects(at); objects.Template == nil && objects.Pool == nil {
		removeFrom(c.preflightNames, pool, at.Name)
	} else {
		addTo(c.preflightNames, pool, at.Name)
	}
	c.track(pool, false)
}

func (c *Controller) lockChanged(at key, before, after *snapshot.Lock) {
	var pools []string
	if before != nil {
		pools = before.PoolNames()
		for _, pool := range pools {
			removeFrom(c.lockNames, key{Namespace: at.Namespace, Name: pool}, at.Name)
		}
	}
	if after == nil {
		delete(c.lockWriters, at)
	} else {
		pools = append(pools, after.PoolNames()...)
		for _, pool := range after.PoolNames() {
			addTo(c.lockNames, key{Namespace: at.Namespace, Name: pool}, at.Name)
		}
	}
	for _, pool := range pools {
		// Many pools can share one Secret.
		if before != nil && after != nil {
			was, wasWhole := before.State(pool)
			if is, whole := after.State(pool); was == is && wasWhole && whole {
				continue
			}
		}
		c.track(key{Namespace: at.Namespace, Name: pool}, false)
	}
}

func (c *Controller) rolloutChanged(at key, before, after *snapshot.Rollout) {
	t := c.tracked[at]
	switch {
	case t == nil || t.record == nil:
		c.track(at, false)
	case before != nil && after != nil && before.Generation != after.Generation:
		t.retryAt = time.Time{}
		fallthrough
	default:
		c.enqueue(at)
	}
}

func (c *Controller) recordChanged(at key, before, after *snapshot.Record) {
	pool := key{Namespace: at.Namespace}
	if before != nil && before.Pool != "" {
		pool.Name = before.Pool
		removeFrom(c.recordNames, pool, at.Name)
	}
	if after != nil && after.Pool != "" {
		pool.Name = after.Pool
		addTo(c.recordNames, pool, at.Name)
	}
	if pool.Name == "" {
		return
	}
	if t := c.tracked[pool]; t != nil {
		t.decode(c.storedRecordOf(pool))
	}
	c.track(pool, false)
	c.enqueue(c.nextStages[pool].UnsortedList()...)
}

func (c *Controller) namespaceChanged(at key, before, after *snapshot.Namespace) {
	if c.noteShardLabel(at.Name, after); !c.loaded() {
		return
	}
	if before == nil || after == nil {
		c.mistakes = nil
	}
	for pool := range c.pools.current {
		if pool.Namespace == at.Name {
			c.track(pool, false)
		}
	}
	for pool, t := range c.tracked {
		if pool.Namespace == at.Name || t.entry == nil {
			c.track(pool, false)
		}
	}
}

func (c *Controller) sandboxChanged(before, after *snapshot.Sandbox) {
	c.sandboxes.caughtUp(before, after)
	if c.budget == nil {
		return
	}
	if c.tallySandbox(before, after); after == nil || (before != nil && before.RefHash != after.RefHash) {
		if name, ok := c.retired[key{Namespace: before.Namespace, Name: before.RefHash}]; ok {
			c.enqueueRetired(key{Namespace: before.Namespace, Name: name})
		}
	}
	if after != nil {
		c.noteMarks(after)
	}
	if before != nil && after != nil && before.Claimed && (before.Suspended != after.Suspended || before.Sum != after.Sum) {
		c.claimedChanged(after.Namespace)
	}
	for _, sandbox := range []*snapshot.Sandbox{before, after} {
		switch {
		case sandbox == nil:
		case sandbox.Claimed:
			if sandbox.Name == sandbox.Template {
				// A preflight's claim, sandbox, pool and template have one name.
				c.enqueueOwner(sandbox.Key())
			}
			for _, pool := range c.groups.Pools(key{Namespace: sandbox.Namespace, Name: sandbox.Template}) {
				c.enqueueForChurn(pool)
			}
		case sandbox.Pool != "":
			c.memberChanged(sandbox)
		}
	}
}

func (c *Controller) memberChanged(member *snapshot.Sandbox) {
	pool := key{Namespace: member.Namespace, Name: member.Pool}
	if row := c.pools.get(pool); row != nil && row.Role == v1alpha1.RolePreflight {
		c.enqueue(key{Namespace: pool.Namespace, Name: row.For})
	} else if t := c.tracked[pool]; t != nil && (t.state == record.Canary || (t.lock != nil && !t.lock.Locked && c.isCurrent(pool, member))) {
		c.enqueueForChurn(pool)
	} else {
		c.enqueue(pool)
	}
}

func (c *Controller) enqueueForChurn(pool key) {
	if state := c.tracked[pool].state; state == record.Steady || state == record.Canary {
		c.enqueueAt(pool, time.Now().Add(churnDelay))
	} else {
		c.enqueue(pool)
	}
}

// noteMarks finds the Sandboxes that we have set aside, lent or moved, and that no tracked pool would look after.
func (c *Controller) noteMarks(sandbox *snapshot.Sandbox) {
	pool := key{Namespace: sandbox.Namespace, Name: sandbox.Pool}
	switch marked := sandbox.Lent || ((sandbox.SetAside() || sandbox.Canary()) && !sandbox.Deleting); {
	case rollout.Orphan(sandbox) != nil:
		c.work.Add(item{kind: sandboxItem, key: sandbox.Key()})
	case marked && sandbox.Pool != "" && c.tracked[pool] == nil:
		c.track(pool, true)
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
	if c.mistakes = nil; c.budget == nil && c.loaded() {
		c.startBudget()
	}
	for _, pools := range []iter.Seq[key]{
		maps.Keys(c.tracked), maps.Keys(c.selection.Named), maps.Keys(c.pools.current),
		maps.Keys(c.recordNames), maps.Keys(c.rollouts.current), maps.Keys(c.lockNames), maps.Keys(c.preflightNames),
	} {
		for pool := range pools {
			c.track(pool, false)
		}
	}
	for _, pool := range c.claims.keys(byMarked) {
		c.enqueueClaimed(pool)
	}
	for hash, name := range c.retired {
		c.enqueueRetired(key{Namespace: hash.Namespace, Name: name})
	}
}

// startBudget counts the replacements that an earlier operator left under way.
func (c *Controller) startBudget() {
	c.budget = fleet.NewBudget(c.inFlight(c.serves))
	c.setQuota(c.sharding.agreed.Quota(c.Shard, c.settings.MaxConcurrentReplacements))
	c.wakeSharding()
}

// inFlight counts the replacements that are under way in some namespaces, and looks after the Sandboxes that bear our marks there.
func (c *Controller) inFlight(in func(namespace string) bool) map[key]int {
	inFlight := map[key]int{}
	for pool, names := range c.preflightNames {
		if in(pool.Namespace) {
			inFlight[pool] = len(names)
		}
	}
	for _, store := range c.sandboxes.all() {
		for _, object := range store.List() {
			sandbox := object.(cached[*snapshot.Sandbox]).row
			if !in(sandbox.Namespace) {
				continue
			}
			if c.noteMarks(sandbox); sandbox.SetAside() && sandbox.Pool != "" && !sandbox.Deleting {
				inFlight[key{Namespace: sandbox.Namespace, Name: sandbox.Pool}]++
			}
		}
	}
	return inFlight
}

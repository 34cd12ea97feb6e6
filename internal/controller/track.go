package controller

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// tracked is what is kept in memory of a pool that has an entry or bears a mark of ours.
type tracked struct {
	entry, lastEntry *settings.Pool
	// found is what the catalog gave with the entry, and entryAt is when that last changed.
	found   catalog.Found
	entryAt time.Time
	// record is the last one that was stored. It stays when its object is deleted, and is then stored again.
	record      *record.Record
	recordName  string
	recordError string
	contents    map[string]settings.Content

	// These are the answers to live reads.
	checked        rollout.Checked
	lockCheck      rollout.LockCheck
	diagnosis      rollout.Diagnosis
	outage         rollout.Diagnosis
	admission      admission
	seed           rollout.Seed
	config         trackedConfig
	booted         rollout.Booted
	restartsReadAt time.Time
	bootTimes      bootTimes
	// listedAt is the resourceVersion of the last list of members.
	listedAt uint64
	report   record.StepReport
	recent   recentClaims
	// readableSince is when the pool's caches became usable. It is zero while they are not.
	readableSince time.Time
	// pendingReads are to be made before the next decision.
	pendingReads rollout.Reads

	// These are from the last decision.
	state       record.State
	lock        *snapshot.LockState
	status      *v1alpha1.PoolRolloutStatus
	awaitsGauge bool
	paused      bool
	// claimed is from the third queue.
	claimed *rollout.ClaimedReport
	// gauge is what the hook has set, and gaugeRaised whether the runtime has applied a 1.
	gauge       *bool
	gaugeRaised bool

	// failed is the last request that failed, and reported the one that a status write has been tried for.
	failed, reported string
	retryAt          time.Time
	// statusAt is the time of the last status write, and recountAt the turn of one that only has new counts.
	statusAt, recountAt time.Time
	// busy is true while its group is being reconciled. The groups of the waiting pools have come to overlap that one.
	busy    bool
	waiting []key
}

// wantsLocked reports whether the last decision closes the lock.
func (t *tracked) wantsLocked() bool { return t.lock != nil && t.lock.Locked }

// track brings what is kept of a pool up to date, and queues its group. A pool that is nothing to us is left alone.
func (c *Controller) track(pool key) { c.trackIf(pool, c.bearsMark) }

// trackIf begins to track a pool that has no entry only if it is marked.
func (c *Controller) trackIf(pool key, marked func(key) bool) {
	if c.settings == nil || !c.serves(pool.Namespace) {
		return
	}
	c.enqueueTeam(pool)
	row := c.cache.Pools.Get(pool)
	t := c.tracked[pool]
	if t == nil {
		if c.find(pool, nil).Entry == nil && !marked(pool) {
			return
		}
		t = &tracked{contents: map[string]settings.Content{}}
		if row != nil {
			// The runtime's snapshot can keep an object that was deleted while its watch was starting.
			t.pendingReads = rollout.ReadObjects
		}
		c.tracked[pool] = t
		t.decode(c.storedRecordOf(pool))
	}
	t.found = c.find(pool, t)
	entry := t.found.Entry
	if !sameEntry(entry, t.entry) {
		t.retryAt, t.entryAt = time.Time{}, time.Now()
		c.enqueue(c.nextStages[pool].UnsortedList()...)
	}
	c.indexStages(pool, t.entry, entry)
	t.entry = entry
	t.lastEntry = c.config.LastEntry(pool, t.lastEntry, entry)

	c.keepTally(pool, t)
	observed := rollout.Observed{Entry: entry, Pool: row, Stored: c.recordOf(pool, t)}
	c.link(pool, observed.TemplateNames())
	c.keepBackgroundWork(pool, t)
	c.enqueue(pool)
	c.closing.Add(item{key: pool})
}

// find asks the catalog about a pool. What is tracked of that may be nil.
func (c *Controller) find(pool key, t *tracked) catalog.Found {
	if c.module != rollout.Running {
		return catalog.Found{Ignored: "sandbox-rollout has been disabled or uninstalled"}
	}
	o := catalog.Observed{
		Key: pool, Pool: c.cache.Pools.Get(pool), Namespace: c.namespace(pool.Namespace), Images: c.images(),
		Policy: c.cache.Policies.Get(pool), Refused: c.config.Ignored != "",
	}
	o.Limits = settings.Policy{Admitted: c.cache.Bindings.Get(key{Name: v1alpha1.PolicyBindingName}) != nil, OperatorNamespace: c.Namespace}
	if t != nil {
		o.Recorded, o.Last = c.recordOf(pool, t).Parts, t.found.Parts
	}
	if o.Pool != nil {
		o.Source = c.cache.Templates.Get(sibling(pool, o.Pool.Source))
	}
	return c.catalog.Find(o)
}

func sameEntry(a, b *settings.Pool) bool {
	if a == nil || b == nil {
		return a == b
	}
	none := &settings.Source{}
	return a.Checksum == b.Checksum && cmp.Or(a.Source, none).ID == cmp.Or(b.Source, none).ID
}

// indexStages keeps nextStages up to date. Either entry may be nil.
func (c *Controller) indexStages(pool key, before, after *settings.Pool) {
	if before != nil && before.After != nil {
		for _, previous := range before.After.Previous {
			delete(c.nextStages[previous], pool)
			if len(c.nextStages[previous]) == 0 {
				delete(c.nextStages, previous)
			}
		}
	}
	if after != nil && after.After != nil {
		for _, previous := range after.After.Previous {
			if c.nextStages[previous] == nil {
				c.nextStages[previous] = sets.New[key]()
			}
			c.nextStages[previous].Insert(pool)
		}
	}
}

func (c *Controller) bearsMark(pool key) bool {
	// An earlier release left its labels on the pools that it let go.
	if row := c.cache.Pools.Get(pool); c.module != rollout.Running && row != nil && row.Role == v1alpha1.RoleManaged {
		return true
	}
	object := c.cache.Rollouts.Get(pool)
	return len(c.cache.Records.Of(pool)) > 0 || len(c.cache.Locks.Of(pool)) > 0 || len(c.cache.Preflights(pool)) > 0 ||
		(object != nil && (object.Ours || object.Gated || object.Status.Phase != ""))
}

// storedRecordOf returns a pool's oldest record, or nil. A newer one was begun while a restore had yet to bring that.
func (c *Controller) storedRecordOf(pool key) *snapshot.Record {
	if records := c.cache.Records.Of(pool); len(records) > 0 {
		return records[0]
	}
	return nil
}

func (t *tracked) decode(stored *snapshot.Record) {
	t.recordError = ""
	if stored == nil {
		return
	}
	decoded, err := record.Decode(stored.JSON)
	if err != nil {
		t.recordError = fmt.Sprintf("the pool's record, ControllerRevision %s/%s, cannot be read (%v): "+
			"upgrade the operator, or delete the record to start afresh", stored.Namespace, stored.Name, err)
		return
	}
	t.record, t.recordName = decoded, stored.Name
}

// recordOf returns a pool's record in today's format. Earlier releases kept some or all of it in the status.
func (c *Controller) recordOf(pool key, t *tracked) *record.Record {
	return record.Migrate(t.record, &cmp.Or(c.cache.Rollouts.Get(pool), &snapshot.Rollout{}).Status)
}

// stageOf is for `after`. The pool may be another operator's.
func (c *Controller) stageOf(pool key) rollout.Stage {
	t := c.tracked[pool]
	if t == nil && c.serves(pool.Namespace) {
		return rollout.Stage{Record: record.New(), Missing: true}
	}
	if t == nil {
		t = &tracked{entry: c.find(pool, nil).Entry}
		t.decode(c.storedRecordOf(pool))
	}
	return rollout.Stage{Record: c.recordOf(pool, t), Source: cmp.Or(t.entry, &settings.Pool{}).Source, Missing: t.entry == nil}
}

// link sets a pool's templates. The pools that it leaves behind may have been waiting for that.
func (c *Controller) link(pool key, templates []string) {
	if slices.Equal(c.groups.Templates(pool), templates) {
		return
	}
	for _, name := range c.groups.Set(pool, templates) {
		template := sibling(pool, name)
		c.enqueueRetired(template)
		c.enqueue(c.groups.Pools(template)...)
	}
}

// untrack forgets a pool that has been let go, unless its entry has come back meanwhile.
func (c *Controller) untrack(pool key) {
	t := c.tracked[pool]
	t.record, t.recordName = nil, ""
	if t.entry != nil {
		return
	}
	c.stopBackgroundWork(pool)
	c.drop(pool)
	c.enqueueClaimed(pool)
	// The policy of a managed pool that has been deleted counts from now on.
	c.trackIf(pool, func(key) bool { return false })
}

// drop forgets what is in memory of a pool, and has its gauge removed.
func (c *Controller) drop(pool key) {
	c.indexStages(pool, c.tracked[pool].entry, nil)
	c.link(pool, nil)
	c.followConfig(pool, nil, true)
	delete(c.tracked, pool)
	delete(c.tallies, pool)
	c.cache.Sandboxes.Forget(pool)
	if c.budget != nil {
		c.enqueue(c.budget.Found(pool, 0)...)
	}
	c.backOff.Forget(pool)
	c.wakeHook()
}

package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
)

// maxDecisions bounds the rounds of reading and deciding in one reconcile. Five are usual for a new entry.
const maxDecisions = 10

// closeLocks is the first queue's work. It needs no read, no list of members and no PoolRollout.
func (c *Controller) closeLocks(it item) error {
	var group []*pass
	c.locked(func() {
		group = c.passes(it.key)
		if len(group) > 0 && group[0].key != it.key {
			c.closing.Add(item{key: group[0].key})
			group = nil
		}
		c.decide(group)
	})
	return each(group, func(p *pass) (errs error) {
		for _, closing := range p.decision.Close {
			errs = errors.Join(errs, p.act(closing))
		}
		return errs
	})
}

// reconcile is the second queue's work. A pool's errors go to its status and its own back-off.
// The error that is returned only says that a write lost a race.
func (c *Controller) reconcile(it item) error {
	switch it.kind {
	case templateItem:
		return c.deleteIfUnused(it.key)
	case sandboxItem:
		return c.dropOrphan(it.key)
	case teamItem:
		return c.answerTeam(it.key)
	}
	group := c.acquire(it.key)
	defer c.release(group)

	for range maxDecisions {
		var settled bool
		c.locked(func() { settled = c.decideAndAsk(group) })
		if settled {
			return each(group, func(p *pass) error { return p.execute(group) })
		}
		_ = each(group, (*pass).readLive) // A pool whose read fails is backing off, and the next decision says so.
	}
	return kube.ErrChanged
}

// acquire returns a group whose pools no other worker has. It returns none if the work is left to another.
func (c *Controller) acquire(pool key) []*pass {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	group := c.passes(pool)
	if len(group) > 0 && group[0].key != pool {
		// One item stands for the whole group, so that an edit of a shared template is handled once.
		c.work.Add(item{key: group[0].key, priority: c.itemOf(pool).priority})
		return nil
	}
	if i := slices.IndexFunc(group, func(p *pass) bool { return p.tracked.busy }); i >= 0 {
		group[i].tracked.waiting = append(group[i].tracked.waiting, pool)
		return nil
	}
	for _, p := range group {
		p.tracked.busy = true
	}
	return group
}

func (c *Controller) release(group []*pass) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, p := range group {
		c.enqueue(p.tracked.waiting...)
		p.tracked.busy = false
		p.tracked.waiting = nil
	}
}

// decideAndAsk decides, and puts each pool's request to the budget. It reports whether the decisions stand.
func (c *Controller) decideAndAsk(group []*pass) (settled bool) {
	c.decide(group)
	settled = true
	for _, p := range group {
		it := item{key: group[0].key}
		if len(p.decision.Close) > 0 && c.closing.NumRequeues(it) == 0 {
			c.closing.Add(it)
		}
		if !p.observed.Loading && !p.observed.BackingOff && p.observed.Unreadable == "" {
			p.decision.Reads |= p.tracked.pendingReads &^ p.read
			if len(p.tracked.config.changed) > 0 {
				p.decision.Reads |= rollout.ReadConfig &^ p.read
			}
		}
		if p.decision.Reads != 0 {
			settled = false
		} else if c.budget != nil {
			c.enqueue(c.budget.Ask(p.key, p.decision.Request)...)
			p.noteRequest()
			// A share that has grown can be used at once. One that has shrunk is still reserved.
			settled = settled && (c.budget.Share(p.key).Size <= p.observed.Share.Size)
		}
	}
	return settled
}

// execute makes a pool's writes in order, and stops at the first that fails.
func (p *pass) execute(group []*pass) (err error) {
	d := &p.decision
	t := p.tracked
	for _, action := range d.Actions {
		if lock, ok := action.(rollout.SetLock); ok && lock.MayBeOvertaken() && !p.stillTrue(group, lock.State) {
			err = kube.ErrChanged
		} else {
			err = p.act(action)
		}
		if err != nil {
			break
		}
		// A pool that is getting somewhere does not wait longer and longer.
		if !onlyReports(action) {
			p.backOff.Forget(p.key)
		}
	}
	p.runStep()

	p.mutex.Lock()
	defer p.mutex.Unlock()
	t.state = d.State
	t.status = cmp.Or(d.Status, t.status)
	t.awaitsGauge = d.AwaitsGauge
	t.paused = d.Paused
	if d.State != record.Unknown && p.Controller.tracked[p.key] == t {
		p.followConfig(p.key, d.Config, true)
	}
	p.enqueueClaimed(p.key)
	p.enqueueAt(p.key, d.Next)
	if d.AwaitsGauge {
		p.wakeForGauges(group)
	}
	switch {
	case kube.Raced(err):
		return err
	case p.observed.BackingOff:
		p.enqueueAt(p.key, t.retryAt)
	case err != nil:
		p.noteFailure(err)
	case t.failed != "" && d.State != record.Unknown:
		t.failed = ""
		p.backOff.Forget(p.key)
		p.enqueue(p.key)
	}
	if p.budget != nil && (err == nil || p.observed.BackingOff) {
		p.enqueue(p.budget.Settle(p.key, d.Request)...)
		p.noteRequest()
	}
	return nil
}

func onlyReports(action rollout.Action) bool {
	_, isStatus := action.(rollout.SaveStatus)
	save, isRecord := action.(rollout.SaveRecord)
	return isStatus || (isRecord && save.Change != rollout.ChangedDecision)
}

// stillTrue decides once more, so that no lock opens, or names a serving revision, after we have seen a reason against that.
func (p *pass) stillTrue(group []*pass, state snapshot.LockState) bool {
	again := make([]*pass, len(group))
	for i, other := range group {
		again[i] = &pass{Controller: p.Controller, key: other.key, tracked: other.tracked, read: other.read, listed: other.listed}
	}
	p.locked(func() { p.decide(again) })
	lock := again[slices.Index(group, p)].decision.Lock
	return lock != nil && *lock == state
}

// noteFailure starts or lengthens a pool's back-off. The caller holds the mutex.
func (p *pass) noteFailure(err error) {
	if p.ctx.Err() != nil {
		return
	}
	t := p.tracked
	t.retryAt = time.Now().Add(p.backOff.When(p.key))
	t.failed = oneLine(err)
	if kube.Refused(err) {
		t.failed += ": exempt the operator's ServiceAccount from that policy, or give it that right"
	}
	p.Log.Warn("will try again", "pool", p.key.String(), "error", err.Error())
	p.enqueue(p.key)
}

// oneLine words an error for the status.
func oneLine(err error) string { return clip.To(clip.Line(err.Error()), 1000) }

// runStep starts or stops the pool's step. It starts only what the stored record has.
func (p *pass) runStep() {
	var stored *record.Record
	p.locked(func() { stored = p.tracked.record })
	owner := p.cache.Rollouts.Get(p.key)
	switch step := p.decision.Step; {
	case p.decision.State == record.Unknown:
	case step == nil:
		p.steps.Stop(p.key)
	case owner != nil && stored != nil && stored.Step != nil && stored.Step.ID == step.ID:
		p.steps.Set(p.ctx, steps.Order{
			RunningStep: *step, Pool: p.key, RolloutUID: owner.UID,
			Template: func(ctx context.Context) (tree.Map, error) { return p.spec(ctx, step.Content, step.Pins) },
		})
	}
}

// each works on the pools of a group side by side: their writes do not rest on each other's.
func each(group []*pass, do func(*pass) error) error {
	if len(group) == 1 {
		return do(group[0])
	}
	var all errgroup.Group
	all.SetLimit(16)
	for _, p := range group {
		all.Go(func() error {
			return p.recovering(func(item) error { return do(p) }, p.lockAfterPanic)(item{key: p.key})
		})
	}
	return all.Wait()
}

package controller

import (
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// gaugeOf returns nil for a pool that has neither a lock nor a decision.
func (c *Controller) gaugeOf(pool key, t *tracked) *bool {
	locks := c.cache.Locks.Of(pool)
	if t.lock == nil && len(locks) == 0 {
		return nil
	}
	return new(t.wantsLocked() || slices.ContainsFunc(locks, func(lock *snapshot.Lock) bool {
		state, _ := lock.State(pool.Name)
		return state.Locked
	}))
}

// Wake asks for a run of the hook.
func (c *Controller) Wake() { c.locked(c.wakeHook) }

// WakeAfter asks for one later, in place of any that it has asked for before.
func (c *Controller) WakeAfter(delay time.Duration) { c.wakeTimer.Reset(delay) }

// wakeHook asks until the hook has run: the runtime drops what comes before the module has started.
func (c *Controller) wakeHook() {
	if !c.wokenAt.IsZero() {
		return
	}
	woken := time.Now()
	c.wokenAt = woken
	var ask func()
	ask = func() {
		if c.wokenAt.Equal(woken) && c.ctx.Err() == nil {
			c.WakeHook()
			time.AfterFunc(time.Second, func() { c.locked(ask) })
		}
	}
	ask()
}

// noteLock has the hook set the gauge. That does not wait for the Secret, whose write may fail.
func (p *pass) noteLock() {
	lock := p.decision.Lock
	t := p.tracked
	// A decision that still asks for reads counts only where it closes a lock that exists.
	if lock == nil || (p.decision.Reads != 0 && (!lock.Locked || len(p.observed.Locks) == 0)) {
		return
	}
	t.lock = lock
	if gauge := p.gaugeOf(p.key, t); t.gauge == nil || *t.gauge != *gauge {
		p.wakeHook()
	}
}

// wakeForGauges asks for another run of the hook while a gauge of the group has yet to be raised.
func (c *Controller) wakeForGauges(group []*pass) {
	if slices.ContainsFunc(group, func(p *pass) bool { return p.tracked.wantsLocked() && !p.tracked.gaugeRaised }) {
		c.wakeHook()
	} else if slices.ContainsFunc(group, func(p *pass) bool { return p.tracked.gaugeRaised != p.observed.GaugeRaised }) {
		c.enqueue(group[0].key)
	}
}

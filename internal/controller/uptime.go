package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	heartbeatInterval = time.Second
	// frozenAfter is the silence between two heartbeats that means that the process was not running.
	frozenAfter = 4 * time.Second
)

// uptime tells since when the process has run without being frozen.
type uptime struct{ since, lastBeat time.Time }

func (u *uptime) beat(now time.Time) {
	if now.Sub(u.lastBeat) > frozenAfter {
		u.since = now
	}
	u.lastBeat = now
}

func (c *Controller) keepUptime() {
	wait.UntilWithContext(c.ctx, func(context.Context) {
		c.locked(func() { c.uptime.beat(time.Now()) })
	}, heartbeatInterval)
}

// noteAwake returns since when the operator has been running, serving the pool and able to read it. The caller holds the mutex.
func (p *pass) noteAwake(now time.Time) time.Time {
	// After a freeze, a decision can come before the next heartbeat.
	p.uptime.beat(now)
	t := p.tracked
	if p.observed.Loading || p.observed.Unreadable != "" {
		// Nothing is decided about the pool meanwhile.
		t.readableSince = time.Time{}
		return t.readableSince
	}
	if t.readableSince.IsZero() {
		t.readableSince = now
	}
	if p.uptime.since.After(t.readableSince) {
		return p.uptime.since
	}
	return t.readableSince
}

package plan

import (
	"fmt"
	"math"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

func (p *planner) restartClock() {
	p.memory.Progress = &v1alpha1.Progress{At: *p.stamp(), FewestOld: math.MaxInt32}
}

func (p *planner) stopClock() {
	if p.memory.Progress != nil {
		p.memory.Progress.Stopped = true
	}
}

// runClock gives a pool that has waited for something else its whole deadline again.
func (p *planner) runClock() {
	if progress := p.memory.Progress; progress.Stopped {
		progress.At, progress.Stopped = *p.stamp(), false
	}
}

// track counts as progress: fewer old members, more new ones, or a claim that got a working new one.
func (p *planner) track(old, available int, claimedAt int64) {
	if p.memory.Progress == nil {
		p.restartClock()
	}
	progress := p.memory.Progress
	if old < progress.FewestOld || available > progress.MostNew || claimedAt > progress.At.Unix() {
		progress.At, progress.Stuck = *p.stamp(), false
	}
	progress.FewestOld, progress.MostNew = min(progress.FewestOld, old), max(progress.MostNew, available)
}

func (p *planner) age(sandbox *snapshot.Sandbox) time.Duration {
	return p.Now.Sub(time.Unix(sandbox.Created, 0))
}

// overdue marks a pool as stuck on the way to its deadline, and reports whether that has passed.
func (p *planner) overdue() bool {
	progress, deadline := p.memory.Progress, p.Entry.Strategy.Deadline()
	if progress.Stopped {
		return false
	}
	idle := p.Now.Sub(progress.At.Time) - p.Entry.Strategy.MinReady()
	cause := trouble(progress)
	if idle > deadline/4 || (cause != nil && cause.Reason != CauseProbeFailing && idle > quietStart) {
		progress.Stuck = true
	}
	return p.Now.Sub(progress.At.Time) > deadline+time.Second+p.probationOwed()
}

func (p *planner) checkDeadline() {
	if !p.overdue() {
		return
	}
	message := fmt.Sprintf("no progress for %s", p.Entry.Strategy.Deadline())
	switch cause := p.memory.Progress.Cause; {
	case cause != nil:
		message += ": " + cause.Message
	case p.memory.Step != nil:
		message += ": a step is still running; raise strategy.progressDeadlineSeconds if it needs longer"
	default:
		message += ": the new sandboxes do not stay Ready; check their Pods, or raise strategy.progressDeadlineSeconds"
	}
	p.fail(v1alpha1.ReasonDeadlineExceeded, message)
}

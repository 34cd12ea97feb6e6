package rollout

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// storedProgress returns a copy of the status's clock, unless the status is from before the record's last change of course.
func (p *pool) storedProgress() *v1alpha1.Progress {
	told, rollout := p.before.Memory.Rollout, p.Record.Rollout
	if (told == nil) != (rollout == nil) ||
		(told != nil && (told.Number != rollout.Number || (told.LiveAt == nil) != (rollout.LiveAt == nil) || (told.Failure == nil) != (rollout.Failure == nil))) {
		return nil
	}
	progress := p.before.Memory.Progress.DeepCopy()
	halted := rollout != nil && rollout.State == Failed
	if awake := p.awakeSince.Truncate(time.Second); progress != nil && !halted && progress.At.Time.Before(awake) {
		// Nothing could move while no operator ran.
		progress.At.Time = awake
	}
	return progress
}

func (p *pool) restartClock() {
	p.progress = &v1alpha1.Progress{At: *p.stamp(), FewestOld: math.MaxInt32}
	if rollout := p.record.Rollout; rollout != nil && rollout.Failure != nil && rollout.Failure.RollbackTo == nil && p.target != nil {
		// What a halted pool has already is no sign of recovery.
		p.progress.MostNew = p.count(p.availableNew(p.old))
	}
}

func (p *pool) stopClock() {
	if p.progress != nil {
		p.progress.Stopped = true
	}
}

// runClock gives a pool that has waited for something else its whole deadline again.
func (p *pool) runClock() {
	if p.progress.Stopped {
		p.progress.At, p.progress.Stopped = *p.stamp(), false
	}
}

// track counts as progress: fewer old members, more new ones, or a claim that got a working new one.
func (p *pool) track(old, available int, claimedAt int64) {
	progress := p.progress
	if old < progress.FewestOld || available > progress.MostNew || claimedAt > progress.At.Unix() {
		progress.At, progress.Stuck, progress.LastCause = *p.stamp(), false, nil
	}
	progress.FewestOld, progress.MostNew = min(progress.FewestOld, old), max(progress.MostNew, available)
}

// noteIfStuck marks a pool that is on its way to the deadline, so that it gives its share to others.
func (p *pool) noteIfStuck() {
	progress := p.progress
	patience := p.Entry.Strategy.Deadline() / 4
	if cause := trouble(progress); cause != nil && cause.Reason != CauseProbeFailing {
		patience = min(patience, quietStart)
	}
	if !progress.Stopped && p.reached(progress.At.Add(p.Entry.Strategy.MinReady()+patience)) {
		progress.Stuck = true
	}
}

func (p *pool) overdue() bool {
	// The clock's time is cut to the second.
	deadline := p.progress.At.Add(p.Entry.Strategy.Deadline() + time.Second + p.probation(p.onTrial()))
	return !p.progress.Stopped && !p.gated() && p.reached(deadline.Add(time.Millisecond))
}

func (p *pool) missedDeadline() *v1alpha1.Failure {
	if !p.overdue() {
		return nil
	}
	failure := &v1alpha1.Failure{Reason: v1alpha1.ReasonDeadlineExceeded, Message: fmt.Sprintf("no progress for %s: ", p.Entry.Strategy.Deadline())}
	switch cause := cmp.Or(trouble(p.progress), p.progress.LastCause, p.progress.Cause); {
	case p.Failed != nil && trouble(p.progress) == nil:
		failure.Message += p.Failed.Message
	case cause != nil:
		failure.Message += cause.Message
	case p.record.Step != nil:
		failure.Message += "a step is still running; raise strategy.progressDeadlineSeconds if it needs longer"
	default:
		failure.Message += "the new sandboxes get Ready too late or do not stay Ready; check their Pods, or raise strategy.progressDeadlineSeconds"
	}
	return failure
}

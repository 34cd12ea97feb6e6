package rollout

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// deadline keeps the clock of progressDeadlineSeconds.
type deadline struct{ *pool }

// skipDowntime moves the clock on, because nothing could move while no operator ran.
func (d deadline) skipDowntime() {
	progress, awake := d.record.Progress, stored(d.awakeSince)
	halted := d.record.Rollout != nil && d.record.Rollout.State == record.Failed
	if progress != nil && !halted && progress.At.Before(awake) {
		progress.At = *awake
	}
}

func (d deadline) restart() {
	d.record.Progress = &record.Progress{At: *d.stamp(), FewestOld: math.MaxInt32}
	rollout := d.record.Rollout
	if rollout != nil && rollout.Failure != nil && rollout.RollbackTo() == nil && d.target != nil {
		// What a halted pool has already is no sign of recovery.
		d.record.Progress.MostNew = d.count(d.availableNew(d.old))
	}
}

func (d deadline) stop() {
	if d.record.Progress != nil {
		d.record.Progress.Stopped = true
	}
}

// run gives a pool that has waited for something else its whole deadline again.
func (d deadline) run() {
	if progress := d.record.Progress; progress.Stopped {
		progress.At, progress.Stopped = *d.stamp(), false
	}
}

// track counts as progress: fewer old members, more new ones, or a claim that got a working new one.
func (d deadline) track(old, available int, claimedAt int64) {
	progress := d.record.Progress
	if old < progress.FewestOld || available > progress.MostNew || claimedAt > progress.At.Unix() {
		progress.At, progress.Stuck, progress.LastCause = *d.stamp(), false, nil
	}
	progress.FewestOld, progress.MostNew = min(progress.FewestOld, old), max(progress.MostNew, available)
}

// noteIfStuck marks a pool that is on its way to the deadline, so that it gives its share to others.
func (d deadline) noteIfStuck() {
	progress, patience := d.record.Progress, d.Entry.Strategy.Deadline()/4
	if d.trouble() != nil && !d.troubledBy(diagnosis.ProbeFailing) {
		patience = min(patience, quietStart)
	}
	if !progress.Stopped && d.reached(progress.At.Add(d.Entry.Strategy.MinReady()+patience)) {
		progress.Stuck = true
	}
}

func (d deadline) overdue() bool {
	onTrial := d.live
	if d.state == record.Preflight || d.state == record.CheckingRollback {
		onTrial = d.Preflights[preflightName(d.pool)].Template
	}
	// The clock's time is cut to the second.
	end := d.record.Progress.At.Add(d.Entry.Strategy.Deadline() + time.Second + d.probation(onTrial))
	return !d.record.Progress.Stopped && !d.paused() && d.reached(end.Add(time.Millisecond))
}

// missed returns the failure of a rollout that is overdue, or nil.
func (d deadline) missed() *record.Failure {
	if !d.overdue() {
		return nil
	}
	var why string
	switch cause := cmp.Or(d.trouble(), d.record.Progress.LastCause, d.record.Progress.Cause); {
	case d.LastError != "" && d.trouble() == nil:
		why = d.LastError
	case cause != nil:
		why = cause.Message
	case d.record.Step != nil:
		why = "a step is still running; raise strategy.progressDeadlineSeconds if it needs longer"
	default:
		why = "the new sandboxes get Ready too late or do not stay Ready; check their Pods, or raise strategy.progressDeadlineSeconds"
	}
	return failure(v1alpha1.ReasonDeadlineExceeded, "no progress for %s: %s", d.Entry.Strategy.Deadline(), why)
}

func failure(reason, format string, args ...any) *record.Failure {
	return &record.Failure{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

package rollout

import (
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

// resume starts, supersedes, retries or aborts a rollout, and returns the state to go on from.
// The gate, which may be nil, is that of a newer revision.
func (l lifecycle) resume(newer *gate) record.State {
	l.undo()
	if l.restarting() && (l.abortAsked() || l.restartIsDue() || !l.needsNoRollout()) {
		l.endRestart()
	}
	if l.record.Rollout == nil && l.needsNoRollout() && !l.restartIsDue() {
		return record.Steady
	}
	l.startIfDue(newer)
	l.followPeers()

	rollout := l.record.Rollout
	rollout.Target, rollout.Entry, rollout.Rules = *l.target, l.Entry.RetryChecksum, l.Entry.Rules
	if l.record.Progress == nil {
		l.deadline.restart()
	}
	switch {
	case rollout.Failure != nil:
	case l.abortAsked():
		l.fail(aborted)
	default:
		bindApproval(l.pool)
		l.steps.list()
		l.updateHold()
	}
	return rollout.State
}

// startIfDue leaves the record with a rollout to the target: the one that it has, or a new one.
func (l lifecycle) startIfDue(newer *gate) {
	switch rollout := l.record.Rollout; {
	case rollout == nil && l.needsNoRollout():
		if l.record.LastGood == nil {
			// The lock stays open throughout a restart, so it has to be known what it is open at.
			l.pass()
		}
		l.startRestart(l.record.Requests.RestartedAt)
	case rollout == nil:
		if l.record.LastGood == nil && l.ownsTemplate() && l.live != nil && l.Pool != nil && !l.isLive(l.target) {
			// An adopted pool can go back to what it ran.
			l.record.LastGood = &record.Passed{Revision: *l.liveRevision(), At: *l.stamp()}
		}
		l.start()
	case l.restarting() && rollout.Failure != nil:
		if l.retries(rollout) {
			l.startRestart(stored(l.now.Add(time.Second)))
		}
	case l.hasLookedUp(l.target) || (rollout.State == record.Pinning && !l.sameRevision(l.record.Good(), l.target)):
		// The same rollout goes on, with the target as it is now.
	case !l.sameRevision(&rollout.Target, l.target):
		if rollout.Failure == nil {
			l.conclude(v1alpha1.OutcomeSuperseded, "superseded by "+title(l.target))
		}
		l.start()
	case rollout.Failure != nil:
		// A revision that waits for a window takes the place of the one that has failed.
		replaced := newer != nil && newer.onCalendar() && !newer.ofImage
		if !replaced && (l.retries(rollout) || rollout.Target.Digest != l.target.Digest) {
			tags(l.pins).checkAgain()
			l.start()
		}
	case rollout.Rules != l.Entry.Rules && isChecking(rollout.State):
		rollout.Canary = nil
		moveTo(rollout, l.firstState())
	}
}

// hasLookedUp reports whether a revision is the rollout's target, with other digests that its preflight has found.
func (p *pool) hasLookedUp(next *v1alpha1.Revision) bool {
	rollout := p.record.Rollout
	if rollout == nil || rollout.Kind != record.Update || rollout.State != record.Preflight || len(rollout.Tags) == 0 {
		return false
	}
	was, is := rollout.Target, next
	sameConfig := record.Same(revision.Pins(was.Pins).Of(v1alpha1.KindConfigMap), revision.Pins(is.Pins).Of(v1alpha1.KindConfigMap))
	return was.Digest != is.Digest && was.Content == is.Content && was.Template == is.Template && sameConfig
}

// isChecking tells the states before the template is written.
func isChecking(state record.State) bool {
	return slices.Contains([]record.State{record.Preflight, record.Waiting, record.BeforeRoll, record.Canary, record.Preview}, state)
}

// needsNoRollout reports whether the pool is on its target, and was never locked for anything else.
// One that is found on its target has nothing to prove.
func (l lifecycle) needsNoRollout() bool {
	good := l.record.Good()
	passed := l.sameRevision(good, l.target) || (good == nil && !l.wasLocked() && l.isLive(l.target))
	return passed && !l.Stored.Locked && l.on(l.target) && l.peerFailure() == nil
}

func (l lifecycle) restartIsDue() bool {
	return !l.record.Requests.RestartedAt.Equal(l.record.Restarted)
}

var aborted = record.Failure{Reason: v1alpha1.ReasonAborted, Message: "the rollout was aborted"}

// abort ends a restart, and fails any other rollout that is in flight.
func (l lifecycle) abort() {
	if l.restarting() {
		l.endRestart()
	} else if rollout := l.record.Rollout; rollout != nil && rollout.Failure == nil {
		l.fail(aborted)
	}
}

// endRestart is for an abort, another restart or a real rollout. There is nothing to go back to.
func (l lifecycle) endRestart() {
	switch {
	case l.record.Rollout.Failure != nil:
	case l.abortAsked():
		l.conclude(v1alpha1.OutcomeAborted, "the restart was aborted")
	default:
		l.conclude(v1alpha1.OutcomeSuperseded, "superseded by "+title(l.target))
	}
	l.steps.stop("the restart ended")
	l.record.Rollout, l.record.Progress = nil, nil
}

// interrupt stops a rollout where it is.
func (l lifecycle) interrupt() {
	if rollout := l.record.Rollout; rollout != nil && rollout.Canary != nil {
		rollout.Canary.ClockAt = nil
	}
	l.holdAgain()
	l.steps.stop("the rollout was interrupted")
	l.deadline.stop()
}

// canWait is false for a pool that does not exist yet, or is between two revisions.
func (l lifecycle) canWait() bool {
	good := l.record.Good()
	return l.live != nil && l.Pool != nil && (!l.ownsTemplate() || good == nil || l.on(good))
}

// updateHold lets a rollout start when nothing holds it back any more.
func (l lifecycle) updateHold() {
	switch {
	case l.paused():
		l.holdAgain()
	case l.record.Rollout.Start != record.Started && (gates{l.pool}).onStart(l.target) == nil:
		l.release()
	}
}

// holdAgain is for a rollout that stops before it has touched the pool. When it goes on, it needs a window as a new one would.
func (l lifecycle) holdAgain() {
	rollout := l.record.Rollout
	if rollout == nil || rollout.Repairs() || !l.canWait() {
		return
	}
	// A step that is running is left to finish.
	if (rollout.State == record.BeforeRoll && l.record.Step == nil) || rollout.State == record.Preview {
		moveTo(rollout, record.Waiting)
	}
	untouched := rollout.State == record.Pinning || rollout.State == record.Preflight || rollout.State == record.Waiting
	if rollout.Start == record.Started && untouched {
		rollout.Start = record.HeldAgain
	}
}

func (l lifecycle) release() {
	if rollout := l.record.Rollout; rollout.Start == record.Held && rollout.State != record.Pinning {
		notifyOfStart(l.pool)
	}
	l.record.Rollout.Start = record.Started
	l.deadline.restart()
}

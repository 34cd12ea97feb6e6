package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// resume starts, supersedes, retries or aborts a rollout, and returns the state to go on from.
func (p *pool) resume() State {
	p.noteOwnWrite()
	p.endRestartIfOvertaken()
	rollout := p.record.Rollout
	switch {
	case rollout == nil && p.needsNoRollout():
		if !p.restartIsDue() {
			return Steady
		}
		if p.record.LastGood == nil {
			// The lock stays open throughout, so it has to be known what it is open at.
			p.pass()
		}
		p.startRestart(p.record.Requests.RestartedAt)
	case p.restarting() && rollout.Failure != nil:
		if p.retries(rollout) {
			p.startRestart(new(metav1.NewTime(p.stamp().Add(time.Second))))
		}
	case rollout == nil:
		if p.record.LastGood == nil && p.ownsTemplate() && p.live != nil && p.Pool != nil && !p.isLive(p.target) {
			// An adopted pool can go back to what it ran.
			p.record.LastGood = &v1alpha1.Passed{Revision: *p.liveRevision(), At: *p.stamp()}
		}
		p.start()
	case !p.sameRevision(&rollout.Target, p.target):
		if rollout.Failure == nil {
			p.conclude(v1alpha1.OutcomeSuperseded, "superseded by "+p.target.Name)
		}
		p.start()
	case rollout.Failure != nil && p.waiting != nil && p.waiting != p.promotionGate && (p.waiting.reason == gateWindow || p.waiting.reason == gateFreeze):
	// The revision that waits takes its place, so it is not tried again.
	case rollout.Failure != nil && (p.retries(rollout) || rollout.Target.Digest != p.target.Digest):
		p.start()
	case slices.Contains([]State{Preflight, Waiting, BeforeRoll, Canary}, rollout.State):
		if rollout.Rules != p.Entry.Rules {
			rollout.State, rollout.Canary = p.firstState(rollout.Repair), nil
		}
	}
	p.followPeers()

	rollout = p.record.Rollout
	rollout.Target, rollout.Entry, rollout.Rules = *p.target, p.Entry.RetryChecksum, p.Entry.Rules
	if p.progress == nil {
		p.restartClock()
	}
	if rollout.Failure == nil && p.aborts() {
		return p.abort()
	}
	if rollout.Failure == nil {
		p.listSteps()
		p.updateHold()
	}
	return rollout.State
}

// aborts reports whether someone has just asked for that.
func (p *pool) aborts() bool { return fresh(p.spec.Abort, p.Record.Requests.Abort) }

func (p *pool) abort() State {
	return p.fail(v1alpha1.Failure{Reason: v1alpha1.ReasonAborted, Message: "the rollout was aborted"})
}

// needsNoRollout reports whether the pool is on its target, and was never locked for anything else.
// One that is found on its target has nothing to prove.
func (p *pool) needsNoRollout() bool {
	good := p.lastGood()
	passed := p.sameRevision(good, p.target) || (good == nil && !p.wasLocked() && p.isLive(p.target))
	return passed && !p.Record.Locked && p.on(p.target) && p.peerFailure() == nil
}

func (p *pool) start() { p.begin(nil) }

// begin starts a rollout or, given a time, a restart of the members from before it.
func (p *pool) begin(restart *metav1.Time) {
	record := p.record
	p.stopStep("a new rollout began")
	if good := record.LastGood; good != nil && len(record.History) == 0 {
		// The history keeps its content, for a later undo or diff.
		record.History = []v1alpha1.Outcome{{
			Revision: good.Revision, Outcome: v1alpha1.OutcomeSucceeded, Message: "the pool was found on it", StartedAt: good.At, FinishedAt: good.At,
		}}
	}
	record.Rollouts++
	repair := restart == nil && p.sameRevision(p.lastGood(), p.target)
	record.Rollout = &Rollout{Number: record.Rollouts, Target: *p.target, StartedAt: *p.stamp(), Repair: repair, Restart: restart}
	record.Rollout.State, record.Rollout.Held = p.firstState(repair), p.canWait() && p.gateOnStart(p.target) != nil
	record.Rollout.Recreates = repair && p.managed() && p.Pool == nil
	record.Steps = nil
	if p.restartClock(); !record.Rollout.Held {
		p.notifyOfStart()
	}
}

// firstState skips the preflight for a return to the last good revision.
func (p *pool) firstState(repair bool) State {
	// trackConfig turns the preflight on for a watched pool's restarts.
	tracked := p.restarting() && p.Entry.TrackConfig && !p.Entry.Preflight.Always
	if !repair && (tracked || p.runsPreflight(p.target)) {
		return Preflight
	}
	return Waiting
}

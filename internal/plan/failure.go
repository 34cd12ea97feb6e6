package plan

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

// fail stops the rollout. The breaker never rolls back: the old revision would look stale too.
func (p *planner) fail(reason, message string) {
	failure := &v1alpha1.Failure{Reason: reason, Message: message}
	passed := p.memory.Passed
	if p.Entry.Strategy.OnFailure == settings.Rollback && reason != v1alpha1.ReasonBreaker && passed != nil && !p.memory.Rollout.Repair {
		failure.RollbackTo = passed.Revision.DeepCopy()
	}
	p.record(failure)
}

func (p *planner) record(failure *v1alpha1.Failure) {
	p.memory.Rollout.Failure, p.memory.Awaits = failure, nil
	p.stopStep("the rollout ended")
	if failure.Reason == v1alpha1.ReasonAborted {
		p.conclude(v1alpha1.OutcomeAborted, failure.Message)
	} else {
		p.conclude(v1alpha1.OutcomeFailed, failure.Message)
	}
	if failure.RollbackTo != nil || p.memory.Rollout.LiveAt == nil {
		p.restartClock()
	}
}

// recovers resumes a rollout whose revision merely came up late.
func (p *planner) recovers() bool {
	rollout, stale := p.memory.Rollout, staleFor(p.target)
	if rollout.Failure.RollbackTo != nil || rollout.LiveAt == nil || !p.builds(p.target) || p.memory.Progress == nil {
		return false
	}
	available := p.count(p.availableNew(stale))
	switch rollout.Failure.Reason {
	case v1alpha1.ReasonDoesNotBoot, v1alpha1.ReasonDeadlineExceeded:
		if available <= p.memory.Progress.MostNew && available < p.replicas && p.lastGoodClaim() <= p.memory.Progress.At.Unix() {
			return false
		}
	case v1alpha1.ReasonBreaker:
		if p.suspect(stale) != nil || available == 0 {
			return false
		}
	default:
		return false
	}
	rollout.Failure = nil
	p.restartClock()
	return true
}

// retreat looks after a failed pool: it halts at its wave, or goes back to the last good revision.
func (p *planner) retreat() {
	rollout := p.memory.Rollout
	p.releaseLent()
	if p.memory.Progress == nil {
		p.restartClock()
	}
	switch back := rollout.Failure.RollbackTo; {
	case back == nil:
		p.keepTemplate()
		if rollout.LiveAt != nil {
			p.diagnose(p.oldestUnready(staleFor(p.target)))
		}
		p.park()
	case p.apply(back) && p.replaces():
		stale := staleFor(back)
		p.track(p.count(stale), p.count(p.availableNew(stale)), 0)
		p.diagnose(p.oldestUnready(stale))
		p.replace(stale, p.window(true))
		p.overdue()
	default:
		// Members that were set aside wait for the template: put back sooner, they would be replaced by the bad revision.
		held := p.count(Member.SetAside)
		p.out.Demand = Demand{Held: held, Want: held, Rank: RankUrgent}
	}
	p.sayFailed()
}

func (p *planner) sayFailed() {
	rollout := p.memory.Rollout
	failure := rollout.Failure
	var state string
	switch back := failure.RollbackTo; {
	case back != nil && p.on(back):
		state = "The pool is on " + back.Name + ". Correct or revert the values, or retry"
	case back != nil:
		state = "The pool is going back to " + back.Name
	case !p.Entry.Managed():
		state = "The old members are kept, but claims refill the pool from SandboxTemplate " + p.target.Template + ": revert it, or retry"
	default:
		state = "The rollout has halted. Correct or revert the values, or retry"
	}
	p.say(v1alpha1.PhaseFailed, "%s failed: %s. %s", rollout.Target.Name, failure.Message, state)
	p.status.Reason = failure.Reason
}

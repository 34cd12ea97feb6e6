package rollout

import (
	"fmt"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// failed is a pool that is back on its last good revision, or stays at its wave.
type failed struct {
	*pool
	out      *output
	deadline deadline
	members  replacer
	causes   diagnoser
	steps    stepRunner
	template templateKeeper
}

func (s failed) run() (record.State, *record.Failure) {
	rollout := s.record.Rollout
	back := rollout.RollbackTo()
	goesBack := back != nil && s.ownsTemplate()
	switch {
	case mustCheckRollback(s.pool):
		return record.CheckingRollback, nil
	case goesBack && !s.on(back):
		return record.RollingBack, nil
	case s.recovers():
		rollout.Failure = nil
		s.deadline.restart()
		s.steps.list()
		return record.Rolling, nil
	}
	s.members.releaseLent()
	if goesBack {
		s.out.explainFailure(rollout, "The pool is on %s, and serves claims from that. Correct or revert %s, or retry",
			s.nameOf(back), s.source())
		s.template.want(back)
		if !s.members.restartLive(s.causes) {
			s.deadline.stop()
			s.members.putBack()
		}
		return record.Failed, nil
	}

	s.explainHalt()
	s.template.wantApplied()
	if rollout.LiveAt != nil {
		s.causes.ofMembers(s.old)
	}
	if !s.members.restartLive(s.causes) {
		s.members.holdWave()
	}
	return record.Failed, nil
}

func (s failed) explainHalt() {
	const refills = "claims refill the pool from SandboxTemplate %s: revert it, or retry"
	switch rollout, old := s.record.Rollout, s.count(s.old); {
	case s.restarting():
		s.out.sayFailed(rollout.Failure.Reason,
			"the restart failed: %s. The pool has %s left. Mend the cause and retry, or abort the restart",
			rollout.Failure.Message, counted(old, "old member"))
	case s.ownsTemplate():
		s.out.explainFailure(rollout, "The rollout has halted. Correct or revert %s, or retry", s.source())
	case old > 0:
		s.out.explainFailure(rollout, "The pool has %s left, and "+refills, counted(old, "old member"), s.target.Template)
	default:
		s.out.explainFailure(rollout, "No old member is left, and "+refills, s.target.Template)
	}
}

// explainFailure says why a rollout has failed, and then what happens next.
func (r *report) explainFailure(rollout *record.Rollout, format string, args ...any) {
	verb := "failed"
	if rollout.Failure.Reason == v1alpha1.ReasonUndone {
		verb = "is withdrawn"
	}
	r.sayFailed(rollout.Failure.Reason, "%s %s: %s. %s",
		title(&rollout.Target), verb, rollout.Failure.Message, fmt.Sprintf(format, args...))
}

// nameOf tells the revision that a pool goes back to from a failed one of the same name.
func (p *pool) nameOf(back *v1alpha1.Revision) string {
	if back.Name == p.record.Rollout.Target.Name {
		return back.Name + " as it was before"
	}
	return back.Name
}

// source is where people edit a template that we write.
func (s failed) source() string {
	source := "the settings"
	if s.guarded() {
		source = "SandboxTemplate " + s.Entry.Guard
	}
	if good := s.record.Good(); good != nil && good.Content == s.target.Content && s.target.Changes != "" {
		return "that change"
	}
	return source
}

// recovers reports whether a rollout that had halted before has turned out to be merely late.
func (s failed) recovers() bool {
	rollout, progress := s.record.Rollout, s.record.Progress
	haltedBefore := s.Stored.Rollout != nil && s.Stored.Rollout.Failure == rollout.Failure && rollout.RollbackTo() == nil
	if !haltedBefore || rollout.LiveAt == nil || !s.builds(s.target) {
		return false
	}
	available := s.count(s.availableNew(s.old))
	switch rollout.Failure.Reason {
	case v1alpha1.ReasonDoesNotBoot, v1alpha1.ReasonDeadlineExceeded:
		full := available >= s.replicas && available > 0
		servesClaims := rollout.Edition == s.live.Edition() && s.lastGoodClaim() > progress.At.Unix()
		return full || available > progress.MostNew || servesClaims
	case v1alpha1.ReasonBreaker:
		return breaker{s.pool}.suspect() == nil && available > 0
	}
	return false
}

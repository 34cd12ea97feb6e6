package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// rollingBack takes a managed or guarded pool back to its last good revision, by the rules of any roll.
type rollingBack struct {
	*pool
	out      *output
	deadline deadline
	members  replacer
	causes   diagnoser
	template templateKeeper
}

func (s rollingBack) run() (record.State, *record.Failure) {
	back := s.record.Rollout.RollbackTo()
	if back == nil || !s.ownsTemplate() || s.on(back) {
		return record.Failed, nil
	}
	s.out.explainFailure(s.record.Rollout, "The pool is going back to %s", s.nameOf(back))
	if cause := s.trouble(); cause != nil {
		s.out.message += ", but " + cause.Message
	}
	s.members.releaseLent()
	s.template.want(back)
	if !s.template.has(back) || !s.replaces() {
		// Members that were set aside wait for the template: put back sooner, they would be replaced by the bad revision.
		s.members.keepWave(fleet.PriorityUrgent)
		return record.RollingBack, nil
	}
	stale := staleFor(back)
	s.deadline.track(s.count(stale), s.count(s.availableNew(stale)), 0)
	s.causes.ofMembers(stale)
	s.causes.replaceLostPod()
	s.members.replace(stale, s.members.window(true))
	return record.RollingBack, nil
}

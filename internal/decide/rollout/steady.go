package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// steady looks after a pool that is on its target.
type steady struct {
	*pool
	out *output
	// newer holds back the next revision. It may be nil.
	newer    *gate
	rollouts lifecycle
	members  replacer
	template templateKeeper
}

func (s steady) run() (record.State, *record.Failure) {
	// What is left to apply is a size, or the undoing of an edit by hand that changed no member.
	s.template.wantTarget()
	if !s.ownsTemplate() || s.template.has(s.target) {
		s.rollouts.pass()
	}
	switch {
	case s.newer == nil:
		s.out.say(v1alpha1.PhaseSteady, "every member is on %s", s.target.Name)
	case s.newer.reason == gatePromotionFailed:
		s.out.sayFailed(v1alpha1.ReasonPromotionFailed, "%s", s.newer.message)
	default:
		s.out.say(v1alpha1.PhaseWaiting, "%s", s.newer.message)
	}
	s.members.releaseLent()
	if s.replaces() && s.count(s.expired) > 0 {
		return record.Renewing, nil
	}
	s.record.Progress = nil
	s.members.putBack()
	return record.Steady, nil
}

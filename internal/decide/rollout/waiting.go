package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// waiting is for a rollout that cannot simply stay out of the target: that of a watched pool, whose template is live
// already, a restart, a retry, or one that was paused. For the others, see gates.heldTarget.
type waiting struct {
	*pool
	out      *output
	deadline deadline
	rollouts lifecycle
	members  replacer
	causes   diagnoser
	template templateKeeper
}

func (s waiting) run() (record.State, *record.Failure) {
	if s.record.Rollout.Start == record.Started {
		return record.BeforeRoll, nil
	}
	if !s.ownsTemplate() && s.count(s.old) == 0 {
		s.rollouts.release()
		return record.BeforeRoll, nil
	}
	s.out.say(v1alpha1.PhaseWaiting, "%s has not started", s.target.Name)
	if gate := (gates{s.pool}).onStart(s.target); gate != nil {
		s.out.message, s.out.reason = gate.message, string(gate.reason)
	}
	if !s.ownsTemplate() {
		// Claims refill the pool from the new revision meanwhile.
		s.causes.ofMembers(s.old)
	}
	s.template.wantApplied()
	if !s.members.restartLive(s.causes) {
		s.deadline.stop()
		s.members.restoreAll()
	}
	return record.Waiting, nil
}

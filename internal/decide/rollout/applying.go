package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// applying waits until the pool's template is the target. group.go decides the writes, for the whole group.
type applying struct {
	*pool
	out      *output
	deadline deadline
	members  replacer
	template templateKeeper
}

func (s applying) run() (record.State, *record.Failure) {
	rollout := s.record.Rollout
	// A restart tells its members by their creation times, which are whole seconds.
	if s.isLive(s.target) && (!s.restarting() || s.reached(rollout.RestartBefore.Time)) {
		rollout.LiveAt, rollout.Edition = s.stamp(), s.live.Edition()
		s.deadline.restart()
		return record.Rolling, nil
	}
	s.out.say(v1alpha1.PhaseRolling, "applying %s", s.target.Name)
	s.template.wantTarget()
	s.deadline.stop()
	s.members.keepWave(fleet.PriorityRollout)
	return record.Applying, nil
}

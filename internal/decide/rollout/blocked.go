package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// blocked leaves the pool as it is, apart from our marks on its members.
type blocked struct {
	*pool
	out      *output
	cause    *blocker
	rollouts lifecycle
	members  replacer
	causes   diagnoser
}

func (s blocked) run() (record.State, *record.Failure) {
	s.out.say(v1alpha1.PhaseWaiting, "%s", s.cause.message)
	if s.cause.invalid {
		s.out.sayFailed(v1alpha1.ReasonInvalidSettings, "%s", s.cause.message)
	}
	if s.abortAsked() {
		s.rollouts.abort()
	}
	s.rollouts.interrupt()
	if !s.cause.invalid || !s.members.restartLive(s.causes) {
		s.members.restoreAll()
	}
	if rollout := s.record.Rollout; rollout != nil && rollout.State == record.Verifying && s.cause.locks {
		// The pool that comes back has to prove the revision again.
		moveTo(rollout, record.Rolling)
	}
	return record.Blocked, nil
}

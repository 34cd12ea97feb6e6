package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// beforeRoll runs the last steps before any claim can get the target.
type beforeRoll struct {
	members  replacer
	steps    stepRunner
	template templateKeeper
}

func (s beforeRoll) run() (record.State, *record.Failure) {
	passed, failed := s.steps.run(v1alpha1.StageBeforeRoll, v1alpha1.PhaseRolling, "")
	switch {
	case passed:
		return record.Canary, nil
	case failed != nil:
		return record.Failed, failed
	}
	s.template.wantApplied()
	s.members.putBack()
	return record.BeforeRoll, nil
}

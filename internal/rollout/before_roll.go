package rollout

import "github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"

// beforeRoll runs the last steps before any claim can get the target.
func (p *pool) beforeRoll() State {
	switch passed, failure := p.runSteps(v1alpha1.StageBeforeRoll, v1alpha1.PhaseRolling, ""); {
	case passed:
		return Canary
	case failure != nil:
		return p.fail(*failure)
	}
	p.keepApplied()
	p.putBack()
	return BeforeRoll
}

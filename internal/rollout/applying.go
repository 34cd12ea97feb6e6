package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/fleet"
)

// apply waits until the pool builds the target. templates.go decides the writes, for the whole group.
func (p *pool) apply() State {
	rollout := p.record.Rollout
	// A restart tells its members by their creation times, which are whole seconds.
	if p.isLive(p.target) && (rollout.Restart == nil || p.reached(rollout.Restart.Time)) {
		rollout.LiveAt, rollout.Edition = p.stamp(), p.live.Edition()
		p.restartClock()
		return Rolling
	}
	p.say(v1alpha1.PhaseRolling, "applying %s", p.target.Name)
	p.keepTarget()
	p.stopClock()
	p.keepWave(fleet.PriorityRollout)
	return Applying
}

// want asks for a template of ours to be a revision, and reports whether it is and the pool points at it.
// While a gate holds the pool back, it asks only for edits by hand to be undone.
func (p *pool) want(goal *v1alpha1.Revision) (arrived bool) {
	template := p.templates[goal.Template]
	if template == nil || template.Revision.Digest != goal.Digest || p.Pool == nil || p.Pool.Template != goal.Template {
		if p.goal = goal; p.gated() {
			p.goal = p.record.Applied
		}
		return false
	}
	if left := p.record.Applied; left != nil && left.Template != goal.Template {
		p.leaveTemplate(left.Template)
	}
	p.goal, p.record.Applied = goal, goal
	return true
}

// keepApplied undoes edits by hand while the target may not go live.
func (p *pool) keepApplied() {
	if applied := p.record.Applied; p.ownsTemplate() && applied != nil {
		p.want(applied)
	}
}

// noteOwnWrite catches up with a write of ours that the record has missed: a peer's, or one just before a crash.
func (p *pool) noteOwnWrite() {
	applied := p.record.Applied
	if applied == nil {
		return
	}
	if template := p.templates[applied.Template]; template != nil && template.Revision.Digest != applied.Digest && template.Written == template.Revision.Digest {
		p.record.Applied = &template.Revision.Revision
	}
}

package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// awaitWindow is the state Waiting. It is for a rollout that cannot simply stay out of the target: that of a
// watched pool, whose template is live already, a restart, or a retry. For the others, see holdTarget.
func (p *pool) awaitWindow() State {
	rollout := p.record.Rollout
	if !rollout.Held {
		return BeforeRoll
	}
	gate := p.gateOnStart(p.target)
	if gate == nil || (!p.ownsTemplate() && p.count(p.old) == 0) {
		rollout.Held = false
		p.restartClock()
		p.notifyOfStart()
		return BeforeRoll
	}
	p.say(v1alpha1.PhaseWaiting, "%s", gate.message)
	if p.reason = string(gate.reason); !p.ownsTemplate() {
		// Claims refill the pool from the new revision meanwhile.
		p.diagnoseMembers(p.old)
	}
	p.stopClock()
	p.keepApplied()
	p.putBack()
	p.releaseLent()
	return Waiting
}

// startsHeld reports whether a rollout that starts now has to wait. One that finds the pool between two revisions does not.
func (p *pool) startsHeld() bool {
	good := p.record.LastGood
	return p.live != nil && p.Pool != nil && p.gateOnStart(p.target) != nil && (!p.ownsTemplate() || good == nil || p.on(&good.Revision))
}

// holdTarget keeps a managed or guarded pool on the target that it has, while the next one may not start.
// So its lock stays open, and a rollout that has begun finishes. It returns that target and the gate, or nils.
func (p *pool) holdTarget(next *v1alpha1.Revision) (*v1alpha1.Revision, *gate) {
	var current *v1alpha1.Revision
	switch rollout := p.record.Rollout; {
	case rollout != nil && rollout.Restart == nil && !rollout.Held:
		current = new(rollout.Target)
	case (rollout == nil || rollout.Restart != nil) && p.record.LastGood != nil:
		current = &p.record.LastGood.Revision
	}
	if current == nil || p.record.Granted == nil || current.Fingerprint == next.Fingerprint {
		return nil, nil
	}
	if gate := p.gateOnStart(next); gate != nil {
		return current, gate
	}
	return nil, nil
}

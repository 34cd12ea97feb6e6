package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// awaitWindow is the state Waiting. It is for a rollout that cannot simply stay out of the target: that of a
// watched pool, whose template is live already, a restart, or a retry. For the others, see holdTarget.
func (p *pool) awaitWindow() State {
	if !p.record.Rollout.Held {
		return BeforeRoll
	}
	if !p.ownsTemplate() && p.count(p.old) == 0 {
		p.release()
		return BeforeRoll
	}
	p.say(v1alpha1.PhaseWaiting, "%s has not started", p.target.Name)
	if gate := p.gateOnStart(p.target); gate != nil {
		p.message, p.reason = gate.message, string(gate.reason)
	}
	if !p.ownsTemplate() {
		// Claims refill the pool from the new revision meanwhile.
		p.diagnoseMembers(p.old)
	}
	p.stopClock()
	p.keepApplied()
	p.putBack()
	p.releaseLent()
	return Waiting
}

// canWait is false for a pool that does not exist yet, or is between two revisions.
func (p *pool) canWait() bool {
	good := p.lastGood()
	return p.live != nil && p.Pool != nil && (!p.ownsTemplate() || good == nil || p.on(good))
}

// updateHold lets a rollout start when nothing holds it back any more.
func (p *pool) updateHold() {
	switch {
	case p.gated():
		p.holdAgain()
	case p.record.Rollout.Held && p.gateOnStart(p.target) == nil:
		p.release()
	}
}

// holdAgain is for a rollout that stops before it has touched the pool. When it goes on, it needs a window as a new one would.
func (p *pool) holdAgain() {
	rollout := p.record.Rollout
	if rollout == nil || rollout.Repair || !p.canWait() {
		return
	}
	switch rollout.State {
	case Preflight, Waiting:
		rollout.Held = true
	case BeforeRoll:
		// A step that is running is left to finish.
		if p.record.Step == nil {
			rollout.Held, rollout.State = true, Waiting
		}
	}
}

func (p *pool) release() {
	p.record.Rollout.Held = false
	p.restartClock()
	p.notifyOfStart()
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
	if current == nil || p.record.Granted == nil || p.sameRevision(current, next) {
		return nil, nil
	}
	if gate := p.gateOnStart(next); gate != nil {
		return current, gate
	}
	return nil, nil
}

package rollout

import (
	"cmp"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// steady looks after a pool that is on its target.
func (p *pool) steady() State {
	p.say(v1alpha1.PhaseSteady, "every member is on %s", p.target.Name)
	// What is left to apply is a size, or the undoing of an edit by hand that changed no member.
	if !p.ownsTemplate() || p.want(p.target) {
		p.pass()
	}
	if p.waiting != nil {
		if p.say(v1alpha1.PhaseWaiting, "%s", p.waiting.message); p.waiting.reason == gatePromotionFailed {
			p.sayFailed(v1alpha1.ReasonPromotionFailed, "%s", p.waiting.message)
		}
	}
	p.releaseLent()
	if p.replaces() && p.count(p.expired) > 0 {
		return Renewing
	}
	p.progress = nil
	p.putBack()
	return Steady
}

// pass makes the target the last good revision.
func (p *pool) pass() {
	passed := v1alpha1.Passed{Revision: *p.target, Grant: p.record.Granted, At: *p.stamp()}
	if last := p.record.LastGood; last != nil && last.Revision.Source == p.target.Source && last.Revision.Fingerprint == p.target.Fingerprint {
		passed.At = last.At
	}
	if good := p.lastGood(); good != nil && !p.sameRevision(good, p.target) {
		wentBack := p.sameRevision(p.record.Previous, p.target) || holds(p.record.Requests.Undo, p.target.Source)
		if p.record.Previous = good; wentBack {
			p.record.Previous = nil
		}
	}
	// A target that an earlier release has checked has no Sum.
	passed.Revision.Sum = p.live.Revision.Sum
	p.record.LastGood, p.record.Revision = &passed, p.target.Name
	if p.urgent() {
		p.record.Requests.Promote.Spent = true
	}
	if holds(p.record.Requests.SkipAfter, cmp.Or(p.target.Source, p.target.Fingerprint)) {
		p.record.Requests.SkipAfter.Spent = true
	}
}

package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
)

// recheckInterval is how often an entry that the API server refuses is put to it again.
const recheckInterval = 15 * time.Second

// findTarget works out which revision the pool is due to be on, or what is in the way of that.
// It is not found until the dry run of a managed entry has been made.
func (p *pool) findTarget() (blocked *blocker, found bool) {
	if blocked := p.blockerOfAnyPool(); blocked != nil {
		return blocked, true
	}
	p.notePromotion()
	if !p.ownsTemplate() {
		if blocked = p.blockerOfWatchedPool(); blocked == nil {
			p.waiting = p.awaitedImage()
		}
		return blocked, true
	}
	if p.guarded() {
		if blocked := p.blockerOfGuardedPool(); blocked != nil {
			return blocked, true
		}
	} else if why := Foreign(p.Entry, p.Pool, p.templates[p.Entry.TemplateName], p.record.Applied); why != "" {
		return &blocker{message: why, invalid: true}, true
	}
	if p.seedsFromPool() && p.Read&ReadSeed == 0 {
		p.reads |= ReadObjects | ReadSeed
		return nil, false
	}
	seed := p.seed()
	if p.guarded() {
		p.forgetOtherTemplates()
	}
	next := turn{grant: seed, requests: p.record.Requests}
	if seed == nil {
		next = p.nextTurn()
	}
	if next.grant != nil && p.needsCheck(next.grant) {
		p.reads, p.toCheck = p.reads|ReadObjects|ReadCheck, next.grant
		return nil, false
	}
	p.record.Requests = next.requests
	if why := p.refusal(next.grant); why != "" {
		return &blocker{message: why, invalid: true}, true
	}
	if p.waiting = next.gate; next.gate == nil || next.gate.reason == gatePreviousStage {
		// An image that is on its way says more than that the previous stage has not passed the source's.
		p.waiting = cmp.Or(p.awaitedImage(), next.gate)
	}
	if next.grant == nil {
		return &blocker{message: p.waiting.message}, true
	}
	if awaited := p.awaitRecord(); awaited != nil {
		return awaited, true
	}
	if held, gate := p.holdTarget(p.Checked.Target); held != nil && seed == nil {
		gate.revision = &v1alpha1.Grant{Source: next.grant.Source, Name: next.grant.Name, Content: p.Checked.Target.Content}
		p.target, p.waiting = held, gate
		return nil, true
	}
	p.target, p.record.Granted = p.Checked.Target, new(*next.grant)
	if p.record.Granted.Content = p.target.Content; seed != nil {
		p.takeSeed()
	}
	if p.adoptsAsItIs() {
		p.record.LastGood = &v1alpha1.Passed{Revision: *p.target, At: cmp.Or(p.record.LastGood, &v1alpha1.Passed{At: *p.stamp()}).At}
	}
	return nil, true
}

// adoptsAsItIs reports whether a pool that we take over lacks only the annotation with the name that its revision has already.
func (p *pool) adoptsAsItIs() bool {
	takesOver := p.managed() && p.record.Applied == nil && p.record.Rollout == nil && !p.wasLocked() && p.on(p.target)
	if !takesOver || p.live.Revision.Name != p.target.Name {
		return false
	}
	return revision.Digest(p.live.Name, p.target.Name, p.live.Content.Template.Spec) == p.target.Digest
}

// refusal says why the revision that has been checked may not go live, if it may not.
func (p *pool) refusal(grant *v1alpha1.Grant) string {
	if grant == nil {
		return ""
	}
	allow := &p.record.Requests.AllowRefusedClaims
	*allow = p.bind(*allow, "allowRefusedClaims", p.spec.AllowRefusedClaims, grant)
	if p.Checked.Refusal != "" || !p.wouldRefuseClaims() || holds(*allow, grant.Source) {
		return p.Checked.Refusal
	}
	return fmt.Sprintf("%s is stopped, because it would refuse %s. Correct the template or, if no such claims will come, run `kubectl sandbox-rollout approve %s -n %s --allow-refused-claims`",
		grant.Name, p.Checked.RefusesClaims, p.Key.Name, p.Key.Namespace)
}

func (p *pool) wouldRefuseClaims() bool {
	return p.Checked.RefusesClaims != "" && p.live != nil && p.live.Revision.Digest != p.Checked.Target.Digest
}

func (p *pool) needsCheck(grant *v1alpha1.Grant) bool {
	return p.Checked.Checksum != CheckedChecksum(p.Entry, grant) || ((p.Checked.Refusal != "" || p.wouldRefuseClaims()) && p.due(p.Checked.At, recheckInterval))
}

// noteEntry records what the entry and the spec say, whatever state the pool is in.
func (p *pool) noteEntry() {
	if p.guarded() && p.blocked == nil {
		p.handBack()
	} else if !p.Entry.OwnsTemplate() && p.Entry.Invalid == "" {
		p.handBack(p.TemplateNames()...)
		p.record.Granted, p.record.Applied = nil, nil
	}
	if p.Pool != nil && p.record.DoneFor != p.Pool.UID && len(p.record.DoneOnce) > 0 {
		if p.record.DoneFor != "" {
			p.record.DoneOnce = nil
		}
		p.record.DoneFor = p.Pool.UID
	}
	p.noteConfig()
	p.noteRequests()
	p.noteWaiting()
	p.noteDeletionPolicy()
}

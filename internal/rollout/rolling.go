package rollout

import (
	"cmp"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
)

// roll replaces stale members, until none is left and the revision is proven.
func (p *pool) roll() State {
	rollout := p.record.Rollout
	if !p.builds(p.target) {
		rollout.LiveAt, rollout.Edition = nil, ""
		return Applying
	}
	p.noteEdition()
	stale := p.old
	staleCount, available, claimedAt := p.count(stale), p.count(p.availableNew(stale)), p.lastGoodClaim()
	rollout.Booted = rollout.Booted || available > 0 || claimedAt > 0
	if p.lacksProof() {
		rollout.LiveAt, rollout.Edition = nil, ""
		return Preflight
	}
	proven := (available >= p.replicas || claimedAt > 0) && !p.awaitsSurvivor()
	// Even an empty pool is locked first, so that its lock is never open at the old revision while it waits for the new.
	if staleCount+len(p.canaries) == 0 && proven && (p.Record.Locked || p.restarting()) {
		return Verifying
	}

	var suspect *Member
	if p.replaces() {
		p.track(staleCount, available, claimedAt)
		suspect = p.suspect(stale)
		if failure := p.rollFailure(stale, available, suspect); failure != nil {
			return p.fail(*failure)
		}
	}

	p.say(v1alpha1.PhaseRolling, "%d of %d new members are Ready; %s left", min(available, p.replicas), p.replicas, counted(staleCount, "old member"))
	if available >= p.replicas && p.awaitsSurvivor() {
		p.message += "; a Pod has exited, so one of these has to live for longer than it did"
	}
	if p.Pool.UpdateStrategy == agentsandbox.Recreate {
		p.message += "; the pool's own updateStrategy is Recreate, which empties it: set OnReplenish to avoid the dip"
	}
	p.keepTarget()
	p.releaseLent()
	p.replaceLostPod()
	switch {
	case !p.replaces():
		p.message += "; the mode is Observe, so only claims replace them"
		p.stopClock()
		p.putBack()
	case suspect != nil:
		p.probe(*suspect)
	default:
		rollout.Probes = 0
		p.replace(stale, p.ramp(p.window(rollout.Booted)))
	}
	return Rolling
}

func (p *pool) rollFailure(stale func(Member) bool, available int, suspect *Member) *v1alpha1.Failure {
	// One sandbox that fails among others that work may be its node's fault.
	cause, certain := p.diagnoseMembers(stale)
	if certain && (available == 0 || (p.podsKeepExiting() && p.awaitsSurvivor())) {
		return &v1alpha1.Failure{Reason: v1alpha1.ReasonDoesNotBoot, Message: cause.Message}
	}
	return cmp.Or(p.tripped(suspect), p.missedDeadline())
}

// keepTarget applies what changes no member, such as a policy, and undoes edits by hand.
func (p *pool) keepTarget() {
	if p.ownsTemplate() {
		p.want(p.target)
	}
}

// noteEdition allows for a template that was another for a moment: what was built meanwhile proves nothing.
func (p *pool) noteEdition() {
	if rollout := p.record.Rollout; rollout.Edition != p.live.Edition() {
		rollout.LiveAt, rollout.Edition = p.stamp(), p.live.Edition()
	}
}

// rampSeconds is how long the window of a pool that has claimed sandboxes takes to open in full.
const rampSeconds = 5

// ramp spreads the first wave, whose creations would otherwise hold up the claims that arrive with them.
// A surge of 10 is 2 in the roll's first second, 4 in its next, and so on.
func (p *pool) ramp(w window) window {
	if len(p.Claimed) == 0 {
		return w
	}
	second := 1
	for second < rampSeconds && p.reached(p.record.Rollout.LiveAt.Add(time.Duration(second)*time.Second)) {
		second++
	}
	w.surge = (w.surge*second + rampSeconds - 1) / rampSeconds
	return w
}

package plan

import (
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
)

// refillPatience is how long upstream may take to build a replacement before we say that it does not.
const refillPatience = 20 * time.Second

// roll replaces stale members, and reports whether none is left and the revision is proven.
func (p *planner) roll() bool {
	rollout, stale := p.memory.Rollout, staleFor(p.target)
	staleCount, available := p.count(stale), p.count(p.availableNew(stale))
	p.say(v1alpha1.PhaseRolling, "%d of %d members are on %s and Ready, %d stale", min(available, p.replicas), p.replicas, p.target.Name, staleCount)

	claimedAt := p.lastGoodClaim()
	rollout.Booted = rollout.Booted || available > 0 || claimedAt > 0
	if staleCount == 0 && (rollout.Proven || available >= p.replicas || claimedAt > 0) {
		rollout.Proven = true
		p.restoreSetAside()
		return true
	}
	if !p.replaces() {
		p.status.Message += "; the mode is Observe, so only claims replace them"
		p.stopClock()
		p.restoreSetAside()
		return false
	}
	if p.Pool.UpdateStrategy == agentsandbox.Recreate {
		p.status.Message += "; the pool's own updateStrategy is Recreate, which empties it: set OnReplenish to avoid the dip"
	}

	p.track(staleCount, available, claimedAt)
	cause := p.diagnose(p.oldestUnready(stale))
	// One sandbox that fails among others that work may be its node's fault.
	if available == 0 && p.certain(cause) {
		p.fail(v1alpha1.ReasonDoesNotBoot, cause.Message)
		return false
	}
	if p.breaker(stale) {
		return false
	}
	p.replace(stale, p.ramp(p.window(rollout.Booted)))
	p.checkDeadline()
	return false
}

// window is the pool's strategy in numbers. The allowance for unavailable members
// is not spent on a revision that has yet to boot, unless it needs their room.
func (p *planner) window(booted bool) window {
	w := window{replicas: p.replicas}
	w.surge, w.unavailable = p.Entry.Strategy.Window(p.replicas)
	switch {
	case p.urgent() && p.memory.Rollout != nil && p.memory.Rollout.Failure == nil:
		w.surge, w.unavailable = 0, p.replicas
	case !booted && w.surge > 0 && !p.needsRoom():
		w.unavailable = 0
	}
	return w
}

// replace slides the window over the old members, within the pool's share of the cap.
func (p *planner) replace(old func(Member) bool, w window) {
	if p.paused() {
		p.park()
		return
	}
	w.allowance = p.Allowance.Size
	feeds := p.feedsClaims()
	slid := w.slide(p.members, func(m Member) bool { return old(m) && !feeds(m) }, p.availableNew(old))
	p.out.Restore, p.out.Delete, p.out.SetAside = slid.Restore, slid.Delete, slid.SetAside
	p.out.Demand = Demand{Held: slid.held, Want: slid.want, Rank: p.rank()}

	progress := p.memory.Progress
	switch {
	case progress.Stuck && p.Allowance.Contended && slid.held > p.Allowance.Size:
		p.out.Moves = Moves{Release: p.out.Release}
		p.restoreSetAside()
		p.out.Demand.Held = 0
		p.waitForRoom()
	case slid.held == 0 && slid.want > 0 && p.Allowance.Size == 0:
		p.waitForRoom()
	default:
		p.runClock()
		if p.unfilled() > 0 && p.Now.Sub(progress.At.Time) > min(refillPatience, p.Entry.Strategy.Deadline()/2) {
			progress.Cause = &v1alpha1.Cause{Reason: CauseNoReplacement, Message: "agent-sandbox has built no replacement for the pool's empty slots: " +
				"check that its controller runs and what its replenish delay is, or set strategy.maxUnavailable to replace by deleting"}
		}
	}
}

// unfilled counts the slots that upstream should have refilled.
func (p *planner) unfilled() int {
	empty := p.replicas
	for _, member := range p.Members {
		if !member.SetAside() {
			empty--
		}
	}
	return empty
}

// park keeps the wave of a pool that is paused or has failed, until another pool needs its share.
func (p *planner) park() {
	p.stopClock()
	held := p.count(Member.SetAside)
	if surge, _ := p.Entry.Strategy.Window(p.replicas); held > surge || (p.Allowance.Contended && held > p.Allowance.Size) {
		p.restoreSetAside()
		held = 0
	}
	p.out.Demand = Demand{Held: held, Want: held, Rank: RankParked}
}

func (p *planner) waitForRoom() {
	p.stopClock()
	if p.Allowance.Contended {
		p.status.Message += "; waiting for its share of maxConcurrentReplacements"
	}
}

func (p *planner) rank() Rank {
	switch {
	case p.memory.Progress.Stuck:
		return RankStuck
	case p.memory.Rollout == nil:
		return RankRenewal
	case p.urgent() || p.memory.Rollout.Failure != nil:
		return RankUrgent
	}
	return RankRollout
}

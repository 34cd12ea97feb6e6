package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// refillPatience is how long agent-sandbox may take to build a replacement before we say that it does not.
const refillPatience = 20 * time.Second

// window is the pool's strategy in numbers. maxUnavailable is not spent on a revision that has yet to boot, unless it needs the room.
func (p *pool) window(booted bool) window {
	w := window{replicas: p.replicas}
	w.surge, w.unavailable = p.Entry.Strategy.Window(p.replicas)
	switch {
	case p.state == Rolling && p.urgent():
		w.surge, w.unavailable = 0, p.replicas
	case !booted && w.surge > 0 && !p.needsRoom():
		w.unavailable = 0
	}
	return w
}

// replace slides the window over the old members, within the pool's share of maxConcurrentReplacements.
func (p *pool) replace(old func(Member) bool, w window) {
	if p.gated() {
		p.holdWave()
		return
	}
	w.share = p.Share.Size
	feeds := p.feedsClaims()
	slid := w.slide(p.members, func(m Member) bool { return old(m) && !feeds(m) && !queued(m) }, p.availableNew(old))
	slid.Delete = append(slid.Delete, p.nextInQueue(old, w, len(slid.SetAside)+len(slid.Delete))...)
	p.noteIfStuck()
	if p.progress.Stuck && p.Share.Contended && slid.inFlight > p.Share.Size {
		// It gives way to the pools that are getting somewhere.
		p.putBack()
		p.ask(0, slid.want)
		p.waitForShare()
		return
	}
	p.slide(slid)
	p.ask(slid.inFlight, slid.want)
	if slid.inFlight == 0 && slid.want > 0 && p.Share.Size == 0 {
		p.waitForShare()
		return
	}
	p.runClock()
	if p.unfilled() > 0 && trouble(p.progress) == nil && p.reached(p.progress.At.Add(min(refillPatience, p.Entry.Strategy.Deadline()/2))) {
		p.progress.Cause = &v1alpha1.Cause{Reason: CauseNoReplacement, Message: "agent-sandbox has built no replacement for the pool's empty slots: " +
			"check that its controller runs and what its replenish delay is, or set strategy.maxUnavailable to replace by deleting"}
	}
}

// queued tells a member that waits behind a scheduling gate. Deleting it would cost the pool its place in the queue.
func queued(m Member) bool { return m.Gated && !m.Ready && !m.SetAside() }

// nextInQueue returns the queued old members to replace: so many that the new ones which wait are no more than the window.
func (p *pool) nextInQueue(old func(Member) bool, w window, starting int) []Member {
	waiting := slices.DeleteFunc(slices.Clone(p.members), func(m Member) bool { return !old(m) || !queued(m) })
	// The newest are the furthest back.
	slices.SortFunc(waiting, func(a, b Member) int { return cmp.Or(cmp.Compare(b.Created, a.Created), cmp.Compare(a.Name, b.Name)) })
	starting += max(0, p.replicas-p.count(func(m Member) bool { return !m.SetAside() })) + p.count(func(m Member) bool { return !old(m) && !m.Ready })
	return waiting[:max(0, min(len(waiting), max(w.surge, w.unavailable, 1)-starting))]
}

// slide orders a move of the window. The next replacement starts as soon as there is room for it, not after the last deletion.
func (p *pool) slide(s slid) {
	p.move(PutBack, s.PutBack...)
	aside, freed := s.SetAside, slices.DeleteFunc(slices.Clone(s.Delete), func(m Member) bool { return !m.SetAside() })
	// A window that has shrunk has no room until its excess is gone.
	excess := len(freed) - len(aside)
	for _, member := range s.Delete {
		if p.move(Delete, member); !member.SetAside() {
			continue
		}
		if excess--; excess < 0 {
			p.move(SetAside, aside[0])
			aside = aside[1:]
		}
	}
	p.move(SetAside, aside...)
}

// putBack returns every member that was set aside to its slot.
func (p *pool) putBack() {
	for _, member := range p.members {
		if member.SetAside() {
			p.move(PutBack, member)
		}
	}
}

// unfilled counts the slots that agent-sandbox should have refilled.
func (p *pool) unfilled() int {
	empty := p.replicas
	for _, member := range p.Members {
		if !member.SetAside() && !member.Canary() {
			empty--
		}
	}
	return empty
}

// holdWave leaves the members of a pool that is paused or has halted as they are, until another pool needs its share.
func (p *pool) holdWave() {
	p.stopClock()
	aside := p.count(Member.SetAside)
	if surge, _ := p.Entry.Strategy.Window(p.replicas); aside > surge || (p.Share.Contended && aside > p.Share.Size) {
		p.putBack()
		return
	}
	p.keepWave(fleet.PriorityHalted)
}

func (p *pool) keepWave(priority fleet.Priority) {
	aside := p.count(Member.SetAside)
	p.request = fleet.Request{InFlight: aside, Want: aside, Priority: priority}
}

func (p *pool) waitForShare() {
	p.stopClock()
	if p.Share.Contended {
		p.stalled = true
		p.message += "; waiting for its share of maxConcurrentReplacements"
	}
}

// ask makes the pool's request for a share.
func (p *pool) ask(inFlight, want int) {
	p.request = fleet.Request{InFlight: inFlight, Want: want, Priority: fleet.PriorityRollout, ProgressAt: p.progress.At.Time}
	switch {
	case p.progress.Stuck:
		p.request.Priority = fleet.PriorityStuck
	case p.state == Renewing || p.restarting():
		p.request.Priority = fleet.PriorityRenewal
	case p.state == CheckingRollback || p.state == RollingBack || p.urgent():
		p.request.Priority = fleet.PriorityUrgent
	}
}

// feedsClaims tells the unready members that a roll lets finish booting.
//
// Take a pool of 15 with a 5 s boot and two claims a second: 10 members are always
// booting, and 5 are Ready. Deleting those 10 for being stale would leave 5 s in
// which none gets Ready, and half the claims of that time would start cold.
func (p *pool) feedsClaims() func(Member) bool {
	var newest *snapshot.Sandbox
	for _, sandbox := range p.Claimed {
		if sandbox.Ready && (newest == nil || sandbox.Created > newest.Created) {
			newest = sandbox
		}
	}
	good := p.record.LastGood
	if newest == nil || good == nil || p.urgent() {
		return func(Member) bool { return false }
	}
	// Both times are cut to the second.
	boot := time.Duration(newest.ReadySince-newest.Created+1) * time.Second
	limit := min(2*boot, p.Entry.Strategy.Deadline()/4)
	return func(m Member) bool {
		return !m.Ready && !m.Troubled && !m.SetAside() && m.Fingerprint == good.Revision.Fingerprint && !p.olderThan(m.Sandbox, limit)
	}
}

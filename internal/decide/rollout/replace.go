package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

const (
	// refillPatience is how long agent-sandbox may take to build a replacement before we say that it does not.
	refillPatience = 20 * time.Second
	// lendInterval covers a Pod's usual grace period, after which the last loan has plainly not been enough.
	lendInterval = 45 * time.Second
)

// replacer sets members aside, deletes them and puts them back, within the pool's share of maxConcurrentReplacements.
type replacer struct {
	*pool
	out      *output
	deadline deadline
}

// window is the pool's strategy in numbers. maxUnavailable is not spent on a revision that has yet to boot, unless it needs the room.
func (r replacer) window(booted bool) window {
	w := window{replicas: r.replicas, share: r.Share.Size}
	w.surge, w.unavailable = r.Entry.Strategy.Window(r.replicas)
	switch {
	case r.state == record.Rolling && r.urgent():
		w.surge, w.unavailable = 0, r.replicas
	case !booted && w.surge > 0 && !r.troubledBy(diagnosis.Quota, diagnosis.NoReplacement):
		w.unavailable = 0
	}
	return w
}

// replace slides the window over the old members.
func (r replacer) replace(old func(Member) bool, w window) {
	if r.paused() {
		r.holdWave()
		return
	}
	feeds, progress := r.feedsClaims(), r.record.Progress
	w.recreated = r.recreates(old)
	slid := w.slide(r.claimable, func(m Member) bool { return old(m) && !feeds(m) && !queued(m) }, r.availableNew(old))
	slid.Delete = append(slid.Delete, r.nextInQueue(old, w, len(slid.SetAside)+len(slid.Delete))...)
	r.deadline.noteIfStuck()
	if progress.Stuck && r.Share.Contended && slid.inFlight > r.Share.Size {
		// It gives way to the pools that are getting somewhere.
		r.putBack()
		r.ask(0, slid.want)
		r.waitForShare()
		return
	}
	r.slide(slid)
	r.ask(slid.inFlight, slid.want)
	if slid.inFlight == 0 && slid.want > 0 && r.Share.Size == 0 {
		r.waitForShare()
		return
	}
	r.deadline.run()
	patience := min(refillPatience, r.Entry.Strategy.Deadline()/2)
	if r.unfilled() > 0 && r.trouble() == nil && r.reached(progress.At.Add(patience)) {
		progress.Cause = &record.Cause{
			Reason: diagnosis.NoReplacement,
			Message: "agent-sandbox has built no replacement for the pool's empty slots: " +
				"check that its controller runs and what its replenish delay is, or set strategy.maxUnavailable to replace by deleting",
		}
	}
}

// recreates reports whether the pool's own updateStrategy takes every old member for stale.
func (r replacer) recreates(old func(Member) bool) bool {
	live := r.liveRevision()
	return r.Pool != nil && r.Pool.UpdateStrategy == agentsandbox.Recreate && live != nil &&
		r.count(func(m Member) bool { return old(m) && m.Fingerprint == live.Fingerprint }) == 0
}

// queued tells a member that waits behind a scheduling gate. Deleting it would cost the pool its place in the queue.
func queued(m Member) bool { return m.Gated && !m.Ready && !m.SetAside() }

// nextInQueue returns the queued old members to replace: so many that the new ones which wait are no more than the window.
func (r replacer) nextInQueue(old func(Member) bool, w window, starting int) []Member {
	waiting := slices.DeleteFunc(slices.Clone(r.claimable), func(m Member) bool { return !old(m) || !queued(m) })
	// The newest are the furthest back.
	slices.SortFunc(waiting, func(a, b Member) int { return cmp.Or(cmp.Compare(b.Created, a.Created), cmp.Compare(a.Name, b.Name)) })
	emptySlots := max(0, r.replicas-r.count(func(m Member) bool { return !m.SetAside() }))
	booting := r.count(func(m Member) bool { return !old(m) && !m.Ready })
	room := max(w.surge, w.unavailable, 1) - starting - emptySlots - booting
	return waiting[:max(0, min(len(waiting), room))]
}

// slide orders a move of the window. The next replacement starts as soon as there is room for it, not after the last deletion.
func (r replacer) slide(s slid) {
	r.out.move(PutBack, s.PutBack...)
	aside, freed := s.SetAside, slices.DeleteFunc(slices.Clone(s.Delete), func(m Member) bool { return !m.SetAside() })
	// A window that has shrunk has no room until its excess is gone.
	excess := len(freed) - len(aside)
	for _, member := range s.Delete {
		switch {
		case !member.SetAside():
			r.out.move(Delete, member)
		case excess > 0:
			r.out.move(Delete, member)
			excess--
		case r.canStayFor(member, aside[0]):
			r.out.move(Delete, aside[0])
			aside = aside[1:]
		default:
			r.out.move(Delete, member)
			r.out.move(SetAside, aside[0])
			aside = aside[1:]
		}
	}
	r.out.move(SetAside, aside...)
}

// canStayFor reports whether a member that is set aside may stay so, while the next is deleted straight from its slot.
// That leaves the same pool with one write less. A renewal must take the oldest first, and a terminating member holds its slot.
func (r replacer) canStayFor(aside, next Member) bool {
	return aside.Ready && aside.Fingerprint == next.Fingerprint && !next.HasFinalizer && r.state != record.Renewing
}

// putBack returns every member that was set aside to its slot.
func (r replacer) putBack() {
	for _, member := range r.claimable {
		if member.SetAside() {
			r.out.move(PutBack, member)
		}
	}
}

// holdWave leaves the members of a pool that is paused or has halted as they are, until another pool needs its share.
func (r replacer) holdWave() {
	r.deadline.stop()
	aside := r.count(Member.SetAside)
	surge, _ := r.Entry.Strategy.Window(r.replicas)
	if aside > surge || (r.Share.Contended && aside > r.Share.Size) {
		r.putBack()
		return
	}
	r.keepWave(fleet.PriorityHalted)
}

func (r replacer) keepWave(priority fleet.Priority) {
	aside := r.count(Member.SetAside)
	r.out.request = fleet.Request{InFlight: aside, Want: aside, Priority: priority}
}

func (r replacer) waitForShare() {
	r.deadline.stop()
	if r.Share.Contended {
		r.out.stalled = true
		r.out.add("waiting for its share of maxConcurrentReplacements")
	}
}

// ask makes the pool's request for a share.
func (r replacer) ask(inFlight, want int) {
	priority := fleet.PriorityRollout
	switch {
	case r.record.Progress.Stuck:
		priority = fleet.PriorityStuck
	case r.state == record.Renewing || r.restarting():
		priority = fleet.PriorityRenewal
	case r.state == record.CheckingRollback || r.state == record.RollingBack || r.urgent():
		priority = fleet.PriorityUrgent
	}
	r.out.request = fleet.Request{InFlight: inFlight, Want: want, Priority: priority, ProgressAt: r.record.Progress.At.Time}
}

// feedsClaims tells the unready members that a roll lets finish booting.
//
// Take a pool of 15 with a 5 s boot and two claims a second: 10 members are always
// booting, and 5 are Ready. Deleting those 10 for being stale would leave 5 s in
// which none gets Ready, and half the claims of that time would start cold.
func (r replacer) feedsClaims() func(Member) bool {
	var newest *snapshot.Sandbox
	for _, sandbox := range r.Claimed {
		if sandbox.Ready && (newest == nil || sandbox.Created > newest.Created) {
			newest = sandbox
		}
	}
	good := r.record.Good()
	if newest == nil || good == nil || r.urgent() {
		return func(Member) bool { return false }
	}
	// Both times are cut to the second.
	boot := time.Duration(newest.ReadySince-newest.Created+1) * time.Second
	limit := min(2*boot, r.Entry.Strategy.Deadline()/4)
	return func(m Member) bool {
		return !m.Ready && !m.Troubled && !m.SetAside() && m.Fingerprint == good.Fingerprint && !r.olderThan(m.Sandbox, limit)
	}
}

// lend frees quota for a preflight's sandbox, which may be nil, within maxUnavailable.
// A plain deletion would not do: the pool's own replacement would take the room first.
func (r replacer) lend(sandbox *snapshot.Sandbox) {
	lent := 0
	for _, member := range r.Members {
		if member.Lent {
			lent++
		}
		if member.Lent && !member.Deleting {
			r.out.move(DeleteLent, member)
		}
	}
	needsRoom := sandbox != nil && !sandbox.Ready && r.troubledBy(diagnosis.Quota)
	if !needsRoom || !r.replaces() || !r.olderThan(sandbox, time.Duration(lent)*lendInterval) {
		return
	}
	_, unavailable := r.Entry.Strategy.Window(r.replicas)
	ready := r.count(func(m Member) bool { return m.Ready && !m.SetAside() })
	if len(r.claimable) > r.replicas || ready <= r.replicas-unavailable {
		return
	}
	if i := slices.IndexFunc(r.claimable, func(m Member) bool { return r.old(m) && !m.SetAside() }); i >= 0 {
		r.out.move(Lend, r.claimable[i])
	}
}

// releaseLent lets the pool refill the slots of the members that were lent.
func (r replacer) releaseLent() {
	for _, member := range r.Members {
		switch {
		case member.Lent && member.Deleting:
			r.out.move(Release, member)
		case member.Lent:
			r.out.move(Delete, member)
		}
	}
}

// restoreAll takes our marks off the members.
func (r replacer) restoreAll() {
	r.putBack()
	r.releaseLent()
}

// withdrawCanaries first deletes the canary members that no claim has taken, in any state but Canary.
// They fill no slot, so none is put back.
func (r replacer) withdrawCanaries() {
	if r.state != record.Canary {
		later := r.out.moves
		r.out.moves = nil
		r.out.move(Delete, r.canaries...)
		r.out.moves = append(r.out.moves, later...)
	}
}

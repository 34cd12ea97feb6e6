package rollout

import (
	"cmp"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// switcher has two sets change places, once the pool's template is the revision that one of them holds.
//
// That rests on what is observed and on no state. So a switch goes on after a crash, a pause or an abort,
// and ends on the side of the template.
//
// agent-sandbox would refill every slot that a move empties, and those Pods would hold up the claims. So the side pools
// are held, and a Sandbox that is being deleted fills one more of the pool's slots: there is room to swap one member at a time.
type switcher struct {
	*pool
	out *output
}

// run reports whether a switch is under way. Its moves take the place of the state's.
func (s switcher) run() bool {
	live := s.liveRevision()
	if s.out.lettingGo || !s.builds(live) || !isAsWritten(s.live) {
		return false
	}
	side := s.sideOf(live)
	if side.replicas() == 0 {
		return false
	}
	moves := s.moves(side.ready())
	if len(moves) == 0 {
		return false
	}
	if !side.held() {
		moves = slices.Insert(moves, 0, Action(HoldSlot{s.live}))
	}
	s.out.moves, s.out.request = moves, fleet.Request{}
	s.out.add("switching to %s", live.Name)
	return true
}

// moves never takes the Ready members below the floor, and never has more in the slots than there are slots.
//
//	replicas: 2              in the slots    set aside
//	before                   old old
//	one joins                old old         new
//	one leaves, one joins    new old         new
//	one leaves               new             new
//	the first is put back    new new
func (s switcher) moves(incoming []*snapshot.Sandbox) (moves []Action) {
	isOld := staleFor(s.liveRevision())
	var old, aside []Member
	for _, member := range s.claimable {
		if isOld(member) {
			old = append(old, member)
		} else if member.SetAside() {
			aside = append(aside, member)
		}
	}
	// Those that serve nobody leave first. Claims take the oldest, so the newest race the least.
	slices.SortFunc(old, func(a, b Member) int {
		unreadyFirst := cmp.Compare(min(a.ReadySince, 1), min(b.ReadySince, 1))
		return cmp.Or(unreadyFirst, cmp.Compare(b.Created, a.Created), cmp.Compare(a.Name, b.Name))
	})
	ready, inSlots := s.count(func(m Member) bool { return m.Ready }), s.count(func(m Member) bool { return !m.SetAside() })
	missing := s.replicas - s.count(func(m Member) bool { return m.Ready && !isOld(m) })
	incoming = incoming[:max(0, min(missing, len(incoming)))]

	for len(old)+len(incoming) > 0 {
		hasRoom, mayLeave := inSlots < s.replicas, len(old) > 0 && (!old[0].Ready || ready > s.floor())
		switch {
		case len(incoming) > 0 && (hasRoom || !mayLeave):
			moves = append(moves, TransferMember{Sandbox: incoming[0], To: s.Key.Name, Template: s.live.Name, Aside: !hasRoom})
			incoming, ready = incoming[1:], ready+1
			if hasRoom {
				inSlots++
			}
		case mayLeave:
			moves = append(moves, s.leave(old[0]))
			if old[0].Ready {
				ready--
			}
			if !old[0].SetAside() {
				inSlots--
			}
			old = old[1:]
		default:
			// Claims have taken some of the new set. The last old members are rolled.
			old = nil
		}
	}
	if len(moves) == 0 {
		for _, member := range aside {
			moves = append(moves, MoveMember{PutBack, member.Sandbox})
		}
	}
	return moves
}

func (s switcher) floor() int {
	if s.Entry == nil {
		return s.replicas
	}
	_, unavailable := s.Entry.Strategy.Window(s.replicas)
	return s.replicas - unavailable
}

// leave moves an old member to the previous set, or deletes it.
func (s switcher) leave(member Member) Action {
	kept := s.previous()
	if kept == nil || kept.Fingerprint != member.Fingerprint || s.sideOf(kept).Pool == nil {
		return MoveMember{Delete, member.Sandbox}
	}
	return TransferMember{Sandbox: member.Sandbox, To: s.sideName(kept), Template: s.sideName(kept)}
}

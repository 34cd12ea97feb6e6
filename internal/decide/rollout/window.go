package rollout

import (
	"cmp"
	"slices"
)

// window is a strategy in numbers.
type window struct {
	replicas, surge, unavailable int
	// share is the pool's share of maxConcurrentReplacements.
	share int
	// recreated is true where agent-sandbox itself deletes the old members in the slots, and gives no claim one that is set aside.
	recreated bool
}

// slid is one move of the window.
type slid struct {
	PutBack, Delete, SetAside []Member
	// inFlight counts the replacements under way after the moves, and want how many the strategy would allow.
	inFlight, want int
}

// slide decides which old members to delete and which to set aside.
//
// Take 12 replicas, a surge of 3 and a floor of 12. Three members are set aside,
// and agent-sandbox builds three replacements. When the first is Ready there are 13
// available, so one of the three is deleted; that leaves two set aside, and a
// fourth joins them at once, without waiting for the other two.
//
// agent-sandbox trims a pool that has too many in its slots, the Ready ones last. So
// no more than `replicas` of those count as available, and none is touched until it has.
func (w window) slide(members []Member, old, availableNew func(Member) bool) slid {
	var s slid
	var oldAside, oldInSlot []Member
	var inSlot, availableInSlot, ready int
	for _, member := range members {
		switch isOld := old(member); {
		case isOld && !member.Ready:
			s.Delete = append(s.Delete, member)
			if !member.SetAside() {
				inSlot++
			}
			continue
		case isOld && member.SetAside():
			oldAside = append(oldAside, member)
		case isOld:
			oldInSlot = append(oldInSlot, member)
			inSlot++
			availableInSlot++
		default:
			if member.SetAside() {
				s.PutBack = append(s.PutBack, member)
			}
			inSlot++
			if availableNew(member) {
				availableInSlot++
			}
		}
		if member.Ready {
			ready++
		}
	}
	// Two operators that overlap for a moment pick the same members.
	oldestFirst := func(a, b Member) int { return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.Name, b.Name)) }
	slices.SortFunc(oldAside, oldestFirst)
	slices.SortFunc(oldInSlot, oldestFirst)

	spare := max(0, min(availableInSlot, w.replicas)+len(oldAside)-(w.replicas-w.unavailable))
	if w.recreated && len(oldInSlot) == 0 {
		// They would wait for a full pool, which steady claims never allow.
		spare = len(oldAside)
	}
	take := func(from *[]Member, n int) []Member {
		n = max(0, min(n, len(*from)))
		taken := (*from)[:n]
		*from = (*from)[n:]
		return taken
	}
	gone := take(&oldAside, spare)
	s.Delete = append(s.Delete, gone...)
	spare -= len(gone)
	s.inFlight = len(oldAside) + min(w.unavailable, max(0, w.replicas-(ready-len(gone))))
	s.want = max(s.inFlight, min(w.surge+w.unavailable, s.inFlight+len(oldInSlot)))

	if inSlot <= w.replicas {
		gone = take(&oldInSlot, min(spare, w.share-s.inFlight))
		s.Delete = append(s.Delete, gone...)
		s.inFlight += len(gone)
		s.SetAside = take(&oldInSlot, min(w.surge-len(oldAside), w.share-s.inFlight))
		s.inFlight += len(s.SetAside)
	}
	return s
}

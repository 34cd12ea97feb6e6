package fleet

import (
	"cmp"
	"slices"
	"time"
)

// Priority orders the pools that want a share of maxConcurrentReplacements.
type Priority int

// The priorities. Each gets only what the ones before it leave.
const (
	PriorityUrgent Priority = iota
	PriorityRollout
	PriorityRenewal
	PriorityStuck
	PriorityHalted
)

// Request is what a pool asks of maxConcurrentReplacements.
type Request struct {
	// InFlight counts its replacements that are under way, and Want how many its strategy would run.
	InFlight, Want int
	Priority       Priority
	// ProgressAt is when the pool last made progress.
	ProgressAt time.Time
}

// Share is how many replacements a pool may have in flight.
type Share struct {
	Size int
	// Contended is true when the pool gets less than it wants because of others.
	Contended bool
}

// reservation is a request, with what the pool may have started already.
type reservation struct {
	Request
	Reserved int
}

// divide shares a cap among pools. It returns each one's share, and what must be reserved for it.
//
// Take a cap of 10 and pools that want 2, 8 and 8: the fair shares are 2, 4 and 4.
// If the last has 8 reserved from when it was alone, it may keep what is in flight
// but starts nothing above 4, and the others get its room as it gives that up.
// With more pools than the cap, the one that has waited longest goes first.
func divide(limit int, pools []reservation) (shares []Share, reserved []int) {
	order := make([]int, len(pools))
	free := limit
	for i, pool := range pools {
		order[i] = i
		free -= pool.Reserved
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := pools[i], pools[j]
		// Stuck pools do not take turns: each needs its whole deadline to fail.
		holdersFirst := 0
		if a.Priority >= PriorityStuck {
			holdersFirst = cmp.Compare(min(b.InFlight, 1), min(a.InFlight, 1))
		}
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), holdersFirst, a.ProgressAt.Compare(b.ProgressAt))
	})

	fair := fairShares(limit, pools, order)

	shares, reserved = make([]Share, len(pools)), make([]int, len(pools))
	for _, i := range order {
		raise := max(0, min(fair[i]-pools[i].Reserved, free))
		free -= raise
		reserved[i] = pools[i].Reserved + raise
		// More than the cap is reserved once it is lowered, or when a pool counts members that it did not start.
		size := max(0, min(fair[i], reserved[i]+min(0, free)))
		shares[i] = Share{Size: size, Contended: size < pools[i].Want}
	}
	return shares, reserved
}

// fairShares deals the cap out in rounds. Each goes to the pools of the first priority that still wants more.
func fairShares(left int, pools []reservation, order []int) []int {
	fair := make([]int, len(pools))
	for wanting := slices.Clone(order); left > 0 && len(wanting) > 0; {
		priority := pools[wanting[0]].Priority
		round := wanting
		if end := slices.IndexFunc(wanting, func(i int) bool { return pools[i].Priority != priority }); end >= 0 {
			round = wanting[:end]
		}
		portion := max(1, left/len(round))
		if priority >= PriorityStuck {
			portion = left
		}
		for _, i := range round {
			given := min(portion, pools[i].Want-fair[i], left)
			fair[i] += given
			left -= given
		}
		wanting = slices.DeleteFunc(wanting, func(i int) bool { return fair[i] == pools[i].Want })
	}
	return fair
}

package plan

import (
	"cmp"
	"slices"
	"time"
)

// Rank orders the pools that want a share of maxConcurrentReplacements.
type Rank int

// The ranks. Each gets only what the ones before it leave.
const (
	RankUrgent Rank = iota
	RankRollout
	RankRenewal
	RankStuck
	RankParked
)

// Demand is a pool's claim on maxConcurrentReplacements.
type Demand struct {
	// Held counts the replacements in flight, and Want how many the pool's strategy would run.
	Held, Want int
	Rank       Rank
}

// Allowance is a pool's share.
type Allowance struct {
	Size int
	// Contended is true when the pool gets less than it wants because of others.
	Contended bool
}

// Bid is a demand, with what the ledger has on record for the pool.
type Bid struct {
	Demand
	Reserved int
	// Served is when the pool last made progress.
	Served time.Time
}

// Share divides a cap among pools. It returns each one's allowance, and what the ledger must reserve for it.
//
// Take a cap of 10 and pools that want 2, 8 and 8: the fair shares are 2, 4 and 4.
// If the last has 8 reserved from when it was alone, it may keep what is in flight
// but starts nothing above 4, and the others get its room as it gives that up.
// With more pools than the cap, the one that was served longest ago goes first.
func Share(limit int, bids []Bid) (allowances []Allowance, reserved []int) {
	order := make([]int, len(bids))
	free := limit
	for i, bid := range bids {
		order[i] = i
		free -= bid.Reserved
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := bids[i], bids[j]
		// Stuck pools do not take turns: each needs its whole deadline to fail.
		holdersFirst := 0
		if a.Rank >= RankStuck {
			holdersFirst = cmp.Compare(min(b.Held, 1), min(a.Held, 1))
		}
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), holdersFirst, a.Served.Compare(b.Served))
	})

	fair := make([]int, len(bids))
	left := limit
	for start := 0; start < len(order); {
		end := start
		for end < len(order) && bids[order[end]].Rank == bids[order[start]].Rank {
			end++
		}
		for hungry := slices.Clone(order[start:end]); left > 0 && len(hungry) > 0; {
			portion := max(1, left/len(hungry))
			if bids[hungry[0]].Rank >= RankStuck {
				portion = left
			}
			for _, i := range hungry {
				given := min(portion, bids[i].Want-fair[i], left)
				fair[i] += given
				left -= given
			}
			hungry = slices.DeleteFunc(hungry, func(i int) bool { return fair[i] == bids[i].Want })
		}
		start = end
	}

	allowances, reserved = make([]Allowance, len(bids)), make([]int, len(bids))
	for _, i := range order {
		raise := max(0, min(fair[i]-bids[i].Reserved, free))
		free -= raise
		reserved[i] = bids[i].Reserved + raise
		size := min(fair[i], reserved[i])
		allowances[i] = Allowance{Size: size, Contended: size < bids[i].Want}
	}
	return allowances, reserved
}

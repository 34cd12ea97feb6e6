package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestShare(t *testing.T) {
	wants := func(n int, rank Rank) Bid { return Bid{Demand: Demand{Want: n, Rank: rank}} }
	for name, c := range map[string]struct {
		limit int
		bids  []Bid
		want  []int
	}{
		"enough for all":                  {10, []Bid{wants(2, RankRollout), wants(3, RankRenewal)}, []int{2, 3}},
		"a small pool's rest goes around": {10, []Bid{wants(2, RankRollout), wants(8, RankRollout), wants(8, RankRollout)}, []int{2, 4, 4}},
		"an urgent pool goes first":       {4, []Bid{wants(4, RankRollout), wants(3, RankUrgent)}, []int{1, 3}},
		"a stuck pool gets what is left":  {4, []Bid{wants(4, RankStuck), wants(3, RankRollout)}, []int{1, 3}},
		"what is reserved is not given twice": {
			10, []Bid{wants(8, RankRollout), {Demand: Demand{8, 8, RankRollout}, Reserved: 8}}, []int{2, 5},
		},
		"the pool that has waited longest goes first": {
			1, []Bid{{Demand: Demand{0, 1, RankRollout}, Served: epoch.Add(time.Second)}, {Demand: Demand{0, 1, RankRollout}, Served: epoch}}, []int{0, 1},
		},
	} {
		allowances, _ := Share(c.limit, c.bids)
		for i, allowance := range allowances {
			assert.Equal(t, Allowance{c.want[i], c.want[i] < c.bids[i].Want}, allowance, "%s: pool %d", name, i)
		}
	}
}

func TestShareNeverReservesMoreThanTheCapAndWastesNoneOfIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 50).Draw(t, "limit")
		bids, free, wanted := make([]Bid, rapid.IntRange(0, 30).Draw(t, "pools")), limit, 0
		for i := range bids {
			held := rapid.IntRange(0, min(free, 3)).Draw(t, "held")
			bids[i] = Bid{Demand: Demand{held, held + rapid.IntRange(0, 9).Draw(t, "more"), Rank(rapid.IntRange(0, 4).Draw(t, "rank"))}, Reserved: held}
			free, wanted = free-held, wanted+bids[i].Want
		}
		allowances, reserved := Share(limit, bids)
		total := 0
		for i, bid := range bids {
			total += reserved[i]
			require.GreaterOrEqual(t, reserved[i], max(bid.Reserved, allowances[i].Size))
		}
		require.Equal(t, min(limit, wanted), total)
	})
}

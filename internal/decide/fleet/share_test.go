package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestShare(t *testing.T) {
	wants := func(n int, priority Priority) reservation {
		return reservation{Request: Request{Want: n, Priority: priority}}
	}
	for name, c := range map[string]struct {
		limit int
		pools []reservation
		want  []int
	}{
		"enough for all":                  {10, []reservation{wants(2, PriorityRollout), wants(3, PriorityRenewal)}, []int{2, 3}},
		"a small pool's rest goes around": {10, []reservation{wants(2, PriorityRollout), wants(8, PriorityRollout), wants(8, PriorityRollout)}, []int{2, 4, 4}},
		"an urgent pool goes first":       {4, []reservation{wants(4, PriorityRollout), wants(3, PriorityUrgent)}, []int{1, 3}},
		"a stuck pool gets what is left":  {4, []reservation{wants(4, PriorityStuck), wants(3, PriorityRollout)}, []int{1, 3}},
		"what is reserved is not given twice": {
			10, []reservation{wants(8, PriorityRollout), {Request: Request{8, 8, PriorityRollout, epoch}, Reserved: 8}}, []int{2, 5},
		},
		"what is reserved beyond the cap is nobody's share": {
			1, []reservation{{Request{1, 1, PriorityRollout, epoch}, 1}, {Request{1, 1, PriorityRollout, epoch}, 1}}, []int{0, 0},
		},
		"a pool that is over a lowered cap keeps the cap": {3, []reservation{{Request{8, 8, PriorityRollout, epoch}, 8}}, []int{3}},
		"the pool that has waited longest goes first": {
			1, []reservation{{Request: Request{0, 1, PriorityRollout, epoch.Add(time.Second)}}, {Request: Request{0, 1, PriorityRollout, epoch}}}, []int{0, 1},
		},
	} {
		shares, _ := divide(c.limit, c.pools)
		for i, share := range shares {
			assert.Equal(t, Share{c.want[i], c.want[i] < c.pools[i].Want}, share, "%s: pool %d", name, i)
		}
	}
}

func TestShareNeverReservesMoreThanTheCapAndWastesNoneOfIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 50).Draw(t, "limit")
		pools, free, wanted := make([]reservation, rapid.IntRange(0, 30).Draw(t, "pools")), limit, 0
		for i := range pools {
			held := rapid.IntRange(0, min(free, 3)).Draw(t, "held")
			pools[i] = reservation{Request: Request{held, held + rapid.IntRange(0, 9).Draw(t, "more"), Priority(rapid.IntRange(0, 4).Draw(t, "priority")), epoch}, Reserved: held}
			free, wanted = free-held, wanted+pools[i].Want
		}
		shares, reserved := divide(limit, pools)
		total := 0
		for i, pool := range pools {
			total += reserved[i]
			require.GreaterOrEqual(t, reserved[i], max(pool.Reserved, shares[i].Size))
		}
		require.Equal(t, min(limit, wanted), total)
	})
}

package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestPoolsAreGroupedByTheirTemplatesWithinANamespace(t *testing.T) {
	var groups Groups
	in := func(name string) Key { return Key{Namespace: "ns", Name: name} }
	for pool, templates := range map[Key][]string{in("a"): {"x"}, in("b"): {"x", "y"}, in("c"): {"y"}, in("d"): {"z"}, {Namespace: "other", Name: "a"}: {"x"}} {
		groups.Set(pool, templates)
	}
	assert.Equal(t, []Key{in("a"), in("b"), in("c")}, groups.Of(in("c")))
	assert.Equal(t, []string{"x", "y"}, groups.Set(in("b"), []string{"y"}))
	assert.Equal(t, [][]Key{{in("a")}, {in("b"), in("c")}}, [][]Key{groups.Of(in("a")), groups.Of(in("c"))})
}

// Each pool reads its share, asks, starts what that share allowed, and settles, with the others in between.
func TestPoolsThatWorkSideBySideNeverExceedTheBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 6).Draw(t, "limit")
		budget := NewBudget(nil)
		budget.SetLimit(limit)
		inFlight, asked := map[Key]int{}, map[Key]*Request{}
		for range 60 {
			pool := Key{Name: rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "pool")}
			if request := asked[pool]; request != nil {
				inFlight[pool], asked[pool] = request.InFlight, nil
				budget.Settle(pool, *request)
			} else {
				left, want := rapid.IntRange(0, inFlight[pool]).Draw(t, "left"), rapid.IntRange(0, 5).Draw(t, "want")
				asked[pool] = &Request{InFlight: max(left, min(want, budget.Share(pool).Size)), Want: max(left, want), Priority: Priority(rapid.IntRange(0, 4).Draw(t, "priority"))}
				budget.Ask(pool, *asked[pool])
			}
			total := 0
			for _, n := range inFlight {
				total += n
			}
			require.LessOrEqual(t, total, limit)
		}
	})
}

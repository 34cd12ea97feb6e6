package rollout

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARollCostsABusyPoolNoColdStart(t *testing.T) {
	w := newWorld(t, false, 14, "")
	for second := range 60 {
		if second == 20 {
			w.edit("second")
		}
		w.now = w.now.Add(time.Second)
		for _, b := range slices.Concat(w.members, w.claimed) {
			if w.now.Unix()-b.Created >= 5 {
				w.boot(b)
			}
		}
		for range 2 {
			i := slices.IndexFunc(w.members, func(b *box) bool { return b.Ready })
			require.GreaterOrEqual(t, i, 0, "a claim at second %d starts cold", second)
			w.claim(i)
		}
		w.run()
		w.refill()
	}
	assert.Equal(t, "second", w.lock.Revision)
}

func TestAStaleMemberThatTakesTooLongToBootGoesAfterAll(t *testing.T) {
	w := newWorld(t, false, 2, "")
	w.claim(0)
	w.refill()
	slow := w.members[1]
	w.edit("second")
	w.run()
	assert.Contains(t, w.members, slow)
	w.idle(4 * time.Second)
	assert.NotContains(t, w.members, slow)
}

func TestTheFirstWaveIsSpreadOnlyWhereThereAreClaims(t *testing.T) {
	for claims, want := range [][]int{{10, 10, 10, 10, 10, 10}, {2, 4, 6, 8, 10, 10}} {
		w := newWorld(t, false, 40, "")
		for range claims {
			w.claim(0)
		}
		w.settle(1)
		w.edit("second")
		var aside []int
		for range want {
			w.idle(time.Second)
			aside = append(aside, w.setAside())
		}
		assert.Equal(t, want, aside, "with %d claims", claims)
	}
}

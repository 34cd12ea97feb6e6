package fleet

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

func TestAnOfferByNameCountsTheLastOfAllOrTheFirstOfAny(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	passed := map[string]time.Time{"early": at(10), "late": at(20)}
	for _, c := range []struct {
		require, pools string
		want           time.Time
	}{{"All", "early late", at(21)}, {"Any", "late early", at(11)}, {"All", "early behind", time.Time{}}, {"Any", "behind late", at(21)}} {
		after := (&settings.After{Require: c.require, Pools: strings.Fields(c.pools)}).For(Key{Namespace: "ns", Name: "prod"})
		assert.Equal(t, c.want, OfferByName(after, func(pool Key) time.Time { return passed[pool.Name] }).PassedAt, c)
	}
}

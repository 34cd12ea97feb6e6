package fleet

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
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

func TestASelectorThatPicksThePreviousStageDoesNotMakeItWaitForItself(t *testing.T) {
	after := &settings.After{Pools: []string{"staging/pool"}, Approval: true}
	assert.Nil(t, after.For(Key{Namespace: "staging", Name: "pool"}))
	assert.Equal(t, []Key{{Namespace: "staging", Name: "pool"}}, after.For(Key{Namespace: "prod", Name: "pool"}).Previous)
}

func TestACanaryNeedsAGuardAndOnReplenish(t *testing.T) {
	entry, source := &settings.Pool{Canary: []settings.CanaryStage{{Weight: 10}}}, &snapshot.Template{}
	assert.Contains(t, Guard(entry, &snapshot.Pool{Template: "live"}, nil).Invalid, "canary: the template of a watched pool is live at once")
	assert.Contains(t, Guard(entry, &snapshot.Pool{Template: "live", Source: "theirs", UpdateStrategy: agentsandbox.Recreate}, source).Invalid, "set OnReplenish")
	assert.Empty(t, Guard(entry, &snapshot.Pool{Template: "live", Source: "theirs"}, source).Invalid)
}

package controller

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

var at = key{Namespace: "ns", Name: "pool"}

func poolRow(uid string, version uint64) *snapshot.Pool {
	return &snapshot.Pool{Meta: snapshot.Meta{Namespace: at.Namespace, Name: at.Name, UID: uid, Version: version}}
}

func stoppedController() *Controller {
	c := &Controller{closing: newQueue(0, 0), work: newQueue(0, 0), informed: true}
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.stop()
	return c
}

func TestAWatchThatLagsNeverTakesACacheBack(t *testing.T) {
	cache := newRows(stoppedController(), agentsandbox.Pool, snapshot.PoolOf, func(key, *snapshot.Pool, *snapshot.Pool) {})
	watch := func(rows ...*snapshot.Pool) *snapshot.Pool {
		cache.replace(rows)
		return cache.get(at)
	}
	cache.put(poolRow("a", 5))
	assert.Equal(t, poolRow("a", 5), watch(), "we have created it")
	assert.Equal(t, poolRow("a", 5), watch(poolRow("a", 4)), "we have written it")
	assert.Equal(t, poolRow("a", 6), watch(poolRow("a", 6)))

	cache.remove(poolRow("a", 5))
	assert.NotNil(t, cache.get(at), "a read that found nothing is older than the row")
	cache.remove(cache.get(at))
	assert.Nil(t, watch(poolRow("a", 6)), "we have deleted it")
	cache.put(poolRow("b", 9))
	assert.Equal(t, poolRow("b", 9), watch(), "it is the one before that is gone")
	watch(poolRow("b", 9))
	assert.Nil(t, watch())
	assert.Empty(t, cache.gone)
}

func TestAScopeKeepsOtherNamespacesOut(t *testing.T) {
	c := stoppedController()
	c.Scope = fleet.Scope{"other"}
	cache := newRows(c, agentsandbox.Pool, snapshot.PoolOf, func(key, *snapshot.Pool, *snapshot.Pool) {})
	cache.replace([]*snapshot.Pool{poolRow("a", 1)})
	assert.Nil(t, cache.get(at))
}

func TestItemsThatHangDoNotUseUpTheWorkersAndKnownPoolsGoFirst(t *testing.T) {
	q := newQueue(0, 0)
	for _, it := range []item{{key: key{Name: "absent"}, priority: absent}, {key: key{Name: "new"}, priority: firstSeen}, {key: key{Name: "known"}}} {
		q.Add(it)
	}
	started := make(chan string, 3)
	go q.serve(t.Context(), 1, 50*time.Millisecond, func(it item) error {
		started <- it.key.Name
		<-t.Context().Done()
		return t.Context().Err()
	})
	assert.Equal(t, []string{"known", "new", "absent"}, []string{<-started, <-started, <-started})
}

func TestTheProbesFailWhenSomethingIsWedgedOrNoSettingsAreInForce(t *testing.T) {
	c := stoppedController()
	require.ErrorContains(t, c.Ready(), "reading the settings")
	c.settings = &settings.Settings{}
	require.NoError(t, c.Ready())

	c.config = Config{NoneInForce: true}
	assert.ErrorContains(t, c.Ready(), "no settings are in force")
	assert.NoError(t, c.Alive())
	c.wokenAt = time.Now().Add(-hookWedgedAfter - time.Second)
	assert.ErrorContains(t, c.Alive(), "the hook was asked to run")
	c.work.running.Store(item{key: at}, time.Now().Add(-wedgedAfter-time.Second))
	assert.ErrorContains(t, c.Alive(), "the work on ns/pool has not ended")
}

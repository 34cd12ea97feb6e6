package controller

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/cache"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

var at = key{Namespace: "ns", Name: "pool"}

func stoppedController() *Controller {
	c := &Controller{queues: newQueues()}
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.stop()
	c.cache = cache.New(c.ctx, cache.Options{})
	c.cache.WatchSandboxes(cache.Coverage{})
	return c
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

	c.config = catalog.Config{NoneInForce: true}
	assert.ErrorContains(t, c.Ready(), "no settings are in force")
	assert.NoError(t, c.Alive())
	c.wokenAt = time.Now().Add(-hookWedgedAfter - time.Second)
	assert.ErrorContains(t, c.Alive(), "the hook was asked to run")
	c.work.running.Store(item{key: at}, time.Now().Add(-wedgedAfter-time.Second))
	assert.ErrorContains(t, c.Alive(), "the work on ns/pool has not ended")
}

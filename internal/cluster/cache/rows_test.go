package cache

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

var at = key{Namespace: "ns", Name: "pool"}

func poolRow(uid string, version uint64) *snapshot.Pool {
	return &snapshot.Pool{Meta: snapshot.Meta{Namespace: at.Namespace, Name: at.Name, UID: uid, Version: version}}
}

// stopped returns caches that make no request.
func stopped(scope fleet.Scope) *Cluster {
	ctx, stop := context.WithCancel(context.Background())
	stop()
	c := New(ctx, Options{Scope: scope, Mutex: &sync.Mutex{}})
	c.Pools.OnChange = func(key, *snapshot.Pool, *snapshot.Pool) {}
	c.Templates.OnChange = func(key, *snapshot.Template, *snapshot.Template) {}
	c.Records.OnChange = func(key, *snapshot.Record, *snapshot.Record) {}
	return c
}

func TestAWatchThatLagsNeverTakesACacheBack(t *testing.T) {
	cache := stopped(nil).Pools
	watch := func(rows ...*snapshot.Pool) *snapshot.Pool {
		cache.Replace(rows)
		return cache.Get(at)
	}
	cache.Put(poolRow("a", 5))
	assert.Equal(t, poolRow("a", 5), watch(), "we have created it")
	assert.Equal(t, poolRow("a", 5), watch(poolRow("a", 4)), "we have written it")
	assert.Equal(t, poolRow("a", 6), watch(poolRow("a", 6)))

	cache.Remove(poolRow("a", 5))
	assert.NotNil(t, cache.Get(at), "a read that found nothing is older than the row")
	cache.Remove(cache.Get(at))
	assert.Nil(t, watch(poolRow("a", 6)), "we have deleted it")
	cache.Put(poolRow("b", 9))
	assert.Equal(t, poolRow("b", 9), watch(), "it is the one before that is gone")
	watch(poolRow("b", 9))
	assert.Nil(t, watch())
	assert.Empty(t, cache.gone)
}

func TestAScopeKeepsOtherNamespacesOut(t *testing.T) {
	cache := stopped(fleet.Scope{"other"}).Pools
	cache.Replace([]*snapshot.Pool{poolRow("a", 1)})
	assert.Nil(t, cache.Get(at))
}

func TestARecordThatNamesAnotherPoolMovesInTheIndex(t *testing.T) {
	c := stopped(nil)
	record := func(name, pool string, version uint64) *snapshot.Record {
		return &snapshot.Record{Meta: snapshot.Meta{Namespace: at.Namespace, Name: name, Version: version}, Pool: pool}
	}
	c.Records.Replace([]*snapshot.Record{record("b", "pool", 1), record("a", "pool", 2), record("c", "", 3)})
	assert.Equal(t, []*snapshot.Record{record("a", "pool", 2), record("b", "pool", 1)}, c.Records.Of(at))

	c.Records.Replace([]*snapshot.Record{record("a", "other", 4)})
	assert.Empty(t, c.Records.Of(at))
	assert.Equal(t, []key{{Namespace: at.Namespace, Name: "other"}}, c.Records.Values(byPool))
}

func TestAPreflightLastsUntilItsPoolAndItsTemplateAreBothGoing(t *testing.T) {
	c := stopped(nil)
	meta := snapshot.Meta{Namespace: at.Namespace, Name: "preflight", Version: 1}
	marks := snapshot.Ownership{Role: v1alpha1.RolePreflight, For: at.Name}
	c.Templates.Replace([]*snapshot.Template{{Meta: meta, Ownership: marks}})
	c.Pools.Replace([]*snapshot.Pool{{Meta: meta, Ownership: marks}})
	c.Templates.Replace(nil)
	assert.Equal(t, sets.New("preflight"), c.Preflights(at))
	assert.Contains(t, c.KnownPools(), at)

	deleting := &snapshot.Pool{Meta: meta, Ownership: marks}
	deleting.Version++
	deleting.Deleting = true
	c.Pools.Replace([]*snapshot.Pool{deleting})
	assert.Empty(t, c.Preflights(at))
	assert.NotContains(t, c.KnownPools(), at)
}

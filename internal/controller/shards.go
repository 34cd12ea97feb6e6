package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/cache"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/shard"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

const (
	// agreeInterval is the least time between two writes of what the operators agree on.
	agreeInterval = 200 * time.Millisecond
	// downInterval is how often the other operators' leases are read, if there are any.
	downInterval = 5 * time.Second
)

// sharding is this operator's side of fleet.Shards. Without shards, it is one read at the start.
type sharding struct {
	// served is nil until the first read. It needs no mutex.
	served atomic.Pointer[served]
	wake   chan struct{}
	run    string

	// The controller's mutex guards these.
	agreed fleet.Shards
	labels map[string]string
	down   sets.Set[string]
	// quota is our part of maxConcurrentReplacements, while there are other operators.
	quota int
}

type served struct {
	owners map[string]string
	// giving has the namespaces that are ours still, and are no longer written.
	giving sets.Set[string]
}

// serves reports whether this operator writes a namespace. A pool in any other has not left: it is not ours to judge.
func (c *Controller) serves(namespace string) bool {
	s := c.sharding.served.Load()
	return s != nil && s.owners[namespace] == c.Shard && !s.giving.Has(namespace) && c.Scope.Contains(namespace)
}

func (c *Controller) sharded() bool {
	return c.Shard != fleet.DefaultShard || len(c.sharding.agreed.Operators) > 0
}

// wakeSharding asks for another round of agree.
func (c *Controller) wakeSharding() {
	select {
	case c.sharding.wake <- struct{}{}:
	default:
	}
}

func (c *Controller) keepAgreeing() {
	for logged := ""; ; {
		if err := c.agree(); err != nil {
			c.wakeSharding()
			if !kube.Raced(err) && c.ctx.Err() == nil && err.Error() != logged {
				logged = err.Error()
				c.Log.Warn("will try again", "error", logged)
			}
		}
		select {
		case <-c.ctx.Done():
			return
		case <-c.sharding.wake:
			time.Sleep(agreeInterval)
		}
	}
}

func (c *Controller) watchLeases(ctx context.Context) {
	var agreed fleet.Shards
	c.locked(func() { agreed = c.sharding.agreed })
	if len(agreed.Operators) == 0 {
		return
	}
	down := shard.Down(ctx, c.Client, c.Namespace, c.Shard, agreed)
	c.locked(func() {
		if !down.Equal(c.sharding.down) {
			c.sharding.down = down
			c.wakeSharding()
		}
	})
}

// agree reads what is stored, stops what it must, stores its own part, and only then starts what it may.
func (c *Controller) agree() error {
	ctx, cancel := context.WithTimeout(c.ctx, 3*requestTimeout)
	defer cancel()
	stored, err := shard.Load(ctx, c.Client, c.Namespace)
	if err != nil {
		return err
	}
	var view fleet.View
	c.locked(func() { view = c.view() })
	if stored.RestsOnDown(view) {
		// The leases must have been read after the ConfigMap.
		view.Down = shard.Down(ctx, c.Client, c.Namespace, c.Shard, stored.Shards)
		c.locked(func() { c.sharding.down = view.Down })
	}
	giving := sets.New[string]()
	for _, namespace := range stored.Namespaces(view) {
		if stored.Gives(view, namespace) {
			giving.Insert(namespace)
		}
	}
	if c.sharding.served.Load() != nil {
		if err := c.serve(ctx, stored.Shards, giving); err != nil {
			return err
		}
	}

	var next fleet.Shards
	c.locked(func() {
		down := view.Down
		view = c.view()
		view.Down = down
		view.Released = map[string]int{}
		for namespace := range giving {
			view.Released[namespace] = c.reservedIn(namespace)
		}
		next = stored.Next(view)
		c.setQuota(min(stored.Quota(c.Shard, view.Limit), stored.Fair(view)))
	})
	if err := stored.Save(ctx, c.Client, next); err != nil {
		return err
	}
	if err := c.serve(ctx, next, nil); err != nil {
		return err
	}
	if view.Limit > 0 {
		c.locked(func() { c.setQuota(min(next.Quota(c.Shard, view.Limit), next.Fair(view))) })
	}
	return nil
}

// view is a copy, which stays true to this moment. The caller holds the mutex.
func (c *Controller) view() fleet.View {
	view := fleet.View{Self: c.Shard, Run: c.sharding.run, Labels: maps.Clone(c.sharding.labels), Down: c.sharding.down}
	if c.budget == nil {
		// Until the caches are filled, no label is known for certain, and nothing changes hands.
		view.Labels = c.sharding.agreed.Owners
		view.Loaded = sets.New[string]().Has
		return view
	}
	view.Loaded = c.cache.SyncedApart().Has
	view.Limit = c.settings.MaxConcurrentReplacements
	view.Request, view.Reserved = c.budget.Total(func(key) bool { return true })
	return view
}

// serve makes this operator write the namespaces that it owns and is not giving away. When it returns, it writes no other.
func (c *Controller) serve(ctx context.Context, agreed fleet.Shards, giving sets.Set[string]) error {
	var ended []key
	c.locked(func() {
		last := c.sharding.served.Swap(&served{agreed.Owners, giving})
		c.sharding.agreed = agreed
		c.watchSandboxes()
		if last == nil || !maps.Equal(last.owners, agreed.Owners) || !last.giving.Equal(giving) {
			c.everythingChanged()
			c.countArrivals(last)
		}
		for pool := range c.tracked {
			if !c.serves(pool.Namespace) {
				ended = append(ended, pool)
			}
		}
	})
	if len(ended) == 0 {
		return nil
	}
	// A pool's work that was queued before is turned away by recovering.
	err := wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
		for _, q := range []*queue{c.closing, c.work, c.claimedWork} {
			for it := range q.running.Range {
				if !c.serves(it.(item).key.Namespace) {
					return false, nil
				}
			}
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	for _, pool := range ended {
		c.steps.Stop(pool)
		c.locked(func() {
			c.stopBackgroundWork(pool)
			if agreed.Owners[pool.Namespace] != c.Shard {
				c.drop(pool)
			}
		})
	}
	return nil
}

// watchSandboxes keeps Sandboxes and claims only for the namespaces that this operator serves, or is about to. The default
// operator has one informer of each for all namespaces but those that have ever been a shard's. The caller holds the mutex.
func (c *Controller) watchSandboxes() {
	isDefault := c.Shard == fleet.DefaultShard
	apart := slices.DeleteFunc(c.sharding.agreed.Namespaces(fleet.View{Labels: c.sharding.labels}), func(namespace string) bool {
		return isDefault && c.sharding.agreed.Owners[namespace] == fleet.DefaultShard
	})
	c.cache.WatchSandboxes(cache.Coverage{Apart: apart, Wanted: c.needsInformers, Rest: isDefault, Late: c.budget != nil})
}

// needsInformers reports whether a namespace that is apart is ours, or is about to be.
func (c *Controller) needsInformers(namespace string) bool {
	switch {
	case !c.Scope.Contains(namespace):
		return false
	case c.sharding.agreed.Owners[namespace] != c.Shard:
		return c.loaded() && c.sharding.labels[namespace] == c.Shard
	}
	// A shard gives a deleted namespace to the default operator, which would keep it for ever.
	deleted := c.loaded() && c.namespace(namespace) == nil
	return !deleted
}

// noteShardLabel takes a namespace's row, which is nil once it is gone.
func (c *Controller) noteShardLabel(name string, namespace *snapshot.Namespace) {
	label := cmp.Or(namespace, &snapshot.Namespace{}).Labels[v1alpha1.ShardLabel]
	if label != c.sharding.labels[name] {
		c.wakeSharding()
	}
	c.sharding.labels[name] = label
	if label == "" {
		delete(c.sharding.labels, name)
	}
	if c.cache.IsApart(name) {
		// One that is made again needs its informers before any of its pools is decided about.
		c.watchSandboxes()
	}
}

// Unserved counts, by shard, the namespaces that bear its label and that it does not serve. Only the default operator says so.
func (c *Controller) Unserved() map[string]int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.Shard != fleet.DefaultShard {
		return nil
	}
	return c.sharding.agreed.Unserved(c.view())
}

package controller

import (
	"maps"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Input is what the hook sees.
type Input struct {
	Settings  *settings.Settings
	Templates []*snapshot.Template
	Pools     []*snapshot.Pool
	Policies  []*snapshot.Policy
	Locks     []*snapshot.Lock
	// Unavailable says why agent-sandbox's kinds cannot be watched, if they cannot.
	Unavailable string
}

// Sync takes a run of the hook, and queues the pools for which something has changed. It makes no request.
// It returns, for the gauge, whether each pool is locked: by our decision, or by what a Secret still says.
func (c *Controller) Sync(in Input) (locked map[fleet.Key]bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.wokenAt = time.Time{}
	c.cache.Policies.Replace(in.Policies)
	// The pools come before the templates: one that has been pointed elsewhere never served an edit of its template that comes with that.
	c.cache.Pools.Replace(in.Pools)
	c.cache.Templates.Replace(in.Templates)
	c.cache.Locks.Replace(in.Locks)
	c.tellGuardsOutOfScope(in.Pools)
	if in.Settings != c.settings || in.Unavailable != c.unavailable {
		c.settings = in.Settings
		c.catalog = catalog.New(in.Settings)
		c.unavailable = in.Unavailable
		c.configureBackgroundWork()
		c.setQuota(min(c.sharding.quota, c.settings.MaxConcurrentReplacements))
		c.wakeSharding()
		c.warnOfEntriesOutOfScope()
		c.everythingChanged()
	}

	locked = make(map[key]bool, len(c.tracked))
	for pool, t := range c.tracked {
		gauge := c.gaugeOf(pool, t)
		// The runtime applies a run's metrics when it has returned, so those of the last run are in place.
		t.gaugeRaised = gauge != nil && *gauge && t.gauge != nil && *t.gauge
		t.gauge = gauge
		if gauge != nil {
			locked[pool] = *gauge
		}
		if t.awaitsGauge {
			c.enqueue(pool)
		}
	}
	return locked
}

func (c *Controller) warnOfEntriesOutOfScope() {
	for pool, entry := range c.catalog.Named {
		if !c.Scope.Contains(pool.Namespace) {
			c.Log.Warn("the entry is ignored: add its namespace to --watch-namespaces", "entry", entry.Path, "pool", pool.String())
		}
	}
}

// SetConfig takes each version of the ModuleConfig, before the hook gets its settings.
func (c *Controller) SetConfig(config catalog.Config) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	last := c.config
	c.config = config.Indexed(maps.Keys(c.tracked))
	for pool, t := range c.tracked {
		if t.entry == nil || c.config.Differs(last, pool) || c.config.Ignored != last.Ignored {
			c.track(pool)
		}
	}
}

// mistakeAbout returns a reason to think that a pool has no entry by mistake, or nil.
func (c *Controller) mistakeAbout(pool key) *catalog.Mistake {
	if c.mistakes == nil {
		c.mistakes = c.catalog.Mistakes(func(name string) bool { return c.namespace(name) != nil })
	}
	return c.config.Mistake(pool, c.mistakes(pool), c.module == rollout.Running)
}

// Statuses returns each pool's status, with counts that may be newer than the PoolRollout's.
func (c *Controller) Statuses() map[fleet.Key]*v1alpha1.PoolRolloutStatus {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	statuses := make(map[key]*v1alpha1.PoolRolloutStatus, len(c.tracked))
	for pool, t := range c.tracked {
		if t.status != nil {
			statuses[pool] = t.status
		} else if object := c.cache.Rollouts.Get(pool); object != nil {
			statuses[pool] = &object.Status
		}
	}
	return statuses
}

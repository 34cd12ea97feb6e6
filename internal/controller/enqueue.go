package controller

import (
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// churnDelay gathers the Sandbox events of a pool that is not replacing members. They change only its counts.
const churnDelay = 250 * time.Millisecond

// cannotCreatePool is true of an entry that is not managed, is invalid or was refused.
func (t *tracked) cannotCreatePool() bool {
	return t.entry != nil && (!t.entry.Managed() || t.entry.Invalid != "" || t.checked.Refusal != "")
}

func (c *Controller) itemOf(pool key) item {
	switch t := c.tracked[pool]; {
	case t == nil:
	case t.cannotCreatePool() && c.cache.Pools.Get(pool) == nil:
		return item{key: pool, priority: absent}
	case t.status == nil || t.entry == nil:
		return item{key: pool, priority: firstSeen}
	}
	return item{key: pool}
}

func (c *Controller) enqueue(pools ...key) {
	for _, pool := range pools {
		if c.tracked[pool] != nil {
			c.work.Add(c.itemOf(pool))
		}
	}
}

func (c *Controller) enqueueAt(pool key, at time.Time) {
	if !at.IsZero() {
		c.work.AddAfter(c.itemOf(pool), time.Until(at))
	}
}

// enqueueOwner queues a pool or, where it is a throwaway one, the pool that it is for. A change that is only churn can wait.
func (c *Controller) enqueueOwner(pool key, onlyChurn bool) {
	switch row := c.cache.Pools.Get(pool); {
	case row != nil && row.IsSide():
		c.enqueue(sibling(pool, row.For))
	case onlyChurn && c.tracked[pool] != nil:
		c.enqueueForChurn(pool)
	default:
		c.enqueue(pool)
	}
}

func (c *Controller) enqueueForChurn(pool key) {
	if state := c.tracked[pool].state; state == record.Steady || state == record.Canary {
		c.enqueueAt(pool, time.Now().Add(churnDelay))
	} else {
		c.enqueue(pool)
	}
}

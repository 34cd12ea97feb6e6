package controller

import (
	"cmp"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

func (c *Controller) claimChanged(at key, before, after *snapshot.Claim) {
	if before != nil && after != nil {
		// agent-sandbox writes a claim several times before it is Ready.
		same := *before
		if same.Version = after.Version; same == *after {
			return
		}
	}
	claim := cmp.Or(after, before)
	pool := sibling(at, claim.Pool)
	if c.enqueueOwner(pool); claim.Mark != "" {
		c.enqueueClaimed(pool)
	}
}

// enqueueOwner queues a pool for a change of its claims or, where it is a throwaway one, the pool that it serves.
func (c *Controller) enqueueOwner(pool key) {
	if row := c.cache.Pools.Get(pool); row != nil && row.Role == v1alpha1.RolePreflight {
		c.enqueue(sibling(pool, row.For))
	} else if c.tracked[pool] != nil {
		c.enqueueForChurn(pool)
	}
}

// claimedChanged is for a sandbox that has been suspended or updated. Its row does not say which pool its claim names.
func (c *Controller) claimedChanged(namespace string) {
	for pool := range c.tracked {
		if pool.Namespace == namespace {
			c.enqueueClaimed(pool)
		}
	}
}

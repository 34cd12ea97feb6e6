package controller

import (
	"cmp"

	"k8s.io/client-go/tools/cache"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

var claimIndexes = cache.Indexers{byPool: indexBy(func(claim *snapshot.Claim) string { return claim.Pool })}

func (c *Controller) claimChanged(before, after *snapshot.Claim) {
	if before != nil && after != nil {
		// agent-sandbox writes a claim several times before it is Ready.
		same := *before
		if same.Version = after.Version; same == *after {
			return
		}
	}
	claim := cmp.Or(after, before)
	c.enqueueOwner(key{Namespace: claim.Namespace, Name: claim.Pool})
}

// enqueueOwner queues a pool for a change of its claims or, where it is a throwaway one, the pool that it serves.
func (c *Controller) enqueueOwner(pool key) {
	if row := c.pools.get(pool); row != nil && row.Role == v1alpha1.RolePreflight {
		c.enqueue(key{Namespace: pool.Namespace, Name: row.For})
	} else if c.tracked[pool] != nil {
		c.enqueueForChurn(pool)
	}
}

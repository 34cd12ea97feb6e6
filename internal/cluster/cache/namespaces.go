package cache

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Coverage says which namespaces' Sandboxes and claims are kept.
type Coverage struct {
	// Apart lists namespaces that the informers for all leave out, now and for good.
	Apart []string
	// Wanted reports whether one that is apart needs informers of its own.
	Wanted func(namespace string) bool
	// Rest asks for all the other namespaces of the scope. It counts only the first time.
	Rest bool
	// Late keeps other namespaces from waiting for the informers that start now.
	Late bool
}

// WatchSandboxes starts and stops the informers of Sandboxes and claims.
func (c *Cluster) WatchSandboxes(coverage Coverage) {
	for _, namespace := range coverage.Apart {
		if !c.IsApart(namespace) {
			c.setApart(namespace, nil, nil, nil)
		}
	}
	for namespace, stop := range c.apart {
		switch wanted := coverage.Wanted(namespace); {
		case wanted && stop == nil:
			c.watchApart(namespace, coverage.Late)
		case !wanted && stop != nil:
			stop()
			c.setApart(namespace, nil, nil, nil)
			c.informers = slices.DeleteFunc(c.informers, func(i *informer) bool {
				return i.only == namespace && (i.kind == agentsandbox.Sandbox || i.kind == agentsandbox.Claim)
			})
		}
	}
	if coverage.Rest && !c.watchesSandboxes {
		for _, namespace := range c.Scope.Namespaces() {
			if namespace == metav1.NamespaceAll {
				sandboxes, claims := c.watchBoth(c.ctx, informer{leavesOut: true})
				c.Sandboxes.rest.Store(&sandboxes)
				c.Claims.rest.Store(&claims)
			} else if !c.IsApart(namespace) {
				c.watchApart(namespace, coverage.Late)
			}
		}
	}
	c.watchesSandboxes = true
}

// IsApart reports whether the informers for all leave a namespace out. It needs no mutex.
func (c *Cluster) IsApart(namespace string) bool { return c.Sandboxes.isApart(namespace) }

// SyncedApart returns the namespaces that have informers of their own, and whose caches are filled.
func (c *Cluster) SyncedApart() sets.Set[string] {
	synced := sets.New[string]()
	for namespace, stop := range c.apart {
		if stop != nil && c.Synced(namespace) {
			synced.Insert(namespace)
		}
	}
	return synced
}

func (c *Cluster) setApart(namespace string, stop context.CancelFunc, sandboxes, claims toolscache.Indexer) {
	c.apart[namespace] = stop
	c.Sandboxes.setApart(namespace, sandboxes)
	c.Claims.setApart(namespace, claims)
}

func (c *Cluster) watchApart(namespace string, late bool) {
	ctx, stop := context.WithCancel(c.ctx)
	sandboxes, claims := c.watchBoth(ctx, informer{only: namespace, late: late})
	c.setApart(namespace, stop, sandboxes, claims)
}

func (c *Cluster) watchBoth(ctx context.Context, like informer) (sandboxes, claims toolscache.Indexer) {
	like.kind = agentsandbox.Sandbox
	sandboxes = run(ctx, c, like, snapshot.SandboxOf, sandboxIndexes, c.Sandboxes.changed)
	like.kind = agentsandbox.Claim
	return sandboxes, run(ctx, c, like, snapshot.ClaimOf, claimIndexes, c.Claims.OnChange)
}

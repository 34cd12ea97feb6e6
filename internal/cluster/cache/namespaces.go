package cache

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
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
			c.clearApart(namespace)
		}
	}
	for namespace, stop := range c.apart {
		switch wanted := coverage.Wanted(namespace); {
		case wanted && stop == nil:
			c.watchApart(namespace, coverage.Late)
		case !wanted && stop != nil:
			stop()
			c.clearApart(namespace)
			c.informers = slices.DeleteFunc(c.informers, func(i *informer) bool {
				return i.only == namespace && (i.kind == agentsandbox.Sandbox || i.kind == agentsandbox.Claim)
			})
		}
	}
	if coverage.Rest && !c.watchesSandboxes {
		for _, namespace := range c.Scope.Namespaces() {
			if namespace == metav1.NamespaceAll {
				c.watchBoth(c.ctx, theRest, informer{leavesOut: true})
			} else if !c.IsApart(namespace) {
				c.watchApart(namespace, coverage.Late)
			}
		}
	}
	c.watchesSandboxes = true
}

// IsApart reports whether the informers for all leave a namespace out. It needs no mutex.
func (c *Cluster) IsApart(namespace string) bool {
	_, apart := c.Sandboxes.parts.Load(namespace)
	return apart
}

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

func (c *Cluster) clearApart(namespace string) {
	c.apart[namespace] = nil
	c.Sandboxes.clear(namespace)
	c.Claims.clear(namespace)
}

func (c *Cluster) watchApart(namespace string, late bool) {
	ctx, stop := context.WithCancel(c.ctx) //nolint:gosec // Called from c.apart.
	c.apart[namespace] = stop
	c.watchBoth(ctx, namespace, informer{only: namespace, late: late})
}

func (c *Cluster) watchBoth(ctx context.Context, part string, like informer) {
	c.Sandboxes.parts.Store(part, run(ctx, c, c.Sandboxes.Store, like, c.Sandboxes.changed))
	c.Claims.parts.Store(part, run(ctx, c, c.Claims, like, c.Claims.OnChange))
}

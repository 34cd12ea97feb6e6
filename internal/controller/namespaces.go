package controller

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Sandboxes and claims are kept only for the namespaces that this operator serves, or is about to. The default operator has one
// informer of each for all namespaces, which leaves out those that have ever been a shard's. Any other namespace has its own.

// apart is a namespace that the informers for all leave out. stop is nil while it has none of its own.
type apart struct{ stop context.CancelFunc }

// informOfNamespaces starts and stops informers for what has been agreed. The caller holds the mutex.
func (c *Controller) informOfNamespaces() {
	owners := c.sharding.agreed.Owners
	for _, namespace := range c.sharding.agreed.Namespaces(fleet.View{Labels: c.sharding.labels}) {
		if c.apart[namespace] == nil && (c.Shard != fleet.DefaultShard || owners[namespace] != fleet.DefaultShard) {
			c.apart[namespace] = &apart{}
			c.sandboxes.setApart(namespace, nil)
			c.claims.setApart(namespace, nil)
		}
	}
	for namespace, own := range c.apart {
		switch wanted := c.needsInformers(namespace); {
		case wanted && own.stop == nil:
			own.stop = c.informOf(namespace)
		case !wanted && own.stop != nil:
			own.stop()
			own.stop = nil
			c.sandboxes.setApart(namespace, nil)
			c.claims.setApart(namespace, nil)
			c.sources = slices.DeleteFunc(c.sources, func(s *source) bool {
				return s.only == namespace && (s.kind == agentsandbox.Sandbox || s.kind == agentsandbox.Claim)
			})
		}
	}
	if c.informed {
		return
	}
	for _, namespace := range c.Scope.Namespaces() {
		if c.informed = true; c.Shard == fleet.DefaultShard && namespace == metav1.NamespaceAll {
			sandboxes, claims := c.informOfBoth(c.ctx, namespace, &source{leftOut: c.sandboxes.leftOut, isLeftOut: c.sandboxes.isApart})
			c.sandboxes.rest.Store(&sandboxes)
			c.claims.rest.Store(&claims)
		} else if c.Shard == fleet.DefaultShard && c.apart[namespace] == nil {
			c.apart[namespace] = &apart{stop: c.informOf(namespace)}
		}
	}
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
	deleted := c.loaded() && c.namespaces.get(key{Name: namespace}) == nil
	return !deleted
}

func (c *Controller) informOf(namespace string) context.CancelFunc {
	ctx, stop := context.WithCancel(c.ctx)
	sandboxes, claims := c.informOfBoth(ctx, namespace, &source{only: namespace, late: c.budget != nil})
	c.sandboxes.setApart(namespace, sandboxes)
	c.claims.setApart(namespace, claims)
	return stop
}

func (c *Controller) informOfBoth(ctx context.Context, namespace string, like *source) (sandboxes, claims cache.Indexer) {
	ofSandboxes, ofClaims := *like, *like
	ofSandboxes.kind, ofClaims.kind = agentsandbox.Sandbox, agentsandbox.Claim
	return inform(ctx, c, &ofSandboxes, snapshot.SandboxOf, sandboxIndexes, c.sandboxChanged, client.InNamespace(namespace)),
		inform(ctx, c, &ofClaims, snapshot.ClaimOf, claimIndexes, c.claimChanged, client.InNamespace(namespace))
}

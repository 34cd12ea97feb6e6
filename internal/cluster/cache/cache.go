// Package cache holds what the operator knows of the cluster, as package snapshot's rows.
//
// Each kind is in a Store. One with few objects is in Rows, which take our own reads and writes as well as the watch.
// Sandboxes and claims stay in their informers' stores, and are kept only for the namespaces that are wanted.
//
// A Cluster shares its user's mutex, so that a decision sees all Rows as of one moment. Reading a Store needs no mutex.
// The caller of any other method holds it, unless the method takes a context or says otherwise.
package cache

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

const (
	// requestTimeout bounds one read.
	requestTimeout = 10 * time.Second
	// listsAtOnce bounds the memory of a shard that starts, because each list of a namespace holds a page of whole objects.
	listsAtOnce = 2
)

type key = fleet.Key

// Options are what a Cluster needs from outside.
type Options struct {
	Client *kube.Client
	Scope  fleet.Scope
	Log    *slog.Logger
	Mutex  *sync.Mutex
	// OnSynced is called when the caches of a namespace, or of all, have been filled.
	// OnOutage is called when one has begun or ceased to fail. Both run under the mutex.
	OnSynced, OnOutage func()
}

// Cluster is all the caches. Set each one's OnChange before it is filled.
type Cluster struct {
	// The hook's snapshots fill these four, through Replace.
	Templates *Rows[*snapshot.Template]
	Pools     *Rows[*snapshot.Pool]
	Policies  *Rows[*snapshot.Policy]
	Locks     *Rows[*snapshot.Lock]

	Rollouts   *Rows[*snapshot.Rollout]
	Records    *Rows[*snapshot.Record]
	Namespaces *Rows[*snapshot.Namespace]
	ConfigMaps *Rows[*snapshot.ConfigMap]
	Bindings   *Rows[*snapshot.Binding]
	Sandboxes  Sandboxes
	Claims     *Store[*snapshot.Claim]

	Options
	ctx       context.Context
	listing   *semaphore.Weighted
	informers []*informer
	// watchesSandboxes is true after the first WatchSandboxes.
	watchesSandboxes bool
	// apart has the namespaces that the informers for all leave out, and what stops their own. That is nil while they have none.
	apart map[string]context.CancelFunc
}

// New returns empty caches. Their informers will run until the context ends.
func New(ctx context.Context, options Options) *Cluster {
	c := &Cluster{Options: options, ctx: ctx, listing: semaphore.NewWeighted(listsAtOnce), apart: map[string]context.CancelFunc{}}
	c.Templates = newRows(c, agentsandbox.Template, snapshot.TemplateOf, indexes[*snapshot.Template]{
		byPool: func(t *snapshot.Template) []string {
			return onlyIf(t.IsSide() && !t.Deleting, t.For)
		},
		ByRefHash: func(t *snapshot.Template) []string {
			return onlyIf(t.Role == v1alpha1.RoleRetired, agentsandbox.Hash(t.Name))
		},
	})
	c.Pools = newRows(c, agentsandbox.Pool, snapshot.PoolOf, indexes[*snapshot.Pool]{
		byPool: func(p *snapshot.Pool) []string { return onlyIf(p.IsSide() && !p.Deleting, p.For) },
	})
	c.Locks = newRows(c, snapshot.SecretKind, snapshot.LockOf, indexes[*snapshot.Lock]{byPool: (*snapshot.Lock).PoolNames})
	c.Policies = newRows(c, v1alpha1.PoolPolicyKind, snapshot.PolicyOf, nil)
	c.Bindings = newRows(c, snapshot.BindingKind, snapshot.BindingOf, nil)
	c.Rollouts = newRows(c, v1alpha1.PoolRolloutKind, snapshot.RolloutOf, nil)
	c.Records = newRows(c, store.Kind, snapshot.RecordOf, indexes[*snapshot.Record]{
		byPool: func(r *snapshot.Record) []string { return []string{r.Pool} },
	})
	c.Namespaces = newRows(c, snapshot.NamespaceKind, snapshot.NamespaceOf, nil)
	c.ConfigMaps = newRows(c, snapshot.ConfigMapKind, snapshot.ConfigMapOf, nil)
	c.Sandboxes.Store = newStore(agentsandbox.Sandbox, snapshot.SandboxOf, indexes[*snapshot.Sandbox]{
		byPool:            func(s *snapshot.Sandbox) []string { return []string{s.Pool} },
		ByRefHash:         func(s *snapshot.Sandbox) []string { return []string{s.RefHash} },
		ByCopy:            func(s *snapshot.Sandbox) []string { return strings.Fields(s.Copies) },
		ByClaimedTemplate: func(s *snapshot.Sandbox) []string { return onlyIf(s.Claimed, s.Template) },
	})
	c.Sandboxes.written = map[key]map[string]ownWrite{}
	c.Claims = newStore(agentsandbox.Claim, snapshot.ClaimOf, indexes[*snapshot.Claim]{
		byPool:       func(c *snapshot.Claim) []string { return []string{c.Pool} },
		ByMarkedPool: func(c *snapshot.Claim) []string { return onlyIf(c.Mark != "", c.Pool) },
	})
	return c
}

// Watch starts the informers of namespaces, PoolRollouts and records.
func (c *Cluster) Watch() {
	c.Namespaces.Watch("")
	for _, namespace := range c.Scope.Namespaces() {
		c.Rollouts.Watch(namespace)
		c.Records.Watch(namespace, client.HasLabels{v1alpha1.RecordLabel})
	}
}

// Preflights returns the names of a pool's preflights and side pools: those whose template or pool is still there.
func (c *Cluster) Preflights(pool key) sets.Set[string] {
	names := sets.New[string]()
	for _, template := range c.Templates.Of(pool) {
		names.Insert(template.Name)
	}
	for _, side := range c.Pools.Of(pool) {
		names.Insert(side.Name)
	}
	return names
}

// KnownPools returns the pools that exist, and those that an object of ours is for.
func (c *Cluster) KnownPools() sets.Set[key] {
	return sets.New(slices.Concat(
		c.Pools.Keys(), c.Policies.Keys(), c.Rollouts.Keys(),
		c.Records.Values(byPool), c.Locks.Values(byPool), c.Templates.Values(byPool), c.Pools.Values(byPool),
	)...)
}

func (c *Cluster) locked(do func()) {
	c.Mutex.Lock()
	defer c.Mutex.Unlock()
	do()
}

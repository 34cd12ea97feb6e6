// Package controller does the I/O around package rollout, and has no policy of its own.
//
// The hook hands it the settings, templates, pools, policies and locks (input.go), and package cache watches the rest.
// A change puts its pool's group on two queues. One only closes locks, from the caches. The other reconciles:
// it observes, decides, makes the live reads that the decision asks for, and executes it (reconcile.go).
// A third queue looks after the claimed sandboxes (claimed.go).
package controller

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/cache"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/config"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/canary"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/claimed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// requestTimeout bounds one read or action.
const requestTimeout = 10 * time.Second

type key = fleet.Key

// Options are what a controller needs from outside.
type Options struct {
	Client *kube.Client
	Scope  fleet.Scope
	Log    *slog.Logger
	// Shard is empty for the default operator.
	Shard string
	// Namespace is the module's own.
	Namespace string
	// WakeHook asks for a run of the hook, and RecordEvent records an Event. Neither may block.
	WakeHook    func()
	RecordEvent func(schema.GroupVersionKind, *snapshot.Meta, rollout.Event)
}

// Controller keeps the pools as the settings say.
type Controller struct {
	Options
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	module  rollout.ModuleState
	queues
	background
	sharding sharding
	// lastWrite, in Unix nanoseconds, tells a clean-up that it is getting somewhere.
	lastWrite atomic.Int64

	// mutex guards all below. It is never held during a request.
	mutex sync.Mutex
	cache *cache.Cluster
	input
	memory
	uptime uptime
}

// input is what the hook and the ModuleConfig have said.
type input struct {
	// settings and catalog are nil until the hook's first run.
	settings    *settings.Settings
	catalog     *catalog.Catalog
	config      catalog.Config
	mistakes    func(key) *catalog.Mistake
	unavailable string

	// wokenAt is when the hook was asked for a run that it has not made yet.
	wokenAt   time.Time
	wakeTimer *time.Timer
}

// memory is what is kept about the pools between two reconciles. None of it has to survive a restart.
type memory struct {
	tracked map[key]*tracked
	groups  fleet.Groups
	// nextStages holds, for each pool, those that have it in their `after`.
	nextStages map[key]sets.Set[key]
	// budget is nil until the caches are filled.
	budget *fleet.Budget
	// lockWriters is by Secret.
	lockWriters map[key]*sync.Mutex
	// formerTemplates holds what each pool pointed at when its guard was turned on.
	formerTemplates map[key]*snapshot.Template
	// skipped holds, by pool and UID, the writes to claims and their sandboxes that could not be made.
	skipped map[key]map[string]claimed.Skip
	// tallies has the pools that are in a canary.
	tallies map[key]*canary.Tally
	// configReaders has the pools that follow each ConfigMap and Secret, and copies those objects that are ours.
	configReaders map[config.Object]sets.Set[key]
	copies        map[config.Object]rollout.CopyUse
	// panics has the pools whose work has panicked, until they are tried again.
	panics map[key]string
	// toldGuards has the last Event of each pool whose guard is not served.
	toldGuards map[key]string
}

// Start starts the informers and the queues. Nothing is written before the first Sync.
func Start(ctx context.Context, options Options) *Controller {
	return start(ctx, options, rollout.Running)
}

func start(ctx context.Context, options Options, module rollout.ModuleState) *Controller {
	c := &Controller{
		Options: options, module: module, queues: newQueues(),
		sharding: sharding{run: rand.Text(), wake: make(chan struct{}, 1), labels: map[string]string{}},
		memory: memory{
			tracked: map[key]*tracked{}, nextStages: map[key]sets.Set[key]{}, lockWriters: map[key]*sync.Mutex{},
			formerTemplates: map[key]*snapshot.Template{}, skipped: map[key]map[string]claimed.Skip{},
			tallies: map[key]*canary.Tally{}, panics: map[key]string{}, toldGuards: map[key]string{},
			configReaders: map[config.Object]sets.Set[key]{}, copies: map[config.Object]rollout.CopyUse{},
		},
	}
	c.ctx, c.stop = context.WithCancel(ctx)
	c.startBackgroundWork()
	c.makeCaches()

	c.mutex.Lock()
	defer c.mutex.Unlock()
	// Sandboxes and claims are not watched until it is known which namespaces are ours.
	c.cache.Watch()
	if module == rollout.Running {
		c.cache.ConfigMaps.Watch("", client.InNamespace(c.Namespace), client.MatchingLabels(v1alpha1.ModuleLabels()))
		c.cache.Bindings.Watch("", client.MatchingFields{"metadata.name": v1alpha1.PolicyBindingName})
		c.watchConfig()
		c.workers.Go(func() { wait.UntilWithContext(c.ctx, c.sweepCopies, sweepInterval) })
		c.workers.Go(c.keepAgreeing)
		c.workers.Go(c.keepUptime)
		c.workers.Go(func() { wait.UntilWithContext(c.ctx, c.watchLeases, downInterval) })
	} else {
		// A clean-up comes after the shards have stopped, and is for their pools too.
		c.sharding.served.Store(&served{})
		c.watchSandboxes()
	}
	// Closing is one small write, so many run at once. A request that hangs gives up its place to the next.
	c.workers.Go(func() { c.closing.serve(c.ctx, 32, 250*time.Millisecond, c.recovering(c.closeLocks, c.lockAfterPanic)) })
	c.workers.Go(func() { c.work.serve(c.ctx, 8, time.Second, c.recovering(c.reconcile, c.lockAfterPanic)) })
	c.workers.Go(func() { c.claimedWork.serve(c.ctx, 4, time.Second, c.recovering(c.reconcileClaimed, nil)) })
	c.wakeTimer = time.AfterFunc(0, c.Wake)
	return c
}

// Stop returns once nothing more is written.
func (c *Controller) Stop() {
	c.stop()
	c.wakeTimer.Stop()
	c.workers.Wait()
}

// locked runs a function under the mutex.
func (c *Controller) locked(do func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	do()
}

// loaded reports whether there are settings, and the caches that the operator started with have been filled.
func (c *Controller) loaded() bool { return c.loadedIn("") }

// loadedIn also asks for those of a namespace that has come to it since.
func (c *Controller) loadedIn(namespace string) bool {
	return c.settings != nil && c.cache.Synced(namespace)
}

func (c *Controller) namespace(name string) *snapshot.Namespace {
	return c.cache.Namespaces.Get(key{Name: name})
}

// sibling returns the key of another object in the same namespace.
func sibling(of key, name string) key { return key{Namespace: of.Namespace, Name: name} }

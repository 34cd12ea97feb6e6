// Package controller does the I/O around package rollout, and has no policy of its own.
//
// The hook hands it the settings, templates, pools and locks (input.go), and informers the rest. A change puts
// its pool's group on two queues. One only closes locks, from the caches. The other reconciles: it observes,
// decides, makes the live reads that the decision asks for, and executes it (reconcile.go). A third queue
// looks after the claimed sandboxes (claimed.go).
package controller

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/configwatch"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/canary"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/claimed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/follow"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/notify"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/promote"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
)

const (
	// requestTimeout bounds one read or action.
	requestTimeout = 10 * time.Second
	// recountsPerSecond bounds the status writes that only update counts, over all pools.
	recountsPerSecond = 20
	// listsAtOnce bounds the memory of a shard that starts, because each list of a namespace holds a page of whole objects.
	listsAtOnce = 2
)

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
	RecordEvent func(*snapshot.Rollout, rollout.Event)
}

// Controller keeps the pools as the settings say.
type Controller struct {
	Options
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	module  rollout.ModuleState

	closing, work, claimedWork *queue
	backOff                    workqueue.TypedRateLimiter[key]
	recounts, claimedWrites    *rate.Limiter
	listing                    *semaphore.Weighted
	steps                      *steps.Runner
	configs                    *configwatch.Watcher
	notifier                   *notify.Notifier
	promoter                   *promote.Promoter
	follower                   *follow.Follower
	sharding                   sharding
	wakeTimer                  *time.Timer
	// lastWrite, in Unix nanoseconds, tells a clean-up that it is getting somewhere.
	lastWrite atomic.Int64

	// mutex guards all below. It is never held during a request.
	mutex sync.Mutex
	// settings is nil until the hook's first run.
	settings    *settings.Settings
	selection   *catalog.Catalog
	config      Config
	mistakes    func(key) *catalog.Mistake
	unavailable string

	templates  *rows[*snapshot.Template]
	pools      *rows[*snapshot.Pool]
	locks      *rows[*snapshot.Lock]
	rollouts   *rows[*snapshot.Rollout]
	records    *rows[*snapshot.Record]
	namespaces *rows[*snapshot.Namespace]
	configMaps *rows[*snapshot.ConfigMap]
	sandboxes  sandboxes
	claims     indexed[*snapshot.Claim]
	sources    []*source
	// informed is true once those of Sandboxes and claims have been started.
	informed bool
	apart    map[string]*apart

	tracked map[key]*tracked
	groups  fleet.Groups
	// nextStages holds, for each pool, those that have it in their `after`.
	nextStages map[key]sets.Set[key]
	// budget is nil until the caches are filled.
	budget *fleet.Budget
	// lockNames and preflightNames are by pool, and retired holds templates' names by namespace and hash.
	lockNames, preflightNames map[key]sets.Set[string]
	retired                   map[key]string
	lockWriters               map[key]*sync.Mutex

	// recordNames is by pool. There are two for a moment after a restore.
	recordNames map[key]sets.Set[string]
	// formerTemplates holds what each pool pointed at when its guard was turned on.
	formerTemplates map[key]*snapshot.Template

	// skipped holds, by pool and UID, the writes to claims and their sandboxes that could not be made.
	skipped map[key]map[string]claimed.Skip
	// tallies has the pools that are in a canary.
	tallies map[key]*canary.Tally
	// panics has the pools whose work has panicked, until they are tried again.
	panics map[key]string
	// wokenAt is when the hook was asked for a run that it has not made yet.
	wokenAt time.Time
	uptime  uptime
}

// Start starts the informers and the queues. Nothing is written before the first Sync.
func Start(ctx context.Context, options Options) *Controller {
	return start(ctx, options, rollout.Running)
}

func start(ctx context.Context, options Options, module rollout.ModuleState) *Controller {
	c := &Controller{
		Options: options, module: module,
		closing: newQueue(100*time.Millisecond, 5*time.Second), work: newQueue(5*time.Millisecond, 5*time.Second),
		backOff:     workqueue.NewTypedItemExponentialFailureRateLimiter[key](500*time.Millisecond, 30*time.Second),
		recounts:    rate.NewLimiter(recountsPerSecond, 1),
		listing:     semaphore.NewWeighted(listsAtOnce),
		claimedWork: newQueue(time.Second, time.Minute), claimedWrites: rate.NewLimiter(claimedWritesPerSecond, 1), skipped: map[key]map[string]claimed.Skip{},
		tallies: map[key]*canary.Tally{}, sharding: sharding{run: rand.Text(), wake: make(chan struct{}, 1), labels: map[string]string{}},
		sandboxes: sandboxes{written: map[key]map[string]ownWrite{}}, apart: map[string]*apart{},
		tracked: map[key]*tracked{}, lockNames: map[key]sets.Set[string]{}, preflightNames: map[key]sets.Set[string]{},
		recordNames: map[key]sets.Set[string]{}, formerTemplates: map[key]*snapshot.Template{},
		nextStages: map[key]sets.Set[key]{}, retired: map[key]string{}, lockWriters: map[key]*sync.Mutex{}, panics: map[key]string{},
	}
	c.ctx, c.stop = context.WithCancel(ctx)
	c.startBackgroundWork()
	c.configMaps = newRows(c, snapshot.ConfigMapKind, snapshot.ConfigMapOf, c.configMapChanged)
	c.templates = newRows(c, agentsandbox.Template, snapshot.TemplateOf, c.templateChanged)
	c.pools = newRows(c, agentsandbox.Pool, snapshot.PoolOf, c.poolChanged)
	c.locks = newRows(c, snapshot.SecretKind, snapshot.LockOf, c.lockChanged)
	c.rollouts = newRows(c, v1alpha1.PoolRolloutKind, snapshot.RolloutOf, c.rolloutChanged)
	c.records = newRows(c, store.Kind, snapshot.RecordOf, c.recordChanged)
	c.namespaces = newRows(c, snapshot.NamespaceKind, snapshot.NamespaceOf, c.namespaceChanged)
	c.locks.find = c.findLock

	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.startInformers(); module == rollout.Running {
		c.workers.Go(c.keepAgreeing)
		c.workers.Go(c.keepUptime)
		c.workers.Go(func() { wait.UntilWithContext(c.ctx, c.watchLeases, downInterval) })
	} else {
		// A clean-up comes after the shards have stopped, and is for their pools too.
		c.sharding.served.Store(&served{})
		c.informOfNamespaces()
	}
	// Closing is one small write, so many run at once. A request that hangs gives up its place to the next.
	c.workers.Go(func() { c.closing.serve(c.ctx, 32, 250*time.Millisecond, c.guarded(c.closeLocks, c.lockAfterPanic)) })
	c.workers.Go(func() { c.work.serve(c.ctx, 8, time.Second, c.guarded(c.reconcile, c.lockAfterPanic)) })
	c.workers.Go(func() { c.claimedWork.serve(c.ctx, 4, time.Second, c.guarded(c.reconcileClaimed, nil)) })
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

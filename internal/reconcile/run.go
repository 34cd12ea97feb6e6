// Package reconcile carries out what package plan decides.
//
// Snapshots only say when to look. Every pool is planned from them, and one
// whose plan has a write is read again from the API server and planned afresh.
package reconcile

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

const (
	workers = 8
	// budget is how long a run keeps taking on pools. The rest wait for the next
	// run, so that a lock which must close is never queued behind a whole fleet.
	budget = 300 * time.Millisecond
	// lookTimeout bounds the time that one pool can hold up a run.
	lookTimeout = 10 * time.Second
	// recountsPerSecond bounds the status writes that only update counts, over all pools.
	recountsPerSecond = 20
)

// Reconciler holds what a run needs from outside. It has no state of its own.
type Reconciler struct {
	Client *kube.Client
	// Namespace is the module's own.
	Namespace string
	Log       *slog.Logger
}

// Request is the input of one run.
type Request struct {
	Settings *settings.Settings
	Rows     *snapshot.Set
	// Unavailable says why agent-sandbox's kinds cannot be read, if they cannot.
	Unavailable string
}

// Result is the output of one run.
type Result struct {
	Series []plan.Sample
	// Homeless lists the entries whose namespace is missing, which have no PoolRollout to say so.
	Homeless []*settings.Pool
}

type run struct {
	*Reconciler
	*view
	peerLists peerLists
	// lastEntries is set in a clean-up. It holds the entries whose deletionPolicy may delete their pool.
	lastEntries map[key]*settings.Pool
}

// Run brings every pool a step closer to the settings. A pool's errors go to its status and the log, never to the caller.
func (r *Reconciler) Run(ctx context.Context, request Request) Result {
	run := &run{Reconciler: r, view: newView(request, time.Now())}
	tasks, homeless := run.tasks()
	ledger := run.share(ctx, tasks)

	var jobs []job
	recounts := recountsPerSecond - run.writtenThisSecond()
	for _, t := range tasks {
		if urgency := run.urgency(t); urgency < urgencyRecount || (urgency == urgencyRecount && recounts > 0) {
			if urgency == urgencyRecount {
				recounts--
			}
			jobs = append(jobs, job{urgency, t.key, func(ctx context.Context) error { return run.visit(ctx, t) }})
		}
	}
	if request.Settings.Complete() {
		jobs = append(jobs, run.leavers()...)
	}
	run.work(ctx, jobs, budget)
	run.settle(ctx, ledger, tasks)
	return Result{Series: run.series(tasks, homeless), Homeless: homeless}
}

type job struct {
	urgency urgency
	key     types.NamespacedName
	do      func(context.Context) error
}

// work runs jobs, the most urgent first, and returns how many failed or were left.
func (r *run) work(ctx context.Context, jobs []job, budget time.Duration) (unfinished int) {
	// Among equals the order is by chance, so that none is always last.
	rand.Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(a.urgency, b.urgency) })

	done := make([]bool, len(jobs))
	var group errgroup.Group
	group.SetLimit(workers)
	start := time.Now()
	for i, job := range jobs {
		if time.Since(start) > budget {
			break
		}
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, lookTimeout)
			defer cancel()
			defer r.contain(job.key)
			err := job.do(ctx)
			if done[i] = err == nil; err != nil && !kube.Raced(err) {
				r.Log.Warn("will try again", "object", job.key.String(), "error", err.Error())
			}
			return nil
		})
	}
	_ = group.Wait() // No job returns an error.
	return len(slices.DeleteFunc(done, func(done bool) bool { return done }))
}

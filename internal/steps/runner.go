package steps

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Order is a step to run.
type Order struct {
	rollout.RunningStep
	Pool types.NamespacedName
	// RolloutUID is that of the PoolRollout, which owns what the step creates.
	RolloutUID string
	// Inherited is what the template on trial passes on, where there may be no pool and no PoolRollout to ask.
	Inherited snapshot.Inherited
	// Template returns the spec of the target.
	Template func(context.Context) (tree.Map, error)
}

// published is false for the plugin's preflight, whose reports go only to the person who runs it.
func (o *Order) published() bool { return o.RolloutUID != "" }

func (o *Order) inPreflight() bool { return o.Preflight != "" }

// Runner runs at most one step for each pool.
type Runner struct {
	Client *kube.Client
	// Report is called whenever a step has something new to say.
	Report func(types.NamespacedName, record.StepReport)

	running sync.Map
}

type run struct {
	order  atomic.Pointer[Order]
	cancel context.CancelFunc
	done   chan struct{}
}

// Set starts a step, or passes news to the one that is running. The step ends with the context.
func (r *Runner) Set(ctx context.Context, order Order) {
	if current := r.find(order.Pool, order.ID); current != nil {
		current.order.Store(&order)
		return
	}
	r.Stop(order.Pool)
	next := &run{done: make(chan struct{})}
	ctx, next.cancel = context.WithCancel(ctx)
	next.order.Store(&order)
	r.running.Store(order.Pool, next)
	go r.tryUntilDone(ctx, next)
}

// find returns nil unless that step of the pool has been started.
func (r *Runner) find(pool types.NamespacedName, id string) *run {
	if current, ok := r.running.Load(pool); ok && current.(*run).order.Load().ID == id {
		return current.(*run)
	}
	return nil
}

// Stop ends a pool's step, and waits until that can create nothing more.
func (r *Runner) Stop(pool types.NamespacedName) {
	if current, ok := r.running.LoadAndDelete(pool); ok {
		current.(*run).cancel()
		<-current.(*run).done
	}
}

// Drop ends a step that is no longer wanted, and deletes what it has made. The pool's next step goes on.
func (r *Runner) Drop(ctx context.Context, pool types.NamespacedName, step rollout.StopStep) (errs error) {
	if r.find(pool, step.ID) != nil {
		r.Stop(pool)
	}
	a := &attempt{client: r.Client}
	a.Pool = pool
	a.Step = record.Step{ID: step.ID, ObjectUID: step.ObjectUID}
	for _, kind := range kinds(a) {
		errs = errors.Join(errs, kind.cleanUp(ctx))
	}
	return errs
}

// tryUntilDone tries a step until it has a result.
func (r *Runner) tryUntilDone(ctx context.Context, run *run) {
	defer close(run.done)
	defer run.cancel()
	uptime := watchUptime(ctx)
	order := run.order.Load()
	last := record.StepReport{
		ID: order.ID, Result: v1alpha1.ResultRunning, Passes: order.Passes, NextAt: order.NextAt, ObjectUID: order.ObjectUID,
	}
	for wait := time.Duration(0); last.Result == v1alpha1.ResultRunning; wait = pollInterval {
		if last.NextAt != nil {
			wait = time.Until(last.NextAt.Time)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		a := newAttempt(r.Client, *run.order.Load(), last, uptime)
		report := a.report(a.try(ctx), time.Now())
		if ctx.Err() == nil && report != last {
			r.Report(order.Pool, report)
		}
		last = report
	}
}

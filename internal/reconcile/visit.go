package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
)

// visit reads one pool, plans it and carries the plan out.
func (r *run) visit(ctx context.Context, t *task) error {
	start := time.Now()
	l := r.newLook(t.key)
	err := l.read(ctx, t)
	switch {
	case errors.Is(err, errResting):
		return nil
	case err != nil:
		err = errors.Join(err, l.lockBlind(ctx, t))
	default:
		err = l.act(ctx, t)
	}
	if l.in.Rollout != nil && !kube.Raced(err) {
		l.noteSetback(ctx, err, start)
	}
	return err
}

func (l *look) act(ctx context.Context, t *task) error {
	planned, err := l.decide(ctx)
	if err != nil {
		return err
	}
	if err = l.carryOut(ctx, t, &planned); err == nil && planned.Again {
		planned = plan.Pool(l.in)
		// The first pass has made these, and the Sandboxes at hand are out of date.
		planned.Moves, planned.Template, planned.Pool = plan.Moves{}, nil, nil
		err = l.carryOut(ctx, t, &planned)
	}
	if err == nil {
		t.reserved = reservation(l.in.Allowance, planned.Demand)
	}
	return err
}

// decide plans, and plans again with whatever the plan shows to be worth a read.
func (l *look) decide(ctx context.Context) (plan.Plan, error) {
	planned := plan.Pool(l.in)
	if planned.UsesPeers && len(l.in.Peers) > 1 {
		if err := l.refreshPeers(ctx); err != nil {
			return planned, err
		}
		planned = plan.Pool(l.in)
	}
	if planned.Diagnose != nil {
		l.in.Cause = l.diagnose(ctx, planned.Diagnose)
		planned = plan.Pool(l.in)
	}
	return planned, nil
}

// carryOut stops at the first write that fails: each rests on the ones before it.
func (l *look) carryOut(ctx context.Context, t *task, planned *plan.Plan) error {
	if err := l.writeLocks(ctx, planned.Lock); err != nil {
		return err
	}
	t.status = &planned.Status
	for _, write := range []func() error{
		func() error { return l.retire(ctx, l.key.Namespace, planned.Retire) },
		func() error { return steps.Drop(ctx, l.Client, l.key, planned.DropStep) },
		func() error { return l.writeStatus(ctx, planned) },
		func() error { return l.writeTemplate(ctx, planned.Template) },
		func() error { return l.writePool(ctx, planned.Pool, false) },
		func() error { return l.writePreflight(ctx, planned.Preflight) },
		func() error { return l.move(ctx, planned.Moves) },
		func() error { return l.nudge(ctx, planned.Nudge) },
	} {
		if err := write(); err != nil {
			return err
		}
	}
	return nil
}

// lockBlind closes the lock of a pool that has changed and cannot be read.
func (l *look) lockBlind(ctx context.Context, t *task) error {
	if !t.mayLie() || l.lock == nil || l.in.LockRefusal != "" {
		return nil
	}
	ctx, cancel := afterTimeout(ctx)
	defer cancel()
	status := l.in.Rollout.Status.DeepCopy()
	status.Locked, t.status = true, status
	return l.writeLocks(ctx, snapshot.LockState{Locked: true, Revision: status.Revision, TargetRevision: status.TargetRevision})
}

// afterTimeout leaves time for one last write when a look has used up its own.
func afterTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
}

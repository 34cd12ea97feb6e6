package reconcile

import (
	"runtime/debug"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

// task is one pool in one run.
type task struct {
	key key
	// in and plan come from the snapshots. Where those cannot answer, unread says so and plan is empty.
	in     plan.Input
	plan   plan.Plan
	unread unread
	// reserved is the pool's line in the ledger, and status the best that is known for its series.
	reserved int
	status   *v1alpha1.PoolRolloutStatus
}

// tasks plans every pool from the snapshots.
func (r *run) tasks() (tasks []*task, homeless []*settings.Pool) {
	reserved := r.ledgerRow()
	for _, pool := range sortedKeys(r.entries) {
		if namespace := r.namespaces[pool.Namespace]; namespace == nil || namespace.Deleting {
			homeless = append(homeless, r.entries[pool])
			continue
		}
		t := &task{key: pool, reserved: reserved[pool.String()]}
		t.in, t.unread = r.recall(r.entries[pool])
		t.in.Allowance.Size = t.reserved
		r.replan(t)
		tasks = append(tasks, t)
	}
	return tasks, homeless
}

func (r *run) replan(t *task) {
	t.status = &t.in.Rollout.Status
	if t.unread == nothingUnread {
		// Should the planner panic, the pool is left for a look, which reports it.
		t.unread = entryUnread
		defer r.contain(t.key)
		t.plan, t.unread = plan.Pool(t.in), nothingUnread
	}
}

// contain keeps a bug that one pool sets off from stopping the others.
func (r *Reconciler) contain(pool key) {
	if cause := recover(); cause != nil {
		r.Log.Error("bug: please report this", "pool", pool.String(), "panic", cause, "stack", string(debug.Stack()))
	}
}

package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// cleanupPatience is how long a clean-up goes on without getting any further.
const cleanupPatience = 15 * time.Second

// Cleanup lets every pool go, when the module is disabled or uninstalled. With
// keepPools, managed pools stay whatever their deletionPolicy. It has no snapshots, and lists instead.
func (r *Reconciler) Cleanup(ctx context.Context, keepPools bool) error {
	fewest, lastGain := -1, time.Now()
	for settled := false; ; {
		request, err := r.listAll(ctx)
		left := 1
		if err == nil {
			run := &run{Reconciler: r, view: newView(request, time.Now()), keepPools: keepPools, lastChance: true}
			left = run.work(ctx, run.leavers(), time.Hour)
		}
		// A second clean pass deletes the templates that the first one retired.
		if left == 0 && settled {
			return r.Client.Remove(ctx, snapshot.ConfigMapKind, r.Namespace, snapshot.LedgerName)
		}
		settled = left == 0
		if remaining := len(request.Rows.Sandboxes) + left; fewest < 0 || remaining < fewest {
			fewest, lastGain = remaining, time.Now()
		}
		if time.Since(lastGain) > cleanupPatience || ctx.Err() != nil {
			return errors.Join(fmt.Errorf("%d objects could not be cleaned up: the log names them", left), err)
		}
		if !settled {
			time.Sleep(200 * time.Millisecond)
		}
	}
}

func (r *Reconciler) listAll(ctx context.Context) (Request, error) {
	rows := &snapshot.Set{}
	request := Request{Settings: &settings.Settings{}, Rows: rows}
	upstream := errors.Join(
		list(ctx, r.Client, snapshot.Pools, snapshot.PoolOf, &rows.Pools),
		list(ctx, r.Client, snapshot.Templates, snapshot.TemplateOf, &rows.Templates),
		list(ctx, r.Client, snapshot.Sandboxes, snapshot.SandboxOf, &rows.Sandboxes))
	if kube.Absent(upstream) {
		request.Unavailable, upstream = upstream.Error(), nil
	}
	rollouts := list(ctx, r.Client, snapshot.Rollouts, snapshot.RolloutOf, &rows.Rollouts)
	if kube.Absent(rollouts) {
		rollouts = nil
	}
	return request, errors.Join(upstream, rollouts, list(ctx, r.Client, snapshot.Locks, snapshot.LockOf, &rows.Locks, client.HasLabels{v1alpha1.LockLabel}))
}

// list reads a page at a time, so that only rows are held.
func list[Row any](ctx context.Context, c *kube.Client, binding snapshot.Binding, rowOf func(*unstructured.Unstructured) *Row, into *[]Row, options ...client.ListOption) error {
	return c.Each(ctx, binding.Kind, func(object *unstructured.Unstructured) { *into = append(*into, *rowOf(object)) }, options...)
}

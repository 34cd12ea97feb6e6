package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// cleanupPatience is how long a clean-up goes on without getting any further.
const cleanupPatience = 15 * time.Second

// Disable lets every pool go after the module has been disabled. A managed pool is deleted
// only if the ModuleConfig, as it is now, says `enabled: false` and has a valid entry that allows it.
func (r *Reconciler) Disable(ctx context.Context) error {
	entries := map[key]*settings.Pool{}
	config, err := r.Client.Find(ctx, snapshot.ModuleConfigKind, "", v1alpha1.ModuleName)
	if config != nil && config.GetDeletionTimestamp() == nil && tree.Object(config.Object, "spec")["enabled"] == false {
		text, _ := json.Marshal(tree.Object(config.Object, "spec", "settings")) // It came from JSON.
		var parsed *settings.Settings
		if parsed, err = settings.Parse(text); err == nil {
			entries = parsed.Select(nil)
		}
	}
	if err != nil {
		r.Log.Warn("every pool is kept, because the ModuleConfig cannot be read", "error", err.Error())
	}
	return r.cleanup(ctx, entries)
}

// Uninstall lets every pool go, and deletes none.
func (r *Reconciler) Uninstall(ctx context.Context) error {
	return r.cleanup(ctx, map[key]*settings.Pool{})
}

// cleanup has no snapshots, and lists instead.
func (r *Reconciler) cleanup(ctx context.Context, entries map[key]*settings.Pool) error {
	fewest, lastGain := -1, time.Now()
	for settled := false; ; {
		request, err := r.listAll(ctx)
		left := 1
		if err == nil {
			run := &run{Reconciler: r, view: newView(request, time.Now()), lastEntries: entries}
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

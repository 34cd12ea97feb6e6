// Package handlers holds the bodies of the hooks.
package handlers

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	sdk "github.com/deckhouse/module-sdk/pkg"

	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/reconcile"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
)

const (
	// ValuesKey is the module's part of the values.
	ValuesKey = "sandboxRollout"
	// RolloutQueue keeps the rollout hook out of the main queue.
	RolloutQueue = "/modules/sandbox-rollout/rollout"
	// StepsQueue keeps a step that waits out of a lock's way.
	StepsQueue = "/modules/sandbox-rollout/steps"
)

// Handlers holds what the hooks need from outside.
type Handlers struct {
	Client *kube.Client
	// Namespace is the module's own.
	Namespace string
	Log       *slog.Logger
	// OnDeckhouse is true where Deckhouse runs the chart, and cleans up after a disable.
	OnDeckhouse bool

	// running is held by a rollout run. The runtime starts the clean-up while one may
	// be in flight or queued: it waits for the one, and disabled stops the other.
	running  sync.Mutex
	disabled bool

	// These only spare work and repeated log lines.
	values   string
	settings *settings.Settings
	logged   sync.Map
}

// Input is the part of a hook's input that the handlers use.
type Input struct {
	Values    sdk.PatchableValuesCollector
	Snapshots sdk.Snapshots
	Metrics   sdk.MetricsCollector
}

func (h *Handlers) reconciler() *reconcile.Reconciler {
	return &reconcile.Reconciler{Client: h.Client, Namespace: h.Namespace, Log: h.Log}
}

// Rollout is the only writer of locks, statuses, members and managed objects. It
// returns the bindings that have objects and yet no rows, and does nothing while there are any.
func (h *Handlers) Rollout(ctx context.Context, in Input) (unwatched []snapshot.Binding, err error) {
	h.running.Lock()
	defer h.running.Unlock()
	if h.disabled {
		return nil, nil
	}
	request := reconcile.Request{}
	if request.Settings, err = h.parse(in.Values); err != nil {
		return nil, err
	}
	if request.Rows, err = snapshot.Decode(in.Snapshots); err != nil {
		return nil, err
	}
	if request.Unavailable, unwatched, err = Probe(ctx, h.Client, in.Snapshots); err != nil {
		// Failing the run would hold the next one back for five seconds.
		h.Log.Warn("will try again", "error", err.Error())
		return nil, nil
	}
	if len(unwatched) > 0 {
		return unwatched, nil
	}
	if request.Unavailable != "" {
		h.warnOnce(request.Unavailable)
	}

	result := h.reconciler().Run(ctx, request)
	for _, entry := range result.Homeless {
		h.warnOnce(fmt.Sprintf("InvalidSettings: %s: namespace %q does not exist, so pool %s cannot: create it, or correct the entry", entry.Path, entry.Namespace, entry.Key()))
	}
	for _, sample := range result.Series {
		in.Metrics.Set(sample.Name, sample.Value, sample.Labels, seriesGroup)
	}
	return nil, nil
}

func (h *Handlers) warnOnce(message string) {
	if _, before := h.logged.LoadOrStore(message, true); !before {
		h.Log.Warn(message)
	}
}

// Steps runs the checks that Rollout has ordered.
func (h *Handlers) Steps(ctx context.Context, in Input) error {
	var rows []snapshot.Step
	if err := snapshot.Rows(in.Snapshots, snapshot.Steps, &rows); err != nil {
		return err
	}
	(&steps.Runner{Client: h.Client, Log: h.Log}).Run(ctx, rows)
	return nil
}

// Cleanup lets every pool go after a disable. It runs in the main queue, so what it cannot do is logged, not returned.
func (h *Handlers) Cleanup(ctx context.Context, in Input) {
	h.SetEnabled(false)
	if err := h.reconciler().Disable(ctx); err != nil {
		h.Log.Error("the clean-up is incomplete: enable and disable the module to try again", "error", err.Error())
	}
	in.Metrics.Expire(string(seriesGroup))
}

// SetEnabled waits for a rollout run that is in flight, and says whether another may begin.
func (h *Handlers) SetEnabled(enabled bool) {
	h.running.Lock()
	defer h.running.Unlock()
	h.disabled = !enabled
}

// group puts series in one group, which each run replaces whole, so that a pool's series go with it.
type group string

const seriesGroup group = "sandbox-rollout"

func (g group) Apply(to sdk.MetricCollectorOptionApplier) { to.WithGroup(string(g)) }

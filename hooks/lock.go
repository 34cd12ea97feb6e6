package hooks

import (
	"context"
	"errors"
	"fmt"

	sdkpkg "github.com/deckhouse/module-sdk/pkg"
	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/sdk"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/controller"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/publish"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

const (
	// lockQueue keeps the hook out of the main queue.
	lockQueue = "/modules/sandbox-rollout/rollout"
	// LockHook is the runtime's name for it.
	LockHook = ModuleDir + "/hooks/lock.go"
	// WakeCrontab is a schedule that is only there to be set off by hand: an edit of the values wakes no queue, and nor does a decision.
	WakeCrontab = "0 0 0 1 1 *"

	policies, templates, pools, locks = "policies", "templates", "pools", "locks"
)

// registerLock adds the hook that watches SandboxTemplates, SandboxWarmPools, PoolPolicies and the locks.
func registerLock(m *Module) {
	config := &gohook.HookConfig{
		Queue:    lockQueue,
		Schedule: []gohook.ScheduleConfig{{Name: "wake", Crontab: WakeCrontab}},
		// Helm's trouble must not keep a lock from closing.
		Settings: &gohook.HookConfigSettings{EnableSchedulesOnStartup: true},
		Kubernetes: []gohook.KubernetesConfig{
			// The bindings are listed in this order, so no pool is seen without its policy.
			{
				Name: policies, ApiVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.PoolPolicyKind.Kind,
				FilterFunc: filter(snapshot.PolicyOf), WaitForSynchronization: new(false),
			},
			// A binding on a kind whose CRD is missing blocks the main queue, so these two get their kinds from bind.
			{Name: templates, FilterFunc: filter(snapshot.TemplateOf), WaitForSynchronization: new(false)},
			{Name: pools, FilterFunc: filter(snapshot.PoolOf), WaitForSynchronization: new(false)},
			{
				Name: locks, ApiVersion: "v1", Kind: "Secret", FilterFunc: filter(snapshot.LockOf), WaitForSynchronization: new(false),
				LabelSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
					{Key: v1alpha1.LockLabel, Operator: metav1.LabelSelectorOpExists},
				}},
				NamespaceSelector: m.lockNamespaces(),
			},
		},
	}
//line /modules/900-sandbox-rollout/hooks/lock.go:58
	sdk.RegisterFunc(config, m.handleLock)
}

// filter makes a row of each object. It never fails: that would drop the event, or the whole list.
func filter[Row any](rowOf func(*unstructured.Unstructured) *Row) gohook.FilterFunc {
	return func(object *unstructured.Unstructured) (gohook.FilterResult, error) { return rowOf(object), nil }
}

// handleLock hands the values and the snapshots to the controller, and sets the gauge. It never waits on a pool's writes.
func (m *Module) handleLock(ctx context.Context, input *gohook.HookInput) error {
	c := m.controller.Load()
	if c == nil {
		return nil
	}
	var in controller.Input
	var errs [5]error
	in.Settings, errs[0] = m.parse(input.Values)
	in.Templates, errs[1] = rows[snapshot.Template](input, templates)
	in.Pools, errs[2] = rows[snapshot.Pool](input, pools)
	in.Policies, errs[3] = rows[snapshot.Policy](input, policies)
	in.Locks, errs[4] = rows[snapshot.Lock](input, locks)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	watching, unavailable := m.bind(ctx, c, input)
	if watching {
		in.Unavailable = unavailable
		m.setGauges(input, c.Sync(in), len(in.Settings.Problems))
	}
	return nil
}

// setGauges replaces the last run's series, also where no pool is left.
func (m *Module) setGauges(input *gohook.HookInput, locked map[fleet.Key]bool, problems int) {
	if m.Shard == fleet.DefaultShard {
		// No shard sets this one, so an alert can take its absence for the default operator being down.
		input.MetricsCollector.Set(publish.MetricPrefix+"settings_problems", float64(problems), map[string]string{}, seriesGroup)
	} else {
		input.MetricsCollector.Expire(string(seriesGroup))
	}
	for pool, closed := range locked {
		gauge := 0.0
		if closed {
			gauge = 1
		}
		labels := map[string]string{"namespace": pool.Namespace, "pool": pool.Name}
		input.MetricsCollector.Set(publish.MetricPrefix+"locked", gauge, labels, seriesGroup)
	}
}

func rows[Row any](input *gohook.HookInput, binding string) ([]*Row, error) {
	var all []*Row
	for _, item := range input.Snapshots.Get(binding) {
		row := new(Row)
		if err := item.UnmarshalTo(row); err != nil {
			return nil, fmt.Errorf("reading a row of %s: %w", binding, err)
		}
		all = append(all, row)
	}
	return all, nil
}

// group puts series in one group, which each run replaces whole, so that a pool's gauge goes with it.
type group string

const seriesGroup group = "sandbox-rollout"

func (g group) Apply(to sdkpkg.MetricCollectorOptionApplier) { to.WithGroup(string(g)) }

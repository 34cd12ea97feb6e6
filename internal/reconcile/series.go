package reconcile

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

func (r *run) series(tasks []*task, homeless []*settings.Pool) []plan.Sample {
	samples := make([]plan.Sample, 0, 8*len(tasks)+1)
	for _, t := range tasks {
		status := t.status
		if status.Phase == "" {
			status = &v1alpha1.PoolRolloutStatus{Phase: v1alpha1.PhaseWaiting, Locked: t.in.Lock != nil && t.in.Lock.Locked}
		}
		samples = append(samples, plan.Series(t.key, status)...)
	}
	for _, entry := range homeless {
		samples = append(samples, plan.Series(entry.Key(), &v1alpha1.PoolRolloutStatus{Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.ReasonInvalidSettings, Locked: true})...)
	}
	return append(samples, plan.Sample{Name: plan.MetricPrefix + "settings_problems", Labels: map[string]string{}, Value: float64(len(r.Settings.Problems))})
}

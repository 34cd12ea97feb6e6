package plan

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// MetricPrefix begins the name of every series.
const MetricPrefix = "d8_sandbox_rollout_"

// Sample is the value of one series.
type Sample struct {
	Name   string
	Labels map[string]string
	Value  float64
}

// Series returns a pool's series. They follow from its status alone, so a restart loses none.
func Series(pool types.NamespacedName, status *v1alpha1.PoolRolloutStatus) []Sample {
	var samples []Sample
	add := func(name string, value float64, pairs ...string) {
		labels := map[string]string{"namespace": pool.Namespace, "pool": pool.Name}
		for i := 0; i < len(pairs); i += 2 {
			labels[pairs[i]] = pairs[i+1]
		}
		samples = append(samples, Sample{MetricPrefix + name, labels, value})
	}
	locked := 0.0
	if status.Locked {
		locked = 1
	}
	add("locked", locked)
	add("phase", 1, "phase", string(status.Phase), "reason", status.Reason)
	add("floor", float64(status.Floor))
	add("outdated_claims", float64(status.OutdatedClaims))

	type group struct{ revision, state, ready string }
	members := map[group]int{}
	for _, kind := range status.Members {
		state := "updated"
		if kind.Stale {
			state = "stale"
		}
		members[group{kind.Revision, state, "true"}] += kind.Ready
		members[group{kind.Revision, state, "false"}] += kind.Count - kind.Ready
	}
	for g, count := range members {
		add("members", float64(count), "revision", g.revision, "state", g.state, "ready", g.ready)
	}

	if rollout := status.Memory.Rollout; rollout != nil {
		add("start_time_seconds", float64(rollout.StartedAt.Unix()))
		if rollout.Target.Source == "" && doesNotBoot(status) {
			add("template_not_booting", 1)
		}
	}
	for outcome, count := range status.Memory.Totals {
		add("rollouts", float64(count), "result", outcome)
	}
	if len(status.History) > 0 {
		last := status.History[0]
		add("last_duration_seconds", last.FinishedAt.Sub(last.StartedAt.Time).Seconds(), "result", last.Outcome)
	}
	return samples
}

// doesNotBoot does not wait for a verdict, because a watched pool's template is already live.
func doesNotBoot(status *v1alpha1.PoolRolloutStatus) bool {
	rollout, cause := status.Memory.Rollout, trouble(status.Memory.Progress)
	if failure := rollout.Failure; failure != nil {
		return failure.Reason == v1alpha1.ReasonDoesNotBoot || (failure.Reason == v1alpha1.ReasonDeadlineExceeded && !rollout.Booted)
	}
	return cause != nil && !rollout.Booted && cause.Reason != CauseProbeFailing && cause.Reason != CauseNoReplacement
}

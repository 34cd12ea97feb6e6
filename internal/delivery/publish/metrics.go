// Package publish tells others about the pools, in metrics and Events.
package publish

import (
	"cmp"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/notify"
)

// MetricPrefix begins the name of every series.
const MetricPrefix = "d8_sandbox_rollout_"

// Source is the controller.
type Source interface {
	Statuses() map[types.NamespacedName]*v1alpha1.PoolRolloutStatus
	Receivers() []notify.Health
	FollowsFailing() map[string]bool
	Unserved() map[string]int
}

// Collector makes the pools' series from their statuses at each scrape, so that a change costs nothing in between.
// The gauge `locked` is not among them: the hook sets that.
type Collector struct {
	// Source returns nil while no controller runs.
	Source func() Source
	// Labels are those that the runtime gives a hook's series.
	Labels prometheus.Labels
}

// Describe sends nothing, because the series vary.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect sends every pool's series.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	source := c.Source()
	if source == nil {
		return
	}
	descriptions := map[string]*prometheus.Desc{}
	gauge := func(name string, value float64, labelPairs ...string) {
		var names, values []string
		for pair := range slices.Chunk(labelPairs, 2) {
			names = append(names, pair[0])
			values = append(values, strings.ToValidUTF8(pair[1], ""))
		}
		if descriptions[name] == nil {
			descriptions[name] = prometheus.NewDesc(MetricPrefix+name, MetricPrefix+name, names, c.Labels)
		}
		out <- prometheus.MustNewConstMetric(descriptions[name], prometheus.GaugeValue, value, values...)
	}
	one := map[bool]float64{true: 1}
	for _, receiver := range source.Receivers() {
		gauge("notifications_pending", float64(receiver.Pending), "secret", receiver.Receiver)
		gauge("notifications_failing", one[receiver.Failing], "secret", receiver.Receiver)
	}
	for setting, failing := range source.FollowsFailing() {
		gauge("follow_failing", one[failing], "setting", setting)
	}
	for shard, namespaces := range source.Unserved() {
		gauge("unserved_namespaces", float64(namespaces), "shard", shard)
	}
	for pool, status := range source.Statuses() {
		series(status, func(name string, value float64, labelPairs ...string) {
			gauge(name, value, append(labelPairs, "namespace", pool.Namespace, "pool", pool.Name)...)
		})
	}
}

func series(status *v1alpha1.PoolRolloutStatus, add func(name string, value float64, labelPairs ...string)) {
	add("phase", 1, "phase", string(cmp.Or(status.Phase, v1alpha1.PhaseWaiting)), "reason", status.Reason)
	if available := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionAvailable); available != nil {
		add("available", map[metav1.ConditionStatus]float64{metav1.ConditionTrue: 1}[available.Status])
	}
	add("recent_claims", float64(status.RecentClaims.Claims))
	add("recent_failed_claims", float64(status.RecentClaims.Failed))
	add("replicas", float64(status.Replicas))
	add("floor", float64(status.Floor))
	add("outdated_claims", float64(status.OutdatedClaims))

	add("unknown_claims", float64(status.Claimed.Unknown))
	add("suspended_not_updated", float64(status.Claimed.NotUpdated))
	if at := status.Claimed.AlertAt; at != nil {
		add("outdated_claims_alert_time_seconds", float64(at.Unix()))
	}
	add("refused_claims", float64(status.RefusedClaims))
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

	if current := status.Rollout; current != nil {
		add("start_time_seconds", float64(current.StartedAt.Unix()))
		switch current.NotBooting {
		case v1alpha1.NotBootingLiveTemplate:
			add("template_not_booting", 1)
		case v1alpha1.NotBootingRollback:
			add("rollback_blocked", 1)
		}
	}
	if canary := status.Canary; canary != nil {
		add("canary_weight", float64(canary.Weight))
		for name, arm := range map[string]v1alpha1.Arm{"canary": canary.Canary, "stable": canary.Stable} {
			add("canary_claims", float64(arm.Claims), "arm", name)
			add("canary_failed_claims", float64(arm.Failed), "arm", name)
		}
		if canary.DueAt != nil {
			add("canary_due_time_seconds", float64(canary.DueAt.Unix()))
		}
	}
	if status.DeleteAt != nil {
		add("deletion_time_seconds", float64(status.DeleteAt.Unix()))
	}
	for outcome, count := range status.Totals {
		add("rollouts", float64(count), "result", outcome)
	}
	if len(status.History) > 0 {
		last := status.History[0]
		add("last_duration_seconds", last.FinishedAt.Sub(last.StartedAt.Time).Seconds(), "result", last.Outcome)
	}
}

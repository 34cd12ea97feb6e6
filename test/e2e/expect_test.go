package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/publish"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

func (s *story) record() *witness.Record {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, s.patience)
	defer cancel()
	record, err := s.witness.Replay(ctx, s.operator.Proxy, s.terms)
	s.must(err)
	return record
}

// summary is what a pool went through.
type summary struct{ closed, opened, fewestReady, mostSetAside int }

// since sums up a pool's timeline after a version from catchUp.
func (s *story) since(version uint64, pool string) summary {
	s.Helper()
	namespace, pool := s.locate(pool)
	var sum summary
	var last witness.Sample
	for _, sample := range s.record().Timelines[types.NamespacedName{Namespace: namespace, Name: pool}] {
		switch {
		case sample.Version <= version:
			sum = summary{fewestReady: sample.Ready}
		case sample.Locked && !last.Locked:
			sum.closed++
		case !sample.Locked && last.Locked:
			sum.opened++
		}
		sum.fewestReady, sum.mostSetAside, last = min(sum.fewestReady, sample.Ready), max(sum.mostSetAside, sample.SetAside), sample
	}
	return sum
}

// writes returns the operator's writes in the story's namespace after a time.
func (s *story) writes(after time.Time) []proxy.Request {
	return s.operator.Proxy.Requests(func(r *proxy.Request) bool { return r.Writes() && r.Namespace == s.ns && r.At.After(after) })
}

// toPoolsSandbox leaves out a preflight's sandbox, which the operator deletes only if the garbage collector has not yet.
func toPoolsSandbox(r *proxy.Request) bool {
	return r.Resource == "sandboxes" && !strings.Contains(r.Name, "-preflight-")
}

func (s *story) created(resource string) int {
	return len(s.operator.Proxy.Requests(func(r *proxy.Request) bool {
		return r.Wrote() && r.Method == http.MethodPost && r.Namespace == s.ns && r.Resource == resource
	}))
}

// expectRoll makes an edit, and checks that the pool locks once and replaces every member without a dip.
func (s *story) expectRoll(pool string, edit func()) {
	s.Helper()
	members, version := s.memberNames(pool), s.catchUp()
	s.awaitRolled(pool, edit)
	s.awaitReady(pool, len(members))
	for _, member := range s.memberNames(pool) {
		assert.NotContains(s, members, member)
	}
	sum := s.since(version, pool)
	assert.Equal(s, []int{1, 1, len(members)}, []int{sum.closed, sum.opened, sum.fewestReady}, "closed, opened, fewest Ready")
}

func (s *story) expectRenewal(ask func()) {
	s.Helper()
	members, version := s.memberNames("pool"), s.catchUp()
	ask()
	for _, name := range members {
		s.awaitGone(agentsandbox.Sandbox, name)
	}
	assert.Equal(s, summary{fewestReady: len(members), mostSetAside: 1}, s.since(version, "pool"))
}

// expectNoRoll makes an edit, and checks that the pool neither locks nor loses a member.
func (s *story) expectNoRoll(pool string, edit func()) {
	s.Helper()
	members, version := s.memberNames(pool), s.catchUp()
	edit()
	s.leaveAlone(2)
	assert.Equal(s, members, s.memberNames(pool))
	assert.Zero(s, s.since(version, pool).closed, "times that the lock closed")
}

func (s *story) expectAlive(sandbox *unstructured.Unstructured) {
	s.Helper()
	s.catchUp()
	live := s.witness.Get(agentsandbox.Sandbox, sandbox.GetNamespace(), sandbox.GetName())
	require.NotNil(s, live, "claimed Sandbox %s", sandbox.GetName())
	assert.Equal(s, sandbox.GetUID(), live.GetUID())
	assert.True(s, witness.Ready(live))
}

// expectAgreement gives the Secrets, the statuses and the gauges time to say the same.
func (s *story) expectAgreement() {
	if s.Failed() || !s.operator.Running() {
		return
	}
	assert.EventuallyWithT(s, func(t *assert.CollectT) {
		page, err := s.operator.Get(s.ctx, "/metrics/hooks")
		require.NoError(t, err)
		for _, namespace := range s.namespaces {
			assert.Empty(t, s.witness.Disagreements(namespace, func(pool string) []float64 {
				return cluster.SeriesIn(page, publish.MetricPrefix+"locked", fmt.Sprintf("namespace=%q", namespace), fmt.Sprintf("pool=%q", pool))
			}))
		}
	}, s.patience, 100*time.Millisecond, "promise 1")
}

// The runtime's counters. Each run of a hook adds to the first, if only 0.
const hookErrors, moduleErrors = "addon_operator_module_hook_errors_total", "addon_operator_module_run_errors_total"

// expectNoRuntimeErrors has nothing to look at where the test has left the operator stopped.
func (s *story) expectNoRuntimeErrors() {
	if s.Failed() || !s.operator.Running() {
		return
	}
	assert.EventuallyWithT(s, func(t *assert.CollectT) {
		page, err := s.operator.Get(s.ctx, "/metrics")
		require.NoError(t, err)
		for _, count := range slices.Concat(cluster.SeriesIn(page, hookErrors), cluster.SeriesIn(page, moduleErrors)) {
			assert.Zero(t, count)
		}
	}, s.patience, 100*time.Millisecond, "promise 7: the runtime has counted errors")
}

// expectNotLogged searches the operator's whole log.
func (s *story) expectNotLogged(text string) {
	s.Helper()
	logged, err := s.operator.Logged(text)
	assert.NoError(s, err)
	assert.False(s, logged, "%s has %q", s.operator.Log, text)
}

// expectNoRace reads the race detector's reports. It lets one pass, which is addon-operator's own and harmless:
// at the start, the goroutine that counts the queues reads the main queue's name while that is being set.
func (s *story) expectNoRace() {
	s.Helper()
	log, err := os.ReadFile(s.operator.Log)
	assert.NoError(s, err)
	for _, rest := range strings.Split(string(log), "WARNING: DATA RACE")[1:] {
		report, _, _ := strings.Cut(rest, "==================")
		known := strings.Contains(report, "StartTasksQueueLengthUpdater") && strings.Contains(report, "WithMainName")
		assert.True(s, known, "the operator has a data race:%s", report)
	}
}

// expectNoMark checks that an object has no label, annotation or field ownership of ours.
func (s *story) expectNoMark(kind schema.GroupVersionKind, name string) {
	s.Helper()
	object, err := s.Client.Find(s.ctx, kind, s.ns, name)
	s.must(err)
	require.NotNil(s, object)
	assert.NotRegexp(s, "sandbox-rollout|deckhouse", fmt.Sprint(object.Object["metadata"]))
}

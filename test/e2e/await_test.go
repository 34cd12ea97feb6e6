package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/publish"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

type status = v1alpha1.PoolRolloutStatus

// locate takes name for one in the story's namespace, unless it is namespace/name.
func (s *story) locate(name string) (namespace, bare string) {
	if namespace, bare, ok := strings.Cut(name, "/"); ok {
		return namespace, bare
	}
	return s.ns, name
}

func (s *story) get(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
	namespace, name := s.locate(name)
	return s.witness.Get(kind, namespace, name)
}

func (s *story) status(pool string) status { return s.witness.Status(s.locate(pool)) }

func (s *story) lock(pool string) (lock witness.Lock, exists bool) {
	return s.witness.Lock(s.locate(pool))
}

func (s *story) members(pool string) []*unstructured.Unstructured {
	return s.witness.Members(s.locate(pool))
}

func (s *story) count(pool string, test func(*unstructured.Unstructured) bool) int {
	return len(slices.DeleteFunc(s.members(pool), func(o *unstructured.Unstructured) bool { return !test(o) }))
}

func (s *story) memberNames(pool string) []string {
	s.catchUp()
	var names []string
	for _, member := range s.members(pool) {
		names = append(names, member.GetName())
	}
	return names
}

func (s *story) catchUp() uint64 {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, s.patience)
	defer cancel()
	version, err := s.witness.CatchUp(ctx)
	s.must(err)
	return version
}

func (s *story) await(what string, holds func() bool) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, s.patience)
	defer cancel()
	require.NoError(s, s.witness.Await(ctx, holds), "waiting for %s", what)
}

// poll is for what sends the witness no event.
func (s *story) poll(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(s.patience); !holds(); time.Sleep(200 * time.Millisecond) {
		require.True(s, time.Now().Before(deadline), "waiting for %s", what)
	}
}

func (s *story) awaitStatus(pool, what string, holds func(status) bool) (found status) {
	s.Helper()
	s.await(pool+" "+what, func() bool {
		found = s.status(pool)
		return holds(found)
	})
	return found
}

// awaitOpen waits for the lock to be open at a revision, or at any if that is empty.
func (s *story) awaitOpen(pool, revision string) status {
	s.Helper()
	return s.awaitStatus(pool, "to be open at "+revision, func(st status) bool {
		lock, exists := s.lock(pool)
		return exists && !lock.Locked && lock.Revision == st.Revision && !st.Locked && st.Revision != "" &&
			(revision == "" || st.Revision == revision) && st.Phase != v1alpha1.PhaseFailed
	})
}

// awaitRolled waits until one more rollout has succeeded than had when the edit was made.
func (s *story) awaitRolled(pool string, edit func()) {
	s.Helper()
	before := s.status(pool).Totals[v1alpha1.OutcomeSucceeded]
	edit()
	s.awaitStatus(pool, "to roll", func(st status) bool { return st.Totals[v1alpha1.OutcomeSucceeded] > before && !st.Locked })
}

func (s *story) awaitPhase(pool string, phase v1alpha1.Phase, saying string) status {
	s.Helper()
	return s.awaitStatus(pool, fmt.Sprintf("to be %s, saying %q", phase, saying), func(st status) bool {
		return st.Phase == phase && strings.Contains(st.Message, saying)
	})
}

func (s *story) awaitReady(pool string, n int) {
	s.Helper()
	s.await(fmt.Sprintf("%s to have %d members, all Ready and in their slots", pool, n), func() bool {
		return len(s.members(pool)) == n && s.count(pool, witness.Ready) == n && s.count(pool, witness.SetAside) == 0
	})
}

func (s *story) awaitSetAside(pool string) {
	s.Helper()
	s.await(pool+" to have a member set aside", func() bool { return s.count(pool, witness.SetAside) > 0 })
}

func (s *story) awaitGone(kind schema.GroupVersionKind, name string) {
	s.Helper()
	s.await(kind.Kind+" "+name+" to be gone", func() bool { return s.get(kind, name) == nil })
}

func (s *story) awaitNoPreflight() {
	s.Helper()
	s.await("the preflight's objects to be gone", func() bool {
		return !slices.ContainsFunc([]schema.GroupVersionKind{agentsandbox.Pool, agentsandbox.Template, agentsandbox.Sandbox}, func(kind schema.GroupVersionKind) bool {
			return slices.ContainsFunc(s.witness.All(kind, s.ns), func(o *unstructured.Unstructured) bool { return strings.Contains(o.GetName(), "-preflight-") })
		})
	})
}

// scrape waits for an answer, so that an operator which is restarting is not taken for one without the series.
func (s *story) scrape(name string, labels ...string) (values []float64) {
	s.Helper()
	s.poll("the operator's metrics", func() bool {
		var err error
		values, err = s.operator.Series(s.ctx, name, labels...)
		return err == nil
	})
	return values
}

func (s *story) series(name, pool string, labels ...string) []float64 {
	s.Helper()
	namespace, pool := s.locate(pool)
	return s.scrape(publish.MetricPrefix+name, append(labels, fmt.Sprintf("namespace=%q", namespace), fmt.Sprintf("pool=%q", pool))...)
}

// awaitSeries waits for a pool's series to have these values. None means that it must not exist.
func (s *story) awaitSeries(name, pool string, want ...float64) {
	s.Helper()
	s.poll(fmt.Sprintf("the series %s of %s to be %v", name, pool, want), func() bool { return slices.Equal(s.series(name, pool), want) })
}

// leaveAlone gives the operator some seconds in which to do what it should not, and then waits until it has stopped writing.
func (s *story) leaveAlone(seconds int) {
	s.Helper()
	s.must(s.operator.AwaitReady(s.ctx))
	end := time.Now().Add(time.Duration(seconds) * time.Second)
	s.poll("the operator to come to rest", func() bool { return time.Now().After(end) && len(s.writes(time.Now().Add(-time.Second))) == 0 })
}

func (s *story) awaitLetGo(pool string) {
	s.Helper()
	s.awaitGone(snapshot.SecretKind, pool+"-lock")
	s.awaitGone(v1alpha1.PoolRolloutKind, pool)
	if s.operator.Running() {
		s.awaitSeries("locked", pool)
	}
	assert.Zero(s, s.count(pool, witness.SetAside))
}

func (s *story) awaitGate(pool string, shut bool) (refusal error) {
	s.Helper()
	s.poll("the claim gate", func() bool {
		refusal = s.dryRun(scene.NewClaim(s.ns, pool))
		return (refusal != nil) == shut
	})
	return refusal
}

func marked(revision string) func(*unstructured.Unstructured) bool {
	return func(sandbox *unstructured.Unstructured) bool { return witness.Marker(sandbox) == revision }
}

func (s *story) awaitEvent(eventType, reason, saying string) {
	s.Helper()
	s.poll(fmt.Sprintf("an Event %s that says %q", reason, saying), func() bool {
		var events corev1.EventList
		s.must(s.Client.List(s.ctx, &events, client.InNamespace(s.ns), client.MatchingFields{"source": v1alpha1.ModuleName, "type": eventType, "reason": reason}))
		return slices.ContainsFunc(events.Items, func(event corev1.Event) bool { return strings.Contains(event.Message, saying) })
	})
}

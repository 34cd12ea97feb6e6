package rollout

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// endPod ends a sandbox's Pod a second from now, and lets the operator find out why.
func (w *world) endPod(b *box, reason string) {
	w.now = w.now.Add(time.Second)
	b.Ready, b.Troubled = false, true
	b.Version++
	pod := &record.PodIdentity{UID: b.UID, CreatedAt: metav1.Unix(b.Created, 0)}
	w.diagnosis = Diagnosis{UID: b.UID, At: w.now, Cause: &record.Cause{Reason: reason, Message: "code 3", Pod: pod, Log: "a secret"}}
	w.run()
	w.refill()
}

func (w *world) newestOf(revision string) *box {
	for _, b := range slices.Backward(w.members) {
		if b.revision == revision {
			return b
		}
	}
	require.FailNow(w.t, "no member of "+revision)
	return nil
}

func TestOneMembersDeathNeitherFailsARolloutNorUsesUpItsDeadline(t *testing.T) {
	for _, reason := range []string{diagnosis.Exited, diagnosis.CrashLoop, diagnosis.PodLost} {
		w := newWorld(t, false, 3, "strategy: {maxSurge: 1, progressDeadlineSeconds: 30}")
		w.edit("second")
		w.idle(2 * time.Second)
		first := w.newestOf("second")
		w.boot(first)
		w.idle(20 * time.Second)
		w.endPod(first, reason)
		assert.NotContains(t, w.members, first, reason)
		w.idle(20 * time.Second)
		assert.Equal(t, v1alpha1.PhaseRolling, w.status().Phase, "%s: %s", reason, w.status().Message)
		w.settle(10)
		assert.Equal(t, []any{"second", map[string]int{v1alpha1.OutcomeSucceeded: 1}}, []any{w.lock.Revision, w.stored.Totals}, reason)
	}
}

func TestARevisionWhosePodsKeepExitingFailsWithTheirCause(t *testing.T) {
	w := newWorld(t, false, 3, "strategy: {maxSurge: 1}")
	w.edit("second")
	w.idle(2 * time.Second)
	for range maxFailedPods {
		require.Equal(t, v1alpha1.PhaseRolling, w.status().Phase)
		w.endPod(w.newestOf("second"), diagnosis.Exited)
	}
	assert.Equal(t, []any{v1alpha1.ReasonDoesNotBoot, 3}, []any{w.status().Reason, w.ready()})
	assert.Contains(t, w.status().Message, "3 Pods in a row have failed: code 3")
}

func TestPodsThatFailTogetherCountAsOne(t *testing.T) {
	w := newWorld(t, false, 4, "strategy: {maxSurge: 4}")
	w.edit("second")
	w.idle(2 * time.Second)
	for _, b := range slices.Clone(w.members[4:]) {
		w.endPod(b, diagnosis.Exited)
	}
	w.settle(5)
	assert.Equal(t, map[string]int{v1alpha1.OutcomeSucceeded: 1}, w.stored.Totals)
}

func TestACanaryWhoseMembersDieUnclaimedFailsWithTheirCause(t *testing.T) {
	w := inCanary(t, "second", "{weight: 50%}")
	// Those that have joined die together, and then each one that is built in their place.
	w.side.members, w.side.replicas = nil, 0
	for _, b := range slices.Clone(w.members[10:]) {
		w.endPod(b, diagnosis.Crashing)
	}
	for range maxFailedPods - 1 {
		require.Equal(t, v1alpha1.PhaseCanary, w.status().Phase)
		b := w.build(w.side.name, "second")
		w.side.members = []*box{b}
		w.endPod(b, diagnosis.Recreated)
	}
	assert.Equal(t, v1alpha1.ReasonCanaryFailed, w.status().Reason)
	assert.Contains(t, w.status().Message, "before they are claimed; 3 Pods in a row have failed: code 3")
}

func TestACanaryGoesOnWhileOtherMembersLive(t *testing.T) {
	w := inCanary(t, "second", "{weight: 50%}")
	for range maxFailedPods + 1 {
		b := w.build(w.side.name, "second")
		w.side.members[0] = b
		w.endPod(b, diagnosis.Recreated)
	}
	assert.Equal(t, v1alpha1.PhaseCanary, w.status().Phase, w.status().Message)
}

func TestOurDowntimeCountsTowardNoCanaryTimeout(t *testing.T) {
	w := inCanary(t, "second", "{weight: 10%, duration: 1m, timeout: 1h}")
	woke := w.now.Add(2 * time.Hour)
	after := func(d time.Duration) v1alpha1.Phase {
		return w.decideOnce(func(g *Group) { g.AwakeSince, g.Now = woke, woke.Add(d) }).Status.Phase
	}
	assert.Equal(t, []v1alpha1.Phase{v1alpha1.PhaseCanary, v1alpha1.PhaseFailed}, []v1alpha1.Phase{after(59 * time.Minute), after(61 * time.Minute)})
}

func TestAFailedPreflightsPodIsKeptForItsLogWhichIsStoredNowhere(t *testing.T) {
	for name, end := range map[string]func(*world){
		"an hour passes": func(w *world) { w.idle(keepFailedPodFor + 5*time.Minute) },
		"a refill waits": func(w *world) { w.members[0].Ready, w.members[0].Troubled = false, true },
		"a revert":       func(w *world) { w.edit("first") },
	} {
		w := newWorld(t, true, 2, "")
		w.edit("second")
		w.idle(time.Second)
		for _, b := range w.preflights {
			w.endPod(b, diagnosis.CrashLoop)
			w.restart()
			w.idle(time.Minute)
			assert.Equal(t, []any{v1alpha1.PhaseFailed, b.Name}, []any{w.status().Phase, w.status().PreflightPod}, name)
		}
		require.Len(t, w.preflights, 1, name)
		stored, err := json.Marshal([]any{w.stored, w.status()})
		require.NoError(t, err)
		assert.NotContains(t, string(stored), "a secret")

		end(w)
		w.run()
		assert.Empty(t, w.preflights, name)
		assert.Empty(t, w.status().PreflightPod, name)
	}
}

func TestARevisionWhosePodsAllExitAfterAWhileDoesNotPassBetweenTwoExits(t *testing.T) {
	const boot, life = 4, 6
	w := newWorld(t, false, 2, "strategy: {maxSurge: 1}")
	w.edit("second")
	for i := 0; i < 60 && w.status().Phase != v1alpha1.PhaseFailed; i++ {
		for _, b := range slices.Clone(w.members) {
			switch age := w.now.Unix() - b.Created; {
			case b.revision != "second":
			case age >= life:
				w.endPod(b, diagnosis.Exited)
			case age >= boot:
				w.boot(b)
			}
		}
		w.idle(time.Second)
		// Once one has exited, the rest boot together.
		if progress := w.stored.Progress; progress != nil && progress.FailedPods != nil {
			w.bootAll()
		}
	}
	assert.Equal(t, map[string]int{v1alpha1.OutcomeFailed: 1}, w.stored.Totals)
	assert.Contains(t, w.status().Message, "3 Pods in a row have failed: code 3")
}

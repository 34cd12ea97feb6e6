package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func TestAPoolIsDeletedAtAStoredDeadlineAndItsLockIsTrueUntilThen(t *testing.T) {
	s := alone(t)
	s.givenManaged("replicas: 1, deletionDelay: 12s")
	s.settings(nil)
	st := s.awaitPhase("pool", v1alpha1.PhaseWaiting, "will be deleted at")
	assert.Equal(t, []any{false, v1alpha1.ReasonPendingDeletion}, []any{st.Locked, st.Reason})
	s.awaitSeries("deletion_time_seconds", "pool", float64(st.DeleteAt.Unix()))
	assert.Contains(t, s.plugin("status pool"), "put its entry back")
	s.poll("a Warning", func() bool {
		var events corev1.EventList
		s.must(s.Client.List(s.ctx, &events, client.InNamespace(s.ns), client.MatchingFields{"reason": v1alpha1.ReasonPendingDeletion, "type": corev1.EventTypeWarning}))
		return len(events.Items) > 0
	})

	s.operator.Stop(sigkill)
	s.remove(v1alpha1.PoolRolloutKind, "pool")
	s.putTemplate("agent", scene.NewSpec("by-hand"))
	s.startOperator()
	s.awaitGone(agentsandbox.Pool, "pool")
	assert.False(t, time.Now().Before(st.DeleteAt.Time), "it was deleted early")
	s.awaitLetGo("pool")
	s.awaitGone(agentsandbox.Template, "agent")
	for _, event := range s.record().Events {
		if at := snapshot.RolloutOf(event.Object).Status.DeleteAt; at != nil {
			assert.Equal(t, st.DeleteAt.Unix(), at.Unix(), "the deadline has moved")
		}
	}
	s.poll("the history to go", func() bool {
		left, err := s.Client.All(s.ctx, store.Kind, client.InNamespace(s.ns))
		return err == nil && len(left) == 0
	})
}

func TestAModuleConfigThatIsDeletedAndAppliedAgainDoesNothingToAPool(t *testing.T) {
	s := alone(t)
	notOnDeckhouse(t)
	s.givenManaged("replicas: 1, deletionDelay: 5m")
	s.expectNoRoll("pool", func() {
		s.must(s.Client.Remove(s.ctx, moduleconfig.Kind, "", v1alpha1.ModuleName))
		s.awaitPhase("pool", v1alpha1.PhaseWaiting, "will be deleted at")
		s.manage(revision("rev-1", nil), "replicas: 1")
		st := s.awaitPhase("pool", v1alpha1.PhaseSteady, "")
		assert.Equal(t, []any{true, 1}, []any{st.DeleteAt == nil, st.Rollouts})
	})
}

// Each pool here has a deletionDelay of 0.
func TestAPoolIsKeptWhereTheInstructionToDeleteItIsNotClear(t *testing.T) {
	for name, edit := range map[string]func(*story){
		"Keep is added beside a mistake": func(s *story) {
			s.manage(revision("rev-1", nil), "replicas: 1, deletionPolicy: Keep, verify: [{name: nothing}]")
			s.awaitPhase("pool", v1alpha1.PhaseFailed, "needs exactly one of")
		},
		"Keep is misspelt, which refuses all the settings": func(s *story) {
			notOnDeckhouse(s)
			s.manage(revision("rev-1", nil), "replicas: 1, deletionPolcy: Keep")
			s.awaitConfigMessage("deletionPolcy")
		},
		"template is dropped and replicas left": func(s *story) {
			s.settings(nil, "name: pool, replicas: 1")
			s.awaitPhase("pool", v1alpha1.PhaseFailed, "is for managed pools")
		},
		"Keep is set in the edit that disables the module": func(s *story) {
			notOnDeckhouse(s) // TestOnDeckhouseOnlyAnExplicitDisableDeletesAPool has this case.
			s.must(s.edit(s.ctx, func() {
				tree.Objects(s.parts[s.ns], "pools")[0]["deletionPolicy"], s.disabled = "Keep", true
			}))
			s.awaitLetGo("pool")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := alone(t)
			s.givenManaged("replicas: 1")
			members := s.memberNames("pool")
			edit(s)
			s.settings(nil)
			s.awaitLetGo("pool")
			assert.Equal(t, members, s.memberNames("pool"))
		})
	}
}

func TestAMistypedNamespaceDeletesNothing(t *testing.T) {
	s := alone(t)
	s.givenManaged("replicas: 1")
	s.expectNoRoll("pool", func() {
		s.manage(revision("rev-1", nil), "replicas: 1, namespace: typo-"+s.ns)
		s.awaitPhase("pool", v1alpha1.PhaseFailed, `names namespace "typo-`+s.ns+`", which does not exist`)
	})
	s.settings(nil)
	s.awaitGone(agentsandbox.Pool, "pool")
}

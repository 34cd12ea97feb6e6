package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// onRelease begins a story on a cluster of its own that runs the released operator.
func onRelease(t *testing.T, commit string) *story {
	notOnDeckhouse(t)
	return apartWith(t, cluster.Options{}, func(on *stage) error {
		on.onlyReleasedSettings = true
		released, err := tools.Released(t.Context(), commit)
		if err == nil {
			on.operator, err = on.StartOperator(t.Context(), cluster.OperatorOptions{Binary: filepath.Join(released, "bin", "sandbox-rollout")})
		}
		return err
	})
}

// upgrade replaces the operator with this checkout's.
func (s *story) upgrade() {
	s.operator.Stop(syscall.SIGTERM)
	next, err := s.StartOperator(s.ctx, cluster.OperatorOptions{Binary: *binary, Proxy: s.operator.Proxy})
	s.must(err)
	s.operator = next
}

func TestAnUpgradeTakesHeritageOffAllThatOthersMustWrite(t *testing.T) {
	needsSlow(t)
	s := onRelease(t, cluster.FirstRelease)
	all := templates{"agent": revision("rev-1", nil)}
	pool := "name: pool, template: agent, replicas: 1, verify: [{name: smoke, " + job(scene.Tag, "0s", "") + "}]"
	s.settings(all, pool, "name: kept, template: agent, templateName: kept, replicas: 0, deletionPolicy: Keep")
	s.awaitOpen("pool", "rev-1")
	s.awaitOpen("kept", "rev-1")
	s.settings(all, pool)
	s.awaitLetGo("kept")
	pause := kube.MergePatch(scene.YAML("spec: {pause: true}"))
	require.ErrorContains(t, s.Person.Patch(s.ctx, kube.Object(v1alpha1.PoolRolloutKind, s.ns, "pool"), pause), "only Deckhouse may write")
	require.Zero(t, s.policies(), "agent-sandbox may not write the template")

	s.upgrade()
	for _, kind := range []schema.GroupVersionKind{
		agentsandbox.Template, agentsandbox.Pool, v1alpha1.PoolRolloutKind, snapshot.SecretKind, snapshot.ConfigMapKind,
		jobKind, appsv1.SchemeGroupVersion.WithKind("ControllerRevision"),
	} {
		s.poll("no "+kind.Kind+" to have the label", func() bool {
			labelled, err := s.Client.All(s.ctx, kind, client.MatchingLabels{"heritage": "deckhouse"})
			return err == nil && len(labelled) == 0
		})
	}
	s.poll("both templates' NetworkPolicies", func() bool { return s.policies() == 2 })
	assert.Contains(t, s.plugin("pause pool"), "is paused")
}

func TestAnUpgradeMidRollAndWhileFailedMovesNoLockAndRollsNothingAnew(t *testing.T) {
	s := onRelease(t, cluster.FirstRelease)
	// The released operator labels its objects so that only Deckhouse may write them.
	s.must(s.Client.Remove(s.ctx, admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding"), "", "heritage"))
	set := func(name string) {
		checks := map[string]string{"failed": "", "stepping": ""}
		if name != "rev-1" {
			checks["failed"] = "verify: [{name: never, timeout: 1s, fields: [{path: .spec.absent, value: 1}]}]"
			checks["stepping"] = "beforeRoll: [{name: smoke, " + job(scene.Tag, "25s", "") + "}]"
		}
		s.settings(templates{"agent": revision(name, plain().Boot("2s")), "still": revision("rev-1", nil)},
			"name: rolling, template: agent, templateName: rolling, replicas: 6, strategy: {maxSurge: 1}, preflight: {enabled: false}",
			"name: failed, template: agent, templateName: failed, replicas: 1, "+checks["failed"],
			"name: stepping, template: agent, templateName: stepping, replicas: 0, "+checks["stepping"],
			"name: steady, template: still, replicas: 1")
	}
	pools := []string{"rolling", "failed", "stepping", "steady"}
	set("rev-1")
	for _, pool := range pools {
		s.awaitOpen(pool, "rev-1")
	}
	version := s.catchUp()
	set("rev-2")
	s.awaitSetAside("rolling")
	s.ask("rolling", "pause: true")
	s.awaitPhase("failed", v1alpha1.PhaseFailed, "The pool is on rev-1")
	s.awaitReady("failed", 1)
	s.ask("rolling", "pause: false")
	s.awaitPhase("rolling", v1alpha1.PhaseRolling, "")
	untouched := slices.Concat(s.memberNames("failed"), s.memberNames("steady"))

	s.upgrade()
	for _, pool := range []string{"rolling", "stepping"} {
		assert.Equal(t, 2, s.awaitOpen(pool, "rev-2").Rollouts, pool)
	}
	assert.Equal(t, summary{closed: 1, opened: 1, fewestReady: 6, mostSetAside: 1}, s.since(version, "rolling"))
	assert.Equal(t, []int{1, 0, 0}, []int{s.since(version, "failed").closed, s.since(version, "failed").opened, s.since(version, "steady").closed})
	assert.Equal(t, untouched, slices.Concat(s.memberNames("failed"), s.memberNames("steady")))
	assert.Equal(t, 1, s.created("jobs"))

	// What was migrated no longer rests on the PoolRollout.
	s.remove(v1alpha1.PoolRolloutKind, "failed")
	s.leaveAlone(2)
	assert.Equal(t, 2, s.awaitPhase("failed", v1alpha1.PhaseFailed, "The pool is on rev-1").Rollouts)
	assert.Contains(t, s.plugin("diff rolling"), "rev-1")
	assert.Contains(t, s.plugin("retry failed"), "tries rev-2 again")
	s.awaitStatus("failed", "to fail again", func(st status) bool {
		return st.Rollouts == 3 && strings.Contains(st.Message, "The pool is on rev-1")
	})
}

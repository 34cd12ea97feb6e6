package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func TestWhatTheLastReleaseStoredOpensWhole(t *testing.T) {
	s := onRelease(t, cluster.LastRelease)
	const never = "verify: [{name: never, timeout: 1s, fields: [{path: .spec.absent, value: 1}]}]"
	set := func(name, check string) {
		s.settings(templates{"agent": revision(name, nil)},
			"name: failed, template: agent, templateName: failed, replicas: 1, "+check,
			"name: paused, template: agent, templateName: paused, replicas: 1",
			"name: stepping, template: agent, templateName: stepping, replicas: 1, beforeRoll: [{name: go, timeout: 9m, "+gate+"}]",
			"name: guarded")
		s.putTemplate("theirs", scene.NewSpec(name))
	}
	s.guardedPool("guarded", "theirs", "live", 1)
	s.openGate()
	set("rev-1", "")
	pools := []string{"failed", "paused", "stepping", "guarded"}
	for _, pool := range pools {
		s.awaitOpen(pool, "rev-1")
	}
	s.remove(configMapKind, "gate")
	s.ask("paused", "pause: true")
	set("rev-2", never)
	s.awaitPhase("failed", v1alpha1.PhaseFailed, "The pool is on rev-1")
	s.awaitPhase("stepping", v1alpha1.PhaseRolling, `step "go"`)
	s.awaitOpen("guarded", "rev-2")
	var members []string
	histories := map[string][]v1alpha1.Outcome{}
	for _, pool := range pools {
		s.awaitReady(pool, 1)
		members, histories[pool] = append(members, s.memberNames(pool)...), s.status(pool).History
	}
	version := s.catchUp()

	s.upgrade()
	for _, pool := range pools {
		s.poll(pool+" to be migrated", func() bool {
			return strings.Contains(s.storedRecord(pool).GetAnnotations()[v1alpha1.RecordAnnotation], `"format":3`)
		})
		// What was migrated does not rest on the PoolRollout.
		s.remove(v1alpha1.PoolRolloutKind, pool)
	}
	s.catchUp()
	s.awaitPhase("failed", v1alpha1.PhaseFailed, "The pool is on rev-1")
	s.awaitPhase("paused", v1alpha1.PhasePaused, "rev-2")
	s.awaitPhase("stepping", v1alpha1.PhaseRolling, `step "go"`)
	s.awaitOpen("guarded", "rev-2")
	for _, pool := range pools {
		moved := s.since(version, pool)
		assert.Equal(t, []int{0, 0}, []int{moved.closed, moved.opened}, pool)
		assert.Equal(t, histories[pool], s.status(pool).History, pool)
		assert.True(t, slices.Contains(members, s.memberNames(pool)[0]), pool)
	}
	assert.Contains(t, s.plugin("diff guarded"), "rev-1")

	s.openGate()
	s.plugin("resume paused")
	s.awaitOpen("paused", "rev-2")
	s.awaitOpen("stepping", "rev-2")
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// givenOpenGuard is a guarded pool of one member, which is open at rev-1. Its team edits "agent".
func (s *story) givenOpenGuard(more string) {
	s.putTemplate("agent", scene.NewSpec("rev-1"))
	s.guardedPool("pool", "agent", "agent-live", 1)
	s.settings(nil, "name: pool, "+more)
	s.awaitOpen("pool", "rev-1")
}

func TestAGuardedPoolStaysFailedThroughAModuleConfigThatIsDeletedAndAppliedAgain(t *testing.T) {
	s := alone(t)
	notOnDeckhouse(t)
	const entry = "name: pool, deletionDelay: 5m, verify: [{name: go, timeout: 1s, " + gate + "}]"
	s.givenOpenGuard("")
	s.settings(nil, entry)
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1")
	before := s.revisionsOf("agent-live")

	s.must(s.Client.Remove(s.ctx, moduleconfig.Kind, "", v1alpha1.ModuleName))
	assert.True(t, s.awaitPhase("pool", v1alpha1.PhaseFailed, "its rules hold until").Locked)
	s.settings(nil, entry)
	assert.Len(t, s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1").History, 2)
	assert.Equal(t, before, s.revisionsOf("agent-live"))
}

func TestAPoolIsPausedUntilResumeAlthoughItsPoolRolloutIsDeleted(t *testing.T) {
	s := together(t)
	s.givenOpenGuard("")
	s.plugin("pause pool --reason incident")
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.awaitStatus("pool", "to be paused with rev-2", func(st status) bool { return st.Phase == v1alpha1.PhasePaused && st.Locked })
	uid := s.get(v1alpha1.PoolRolloutKind, "pool").GetUID()
	s.remove(v1alpha1.PoolRolloutKind, "pool")
	s.await("a new PoolRollout with the pause", func() bool {
		object := s.get(v1alpha1.PoolRolloutKind, "pool")
		return object != nil && object.GetUID() != uid && tree.Text(object.Object, "spec", "pauseReason") == "incident"
	})
	s.leaveAlone(1)
	assert.Equal(t, "rev-1", witness.Marker(s.get(agentsandbox.Template, "agent-live")))
	s.plugin("resume pool")
	s.awaitOpen("pool", "rev-2")
}

func TestANetworkPolicyIsLiveOnceItsPreflightHasPassed(t *testing.T) {
	s := together(t)
	policy := func(port int) scene.Spec {
		return scene.NewSpec("rev-1").With("networkPolicy: {egress: [{ports: [{port: %d}]}]}", port)
	}
	live := func() string {
		return fmt.Sprint(tree.Object(s.get(agentsandbox.Template, "agent-live").Object, "spec", "networkPolicy"))
	}
	s.putTemplate("agent", policy(443))
	s.guardedPool("pool", "agent", "agent-live", 1)
	s.settings(nil, "name: pool")
	s.awaitOpen("pool", "rev-1")
	members := s.memberNames("pool")

	s.settings(nil, "name: pool, preflight: {steps: [{name: go, "+gate+"}]}")
	s.leaveAlone(1)
	s.putTemplate("agent", policy(8443))
	s.awaitPhase("pool", v1alpha1.PhasePreflight, `step "go"`)
	assert.Contains(t, live(), "port:443")
	s.awaitRolled("pool", s.openGate)
	assert.Contains(t, live(), "port:8443")
	assert.Equal(t, members, s.memberNames("pool"))
}

func TestClaimsAreServedWhileARunningPoolGetsItsGuardAndItsEntry(t *testing.T) {
	for name, c := range map[string]struct {
		replicas int
		edit     scene.Spec
	}{
		"as it is":               {2, nil},
		"with no members":        {0, nil},
		"with a bad edit before": {2, scene.NewSpec("rev-2").Tag(cluster.TagMissing)},
	} {
		t.Run(name, func(t *testing.T) {
			s := together(t)
			s.putTemplate("agent", scene.NewSpec("rev-1"))
			s.put(scene.Pool(s.ns, "pool", "agent", c.replicas))
			s.awaitReady("pool", c.replicas)
			// The operator has seen the pool once it has answered for one that came after it.
			s.put(scene.Pool(s.ns, "later", "absent", 0))
			s.settings(nil, "selector: {matchLabels: {guard: 'on'}}, preflight: {steps: [{name: go, "+gate+"}]}", "name: later")
			s.awaitPhase("later", v1alpha1.PhaseWaiting, "which the pool points at")
			if c.edit != nil {
				s.putTemplate("agent", c.edit)
			}

			s.patch(agentsandbox.Pool, "pool", "{metadata: {labels: {guard: 'on'}, annotations: {%s: agent}}, spec: {sandboxTemplateRef: {name: agent-live}}}",
				v1alpha1.SourceAnnotation)
			for range 3 {
				assert.Equal(t, "rev-1", witness.Marker(s.claim("pool").Sandbox))
			}
			if s.openGate(); c.edit == nil {
				s.awaitOpen("pool", "rev-1")
			} else {
				s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1")
			}
		})
	}
}

func TestProductionWaitsWhileStagingHasNotPassedItsNewestContentOfAName(t *testing.T) {
	s := together(t)
	for _, name := range []string{"staging", "prod"} {
		s.putTemplate(name, scene.NewSpec("rev-1"))
		s.guardedPool(name, name, name+"-live", 0)
	}
	s.settings(nil, everyPool+"after: {pools: [staging]}")
	s.awaitOpen("prod", "rev-1")
	s.putTemplate("staging", scene.NewSpec("rev-2"))
	s.awaitOpen("staging", "rev-2")
	s.putTemplate("staging", scene.NewSpec("rev-2").Tag(cluster.TagMissing))
	s.awaitPhase("staging", v1alpha1.PhaseFailed, "cannot pull image")

	s.putTemplate("prod", scene.NewSpec("rev-2").WithContainer("workingDir: /prod"))
	s.awaitPhase("prod", v1alpha1.PhaseWaiting, "rev-2 waits for "+s.ns+"/staging")
	s.putTemplate("staging", scene.NewSpec("rev-2").WithContainer("workingDir: /mended"))
	s.awaitOpen("prod", "rev-2")
}

func TestUndoGoesBackAfterTenRestarts(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 0, preflight: {enabled: false}")
	s.manage(revision("rev-2", nil), "replicas: 0, preflight: {enabled: false}")
	s.awaitOpen("pool", "rev-2")
	for i := range 10 {
		s.awaitRolled("pool", func() { s.ask("pool", fmt.Sprintf("restart: '%d'", i)) })
	}
	printed := s.run(s.pluginCommand("undo pool --dry-run"))
	assert.True(t, strings.Contains(printed.err, "from rev-2 back to rev-1"), printed.err)
}

package e2e

import (
	"cmp"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

const howToTurnTheGuardOff = "set its sandboxTemplateRef to agent and remove its annotation " + v1alpha1.SourceAnnotation

var outlastsAnUninstall = []string{
	"CustomResourceDefinition poolrollouts.sandbox.deckhouse.io", "CustomResourceDefinition poolpolicies.sandbox.deckhouse.io",
	"ValidatingAdmissionPolicy " + v1alpha1.PolicyBindingName, "ValidatingAdmissionPolicyBinding " + v1alpha1.PolicyBindingName,
}

// givenGuardAndUsersSecret is a guarded pool that is open at rev-1, and a Secret of the user's in the operator's namespace.
func (s *story) givenGuardAndUsersSecret() {
	s.put(kube.Object(snapshot.SecretKind, v1alpha1.DefaultNamespace, "git"))
	s.putTemplate("agent", scene.NewSpec("rev-1"))
	s.guardedPool("pool", "agent", "agent-live", 1)
	s.settings(nil, "name: pool")
	s.awaitOpen("pool", "rev-1")
	s.awaitReady("pool", 1)
}

func (s *story) expectUsersSecretToStay() {
	namespace, err := s.Client.Find(s.ctx, snapshot.NamespaceKind, "", v1alpha1.DefaultNamespace)
	s.must(err)
	require.NotNil(s, namespace)
	assert.Nil(s, namespace.GetDeletionTimestamp(), "the namespace is being deleted")
	secret, err := s.Client.Find(s.ctx, snapshot.SecretKind, v1alpha1.DefaultNamespace, "git")
	s.must(err)
	assert.NotNil(s, secret)
}

func TestAnUninstallLeavesWhatIsTheUsersAndNamesEachGuardedPool(t *testing.T) {
	notOnDeckhouse(t)
	s := apart(t, cluster.Options{})
	s.create("{apiVersion: sandbox.deckhouse.io/v1alpha1, kind: PoolRollout, metadata: {name: from-git}}")
	s.givenGuardAndUsersSecret()
	s.operator.Stop(syscall.SIGTERM)
	s.over = true

	result := s.run(s.command(cmp.Or(*binary, filepath.Join(s.Root, "bin", "sandbox-rollout")), "uninstall"))
	require.Zero(t, result.code, result.err)
	s.expectUsersSecretToStay()
	s.expectNoMark(agentsandbox.Template, "agent-live")
	theirs, err := s.Client.Find(s.ctx, v1alpha1.PoolRolloutKind, s.ns, "from-git")
	assert.NoError(t, err)
	assert.NotNil(t, theirs)
	assert.ElementsMatch(t, outlastsAnUninstall, s.labelledAsOurs())
	assert.Contains(t, result.err, "SandboxWarmPool "+s.ns+"/pool is no longer guarded")
	require.Contains(t, result.err, howToTurnTheGuardOff)
	s.awaitEvent("Warning", "GuardStopped", howToTurnTheGuardOff)
}

func TestADisableNamesEachGuardedPoolAndTheNextEnableGuardsItAgain(t *testing.T) {
	s := alone(t)
	s.givenGuardAndUsersSecret()
	members := s.memberNames("pool")
	whileDisabled := func(do func()) {
		disable := func() { s.must(s.edit(s.ctx, func() { s.disabled = true })) }
		if *onDeckhouse {
			s.disableAndWait(disable)
		} else {
			disable()
		}
		s.awaitLetGo("pool")
		s.await("the live copy to be handed back", func() bool { return len(s.get(agentsandbox.Template, "agent-live").GetAnnotations()) == 0 })
		s.expectNoMark(agentsandbox.Template, "agent-live")
		do()
		s.enable()
	}

	whileDisabled(func() {
		s.awaitEvent("Warning", "GuardStopped", howToTurnTheGuardOff)
		s.expectUsersSecretToStay()
	})
	s.awaitOpen("pool", "rev-1")
	s.await("the live copy to be ours again", func() bool {
		return snapshot.TemplateOf(s.get(agentsandbox.Template, "agent-live")).CopyOf == "agent"
	})
	assert.Equal(t, members, s.memberNames("pool"))

	// An edit that was made meanwhile is checked like any other.
	whileDisabled(func() {
		s.putTemplate("agent", scene.NewSpec("bad").Tag(cluster.TagMissing))
	})
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "cannot pull image")
	assert.Equal(t, "rev-1", witness.Marker(s.get(agentsandbox.Template, "agent-live")))
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.awaitOpen("pool", "rev-2")
}

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func TestTheClaimGateRefusesOnlyNewClaimsOnThatPoolAndOpensOnAFailure(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 1, "lock: {blockClaims: true}")
	earlier := s.claim("pool")
	s.awaitReady("pool", 1)
	s.putTemplate("agent", endless())

	assert.ErrorContains(t, s.awaitGate("pool", true), "pool pool is rolling to revision rev-2 and still has stale sandboxes: try again")
	assert.NoError(t, s.dryRun(scene.NewClaim(s.ns, "another")))
	assert.NoError(t, s.dryRun(scene.NewClaim(s.newNamespace(""), "pool")))
	s.patch(agentsandbox.Claim, earlier.Claim, "metadata: {labels: {still: editable}}")

	s.ask("pool", "abort: now")
	assert.NoError(t, s.awaitGate("pool", false))
	s.putTemplate("agent", scene.NewSpec("rev-3"))
	s.awaitOpen("pool", "rev-3")
	assert.NoError(t, s.awaitGate("pool", false))
}

func TestTheClaimGateOpensByItselfWhenWeAreGone(t *testing.T) {
	s := alone(t)
	needsSlow(t)
	s.terms.Unfinished = true
	s.givenWatched(scene.NewSpec("rev-1"), 1, "lock: {blockClaims: true}")
	s.putTemplate("agent", endless())
	assert.Error(t, s.awaitGate("pool", true))
	s.operator.Stop(sigkill)
	assert.NoError(t, s.awaitGate("pool", false))
}

func TestEachChangeOfPhaseIsOneEvent(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 4, "preflight: {enabled: true}")
	s.expectRoll("pool", func() { s.putTemplate("agent", scene.NewSpec("rev-2")) })
	var events corev1.EventList
	s.poll("the last Event", func() bool {
		s.must(s.Client.List(s.ctx, &events, client.InNamespace(s.ns), client.MatchingFields{"source": v1alpha1.ModuleName}))
		return len(events.Items) >= 4
	})
	slices.SortFunc(events.Items, func(a, b corev1.Event) int { return strings.Compare(a.Name, b.Name) })
	var reasons []string
	for _, event := range events.Items {
		reasons = append(reasons, event.Reason)
	}
	assert.Equal(t, []string{"Steady", "Preflight", "Rolling", "Steady"}, reasons)
}

// as returns a client for a user who has a built-in role in the story's namespace.
func (s *story) as(role string) *kube.Client {
	s.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: User, name: %[1]s}]}`, role)
	config := rest.CopyConfig(s.Client.Config)
	config.Impersonate.UserName = role
	c, err := kube.New(config)
	s.must(err)
	s.poll(role+" to be able to read", func() bool {
		_, err := c.All(s.ctx, v1alpha1.PoolRolloutKind, client.InNamespace(s.ns))
		return err == nil
	})
	return c
}

func TestViewersReadAndEditorsSteerTheirOwnNamespace(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 0")
	viewer, editor := s.as("view"), s.as("edit")
	rollout, pause := kube.Object(v1alpha1.PoolRolloutKind, s.ns, "pool"), kube.MergePatch(scene.YAML("spec: {pause: true}"))

	assert.True(t, apierrors.IsForbidden(viewer.Patch(s.ctx, rollout, pause)))
	assert.NoError(t, editor.Patch(s.ctx, rollout, pause))
	assert.True(t, apierrors.IsForbidden(editor.Status().Patch(s.ctx, rollout, pause)))
	_, err := editor.All(s.ctx, v1alpha1.PoolRolloutKind)
	assert.True(t, apierrors.IsForbidden(err))
}

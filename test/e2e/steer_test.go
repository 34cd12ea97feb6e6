package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

const person = "system:serviceaccount:people:person"

var configMapKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")

func (s *story) expectExit(line string, code int, saying string) {
	s.Helper()
	result := s.run(s.pluginCommand(line + " --detailed-exit-code"))
	assert.Equal(s, code, result.code, "%s: %s", line, result.err)
	assert.Contains(s, result.err, saying, line)
}

func (s *story) awaitServing(revision string) {
	s.Helper()
	s.poll("the lock to serve "+revision, func() bool {
		var secret corev1.Secret
		s.must(s.Client.Get(s.ctx, client.ObjectKey{Namespace: s.ns, Name: "pool-lock"}, &secret))
		return string(secret.Data[v1alpha1.LockKeyServingRevision]) == revision
	})
}

func TestAPausedPoolIsLockedButServesClaimsUntilItMoves(t *testing.T) {
	s := together(t)
	const entry = "replicas: 1, lock: {blockClaims: true}, preflight: {enabled: false}"
	s.terms.SkipsPreflight, s.terms.Unfinished = true, true
	s.givenManaged(entry)
	s.plugin("pause pool")
	s.manage(revision("rev-2", endless()), entry)
	assert.Contains(t, s.plugin("status pool"), "Paused, locked")
	s.leaveAlone(1)
	require.NoError(t, s.dryRun(scene.NewClaim(s.ns, "pool")))
	s.awaitServing("rev-1")
	s.expectRefusal(s.pluginCommand("promote pool --now"), "is paused")
	s.expectRefusal(s.pluginCommand("restart pool"), "is paused")

	s.plugin("resume pool")
	require.ErrorContains(t, s.awaitGate("pool", true), "pool")
	s.awaitServing("")
}

func TestPauseTakesSeveralPoolsAReasonAndATime(t *testing.T) {
	s := together(t)
	s.settings(templates{"agent": revision("rev-1", nil)}, "name: a, template: agent, replicas: 0", "name: b, template: agent, replicas: 0")
	s.awaitOpen("a", "rev-1")
	s.awaitOpen("b", "rev-1")
	s.patch(agentsandbox.Pool, "b", "metadata: {labels: {team: %s}}", s.ns)

	s.expectRefusal(s.pluginCommand("pause a absent"), "/absent is not in the settings")
	s.expectRefusal(s.pluginCommand("pause -l team=none"), "selects no pool")
	assert.Contains(t, s.plugin("resume a"), "is not paused")
	assert.NotContains(t, s.plugin("pause -A -l team="+s.ns+" --reason launch"), "/a ")
	assert.Contains(t, s.plugin("pause a b --for 4s"), "/b is already paused")

	s.awaitPhase("a", v1alpha1.PhasePaused, "paused until")
	s.awaitPhase("a", v1alpha1.PhaseSteady, "")
	s.awaitPhase("b", v1alpha1.PhasePaused, "(launch)")
}

func TestUndoSkipsApprovalAndASecondUndoDoesNothing(t *testing.T) {
	s := alone(t)
	const entry = "replicas: 1, after: {approval: true}"
	s.givenManaged(entry)
	for _, template := range []tree.Map{revision("rev-2", nil), revision("rev-3", plain().Tag(cluster.TagMissing))} {
		s.manage(template, entry)
		s.plugin("approve pool")
		s.run(s.pluginCommand("status pool --wait"))
	}
	assert.Contains(t, s.run(s.pluginCommand("undo pool")).err, "from rev-3 back to rev-2, for "+s.ns+"/pool")
	s.expectRefusal(s.pluginCommand("undo pool"), "already undone")
	s.expectRefusal(s.pluginCommand("undo pool --to-revision rev-2"), "nothing to undo")
	s.awaitOpen("pool", "rev-2")

	s.expectRoll("pool", func() { s.plugin("undo pool --to-revision rev-1") })
	assert.Equal(t, person, s.awaitOpen("pool", "rev-1").History[0].UndoneBy)
}

func TestARestartRunsThePreflightAndCanFail(t *testing.T) {
	s := together(t)
	s.openGate()
	s.givenManaged("replicas: 1, preflight: {steps: [{name: smoke, timeout: 2s, " + gate + "}]}")
	s.remove(configMapKind, "gate")
	s.expectNoRoll("pool", func() {
		s.plugin("restart pool")
		s.expectExit("status pool --wait", 3, "smoke")
	})
	assert.NotEqual(t, v1alpha1.ResultSuccessful, s.status("pool").Steps[0].Result)
	assert.Contains(t, s.plugin("history pool"), "#2 rev-1 (restart) Failed")
	s.awaitEvent("Warning", "Failed", "smoke")

	s.openGate()
	s.expectRenewal(func() { s.plugin("retry pool") })
	s.plugin("status pool --wait")
	assert.Contains(t, s.plugin("history pool"), "rev-1 (restart) Succeeded")
}

func TestTheApproverSeesTheWaitingRevisionAndIsRemembered(t *testing.T) {
	s := together(t)
	const entry = "replicas: 1, after: {approval: true}"
	s.givenManaged(entry)
	s.manage(revision("rev-2", plain().Tag("1.37")), entry)
	s.expectExit("status pool --wait", 5, "rev-2 waits for approval")
	s.expectExit("status pool --wait --stop-at-approval=false --timeout 1s", 4, "within 1s")
	s.expectExit("list --as nobody", 6, "ask an administrator")
	s.awaitEvent("Normal", v1alpha1.ReasonAwaitingApproval, "")

	assert.Contains(t, s.plugin("list"), "rev-1 → rev-2 (waits)")
	assert.Contains(t, s.plugin("diff pool"), "--- rev-1 +++ rev-2")
	s.expectRefusal(s.pluginCommand("approve pool --revision nonsense"), "you can approve rev-2")
	forged := kube.MergePatch(scene.YAML("spec: {approve: rev-2, requestedBy: admin, requestedFor: approve=rev-2}"))
	require.ErrorContains(t, s.Person.Patch(s.ctx, kube.Object(v1alpha1.PoolRolloutKind, s.ns, "pool"), forged), "must be your own name")

	s.plugin("approve pool")
	s.plugin("status pool --wait")
	assert.Contains(t, s.plugin("history pool"), "images: "+scene.Image+":1.37 approved by "+person)

	s.manage(revision("rev-3", nil), entry)
	s.ask("pool", "approve: rev-3")
	assert.Equal(t, "unknown", s.awaitOpen("pool", "rev-3").History[0].ApprovedBy)

	s.expectRoll("pool", func() {
		s.manage(revision("rev-4", nil), entry)
		s.plugin("promote pool")
	})
	assert.Equal(t, person, s.awaitOpen("pool", "rev-4").History[0].PromotedBy)
}

func TestRestrictSteeringGivesEachVerbItsOwnRight(t *testing.T) {
	s := alone(t)
	s.general = tree.Map{"restrictSteering": true}
	const entry = "replicas: 0, after: {approval: true}"
	s.givenManaged(entry)
	s.manage(revision("rev-2", nil), entry)
	editor := s.as("edit")
	allowed := func(request string) func() bool {
		return func() bool {
			return editor.Patch(s.ctx, kube.Object(v1alpha1.PoolRolloutKind, s.ns, "pool"), kube.MergePatch(scene.YAML("spec: {%s}", request)), client.DryRunAll) == nil
		}
	}
	s.poll("the policy", func() bool { return !allowed("approve: rev-2")() })
	s.expectExit("promote pool --as edit", 6, `the verb "promote"`)
	s.plugin("pause pool --as edit")
	s.expectExit("resume pool --as edit", 6, `the verb "resume"`)
	assert.False(t, allowed("pauseUntil: '2020-01-01T00:00:00Z'")())

	s.create("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: approver}, rules: [{apiGroups: [sandbox.deckhouse.io], resources: [poolrollouts], verbs: [approve, resume]}]}")
	s.create("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: approver}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: approver}, subjects: [{kind: User, name: edit}]}")
	s.poll("the role", allowed("approve: rev-2"))
	assert.False(t, allowed("replaceNow: rev-2")())
	s.plugin("resume pool --as edit")
	s.plugin("approve pool --as edit")
	assert.Equal(t, "edit", s.awaitOpen("pool", "rev-2").History[0].ApprovedBy)

	s.general = nil
	s.manage(revision("rev-2", nil), entry)
	s.poll("the policy to go", allowed("replaceNow: rev-2"))
}

func TestATenantNeedsTheInspectRoleToKnowThatAStatusIsCurrent(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 1, "")
	s.as("view")
	s.expectExit("status pool --wait --as view", 6, "pass --revision")
	s.plugin("status pool --wait --revision rev-1 --as view")

	const tenant = " --as d8:sandbox-rollout:inspect"
	s.as("d8:sandbox-rollout:inspect")
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	assert.Contains(t, s.plugin("status pool --wait"+tenant), "every member is on rev-2")
	assert.Contains(t, s.plugin("diff pool"+tenant), "+++ rev-2")
	assert.Contains(t, s.plugin("check"+tenant), "pool rev-2 1 0")
	s.plugin("claims pool" + tenant)
}

func TestAWaitOnProductionFailsWithStagingsInvalidSettings(t *testing.T) {
	s := together(t)
	entries := func(more string) []string {
		return []string{"name: staging, template: agent, templateName: staging, replicas: 0" + more, "name: pool, template: agent, replicas: 0, after: {pools: [staging]}"}
	}
	s.settings(templates{"agent": revision("rev-1", nil)}, entries("")...)
	s.awaitOpen("pool", "rev-1")
	s.settings(templates{"agent": revision("rev-2", nil)}, entries(", overrides: {podTemplate: {spec: {nonsense: 1}}}")...)
	s.expectExit("status pool --wait", 3, "nonsense")
}

package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

func (s *story) policies() int {
	var list networkingv1.NetworkPolicyList
	s.must(s.Client.List(s.ctx, &list, client.InNamespace(s.ns)))
	return len(list.Items)
}

func TestAMissingPoolOrTemplateLocksWithTheReason(t *testing.T) {
	s := together(t)
	s.settings(nil, "name: pool")
	assert.True(t, s.awaitPhase("pool", v1alpha1.PhaseWaiting, "SandboxWarmPool "+s.ns+"/pool does not exist").Locked)
	s.put(scene.Pool(s.ns, "pool", "agent", 1))
	assert.True(t, s.awaitPhase("pool", v1alpha1.PhaseWaiting, "SandboxTemplate "+s.ns+"/agent").Locked)
	s.putTemplate("agent", scene.NewSpec("rev-1"))
	s.awaitOpen("pool", "rev-1")

	s.remove(agentsandbox.Pool, "pool")
	assert.True(t, s.awaitPhase("pool", v1alpha1.PhaseWaiting, "does not exist").Locked)
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.put(scene.Pool(s.ns, "pool", "agent", 1))
	s.awaitOpen("pool", "rev-2")
}

func TestALockThatIsTamperedWithIsRestored(t *testing.T) {
	s := together(t)
	s.terms.Unfinished = true
	s.givenWatched(scene.NewSpec("rev-1"), 1, "")
	s.putTemplate("agent", endless())
	s.awaitSetAside("pool")
	for _, tamper := range []func(){
		func() { s.remove(snapshot.SecretKind, "pool-lock") },
		func() { s.patch(snapshot.SecretKind, "pool-lock", "metadata: {annotations: null}") },
		func() { s.patch(snapshot.SecretKind, "pool-lock", "stringData: {locked: 'false', revision: rev-2}") },
		func() {
			s.patch(snapshot.SecretKind, "pool-lock", "{metadata: {labels: null}, stringData: {locked: 'false'}, immutable: true}")
		},
	} {
		tamper()
		s.catchUp()
		s.await("the lock to be whole again", func() bool {
			lock, _ := s.lock("pool")
			return lock == witness.Lock{Locked: true, Revision: "rev-1", TargetRevision: "rev-2"}
		})
	}
}

func TestAManagedTemplateOrPoolThatIsEditedOrDeletedIsRestored(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 2")
	spec := s.get(agentsandbox.Template, "agent").Object["spec"]
	for _, tamper := range []func(){
		func() { s.patch(agentsandbox.Template, "agent", "spec: {podTemplate: {spec: {hostname: by-hand}}}") },
		func() { s.putTemplate("agent", scene.NewSpec("by-hand")) },
		func() { s.remove(agentsandbox.Template, "agent") },
		func() { s.patch(agentsandbox.Pool, "pool", "spec: {replicas: 3, updateStrategy: {type: Recreate}}") },
	} {
		tamper()
		s.catchUp()
		s.await("the template and the pool to be restored", func() bool {
			template, pool := s.get(agentsandbox.Template, "agent"), snapshot.PoolOf(s.get(agentsandbox.Pool, "pool"))
			return template != nil && assert.ObjectsAreEqual(spec, template.Object["spec"]) && pool.Replicas == 2 && pool.UpdateStrategy == agentsandbox.OnReplenish
		})
		s.awaitOpen("pool", "rev-1")
	}
	s.awaitReady("pool", 2)
	s.leaveAlone(1)
	s.awaitOpen("pool", "rev-1")
}

func TestADisableLeavesNothingButWhatClaimsNeed(t *testing.T) {
	s := alone(t)
	s.putTemplate("theirs", scene.NewSpec("rev-1"))
	s.put(scene.Pool(s.ns, "watched", "theirs", 2))
	s.settings(templates{"agent": revision("rev-1", nil)}, "name: pool, template: agent, replicas: 1", "name: watched")
	s.awaitOpen("pool", "rev-1")
	s.awaitOpen("watched", "rev-1")
	s.awaitReady("watched", 2)
	claimed := s.claim("pool")
	s.putTemplate("theirs", endless())
	s.awaitSetAside("watched")
	s.awaitReady("pool", 1)

	s.must(s.edit(s.ctx, func() { s.disabled = true }))
	s.awaitLetGo("watched")
	s.awaitLetGo("pool")
	s.awaitGone(agentsandbox.Pool, "pool")
	s.expectAlive(claimed.Sandbox)
	assert.Equal(t, 2, s.policies())

	s.putTemplate("theirs", scene.NewSpec("rev-1"))
	s.must(s.edit(s.ctx, func() { s.disabled = false }))
	s.awaitOpen("pool", "rev-1")
	s.awaitOpen("watched", "rev-1")
}

func TestARenamedPoolLeavesItsTemplateToItsClaimsAndNoSeries(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	claimed := s.claim("pool")
	s.awaitSeries("locked", "pool", 0)

	s.settings(templates{"agent": revision("rev-1", nil)}, "name: renamed, template: agent, templateName: renamed, replicas: 1")
	s.awaitOpen("renamed", "rev-1")
	s.awaitLetGo("pool")
	s.awaitGone(agentsandbox.Pool, "pool")
	s.leaveAlone(2)
	page, err := s.operator.Get(s.ctx, "/metrics/hooks")
	s.must(err)
	assert.NotRegexp(t, `namespace="`+s.ns+`".*pool="pool"`, page)
	s.expectAlive(claimed.Sandbox)
	assert.Equal(t, 2, s.policies())

	s.remove(agentsandbox.Claim, claimed.Claim)
	s.awaitGone(agentsandbox.Template, "agent")
}

func TestAPoolThatBecomesWatchedOrHasThePolicyKeepStays(t *testing.T) {
	s := together(t)
	all := templates{"agent": revision("rev-1", nil)}
	s.settings(all, "name: pool, template: agent, replicas: 1", "name: kept, template: agent, replicas: 1, deletionPolicy: Keep")
	s.awaitOpen("pool", "rev-1")
	s.awaitOpen("kept", "rev-1")
	members := slices.Concat(s.memberNames("pool"), s.memberNames("kept"))

	s.settings(nil, "name: pool")
	s.awaitLetGo("kept")
	s.awaitStatus("pool", "to be watched", func(st status) bool { return st.DeletionPolicy == "" })
	s.settings(nil)
	s.awaitLetGo("pool")
	s.leaveAlone(1)
	assert.Equal(t, members, slices.Concat(s.memberNames("pool"), s.memberNames("kept")))
	s.expectNoMark(agentsandbox.Pool, "pool")
	s.expectNoMark(agentsandbox.Pool, "kept")
	s.expectNoMark(agentsandbox.Template, "agent")

	// What nobody has claimed since needs no `adopt`, and a server-side apply meets no conflict.
	applied := scene.Object(agentsandbox.Template, s.ns, "agent", scene.NewSpec("theirs"))
	assert.NoError(t, s.Client.Patch(s.ctx, applied, client.Apply, client.FieldOwner("helm"), client.DryRunAll))
	s.expectNoRoll("pool", func() { s.givenManaged("replicas: 1") })
}

func TestAgentSandboxMayArriveAfterUs(t *testing.T) {
	s := apart(t, cluster.Options{Bare: true})
	s.manage(revision("rev-1", nil), "replicas: 0")
	var st status
	s.poll("the pool to say what is missing", func() bool {
		if object, _ := s.Client.Find(s.ctx, v1alpha1.PoolRolloutKind, s.ns, "pool"); object != nil {
			st = snapshot.RolloutOf(object).Status
		}
		return st.Phase != ""
	})
	assert.Contains(t, st.Message, "install agent-sandbox")
	assert.True(t, st.Locked)
	s.poll("the main queue to have run Helm", func() bool {
		return s.PersonMaySteer(s.ctx)
	})

	s.must(s.InstallAgentSandbox(s.ctx))
	s.must(s.witness.Watch(s.ctx, s.ns))
	s.manage(revision("rev-1", nil), "replicas: 1")
	s.awaitReady("pool", 1)
	s.awaitOpen("pool", "rev-1")
	s.expectRoll("pool", func() { s.manage(revision("rev-2", nil), "replicas: 1") })
}

func TestAWatchedPoolStaysLockedUntilItsTemplateIsTheRevisionAskedFor(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("v41"), 1, "")
	s.settings(nil, "name: pool, revision: v42")
	st := s.awaitPhase("pool", v1alpha1.PhaseWaiting, "asks for v42")
	assert.Equal(t, []any{true, "v41", "v42"}, []any{st.Locked, st.Revision, st.TargetRevision})
	s.putTemplate("agent", scene.NewSpec("v42"))
	s.awaitOpen("pool", "v42")
}

func TestAUsersSecretIsLockedWhileAnyOfItsPoolsIsAndKeepsItsData(t *testing.T) {
	s := together(t)
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: context, labels: {team: a}}, stringData: {password: hunter2}}")
	for _, name := range []string{"a", "b"} {
		s.putTemplate(name, scene.NewSpec("rev-1"))
		s.put(scene.Pool(s.ns, name, name, 1))
		s.awaitReady(name, 1)
	}
	s.settings(nil, "name: a, lock: {secretName: context}", "name: b, lock: {secretName: context}", "name: c, lock: {secretName: absent}")
	s.awaitOpen("a", "rev-1")
	s.awaitOpen("b", "rev-1")
	s.awaitPhase("c", v1alpha1.PhaseFailed, "Secret "+s.ns+"/absent does not exist")
	locked := func() bool {
		return s.get(snapshot.SecretKind, "context").GetAnnotations()[v1alpha1.LockedAnnotation] == "true"
	}
	assert.False(t, locked())

	s.putTemplate("a", endless())
	s.awaitSetAside("a")
	s.putTemplate("b", scene.NewSpec("rev-2"))
	s.awaitOpen("b", "rev-2")
	assert.True(t, locked())

	s.settings(nil)
	s.await("our marks to go", func() bool { return len(s.get(snapshot.SecretKind, "context").GetAnnotations()) == 0 })
	secret := s.get(snapshot.SecretKind, "context")
	assert.Equal(t, map[string]string{"team": "a"}, secret.GetLabels())
	assert.Equal(t, tree.Map{"password": "aHVudGVyMg=="}, secret.Object["data"])
	assert.Nil(t, s.get(snapshot.SecretKind, "a-lock"))
	s.awaitLetGo("a")
}

func TestSetAsideMembersDoNotOutliveAnOrphaningDelete(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 1, "")
	old := s.memberNames("pool")[0]
	s.putTemplate("agent", endless())
	s.awaitSetAside("pool")
	s.must(s.Client.Delete(s.ctx, kube.Object(agentsandbox.Pool, s.ns, "pool"), client.PropagationPolicy("Orphan")))
	s.awaitGone(agentsandbox.Sandbox, old)
	s.awaitPhase("pool", v1alpha1.PhaseWaiting, "does not exist")
}

func TestASecretStaysLockedUntilItsPoolIsOpenWhateverTheEntryNamesNext(t *testing.T) {
	s := together(t)
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: context}}")
	s.givenWatched(scene.NewSpec("rev-1"), 1, "mode: Observe, lock: {secretName: context}")
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.awaitLockedEverywhere("pool")
	marks := func() map[string]string { return s.get(snapshot.SecretKind, "context").GetAnnotations() }

	s.settings(nil, "name: pool, mode: Observe, lock: {secretName: Context}")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, `lock.secretName: "Context" is not a valid name`)
	s.settings(nil, "name: pool, mode: Observe")
	s.await("a lock of our own", func() bool { return s.get(snapshot.SecretKind, "pool-lock") != nil })
	s.leaveAlone(1)
	assert.Equal(t, "true", marks()[v1alpha1.LockedAnnotation])

	s.claim("pool")
	s.awaitOpen("pool", "rev-2")
	s.await("our marks to go", func() bool { return len(marks()) == 0 })
}

func TestANamespaceCanBeDeletedWhileAMemberIsLent(t *testing.T) {
	s := alone(t)
	s.terms.MaxUnavailable, s.terms.Unfinished = 2, true
	s.givenManaged("replicas: 2")
	s.limitPods(2)
	s.manage(revision("rev-2", plain().Boot("1h")), "replicas: 2, strategy: {maxUnavailable: 1}")
	s.await("a member to be lent", func() bool {
		return slices.ContainsFunc(s.witness.All(agentsandbox.Sandbox, s.ns), func(o *unstructured.Unstructured) bool { return snapshot.SandboxOf(o).Lent })
	})
	s.deleteNamespace(s.ns)
}

func (s *story) deleteNamespace(name string) {
	s.must(s.Client.Remove(s.ctx, snapshot.NamespaceKind, "", name))
	s.poll("namespace "+name+" to be gone", func() bool {
		namespace, err := s.Client.Find(s.ctx, snapshot.NamespaceKind, "", name)
		return namespace == nil && err == nil
	})
}

func TestAPoolRolloutFromGitIsNeverDeleted(t *testing.T) {
	s := together(t)
	uid := s.create("{apiVersion: sandbox.deckhouse.io/v1alpha1, kind: PoolRollout, metadata: {name: pool, annotations: {sandbox.deckhouse.io/expected-revision: rev-1}}}").GetUID()
	s.leaveAlone(2)
	s.givenManaged("replicas: 1, lock: {blockClaims: true}")
	s.settings(nil)
	s.awaitGone(snapshot.SecretKind, "pool-lock")
	s.awaitStatus("pool", "to have no status", func(st status) bool { return st.Phase == "" })
	s.leaveAlone(1)
	object := s.get(v1alpha1.PoolRolloutKind, "pool")
	assert.Equal(t, []any{uid, 1, 0}, []any{object.GetUID(), len(object.GetAnnotations()), len(object.GetLabels())})
}

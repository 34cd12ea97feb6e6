package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

const shortDeadline = "strategy: {progressDeadlineSeconds: 12}"

func TestAManagedPoolNeverGetsAnImageThatDoesNotExist(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 8")
	stop := s.stream("pool", 1500*time.Millisecond)
	s.manage(revision("rev-2", plain().Tag(cluster.TagMissing)), "replicas: 8")

	st := s.awaitPhase("pool", v1alpha1.PhaseFailed, scene.Image+":missing")
	assert.Equal(t, []any{true, v1alpha1.ReasonDoesNotBoot}, []any{st.Locked, st.Reason})
	// It is Progressing while it refills after a claim.
	assert.Contains(t, []v1alpha1.HealthStatus{v1alpha1.Healthy, v1alpha1.Progressing}, st.Health.Status)
	s.awaitSeries("locked", "pool", 1)
	s.awaitNoPreflight()
	s.manage(revision("rev-1", nil), "replicas: 8")
	st = s.awaitOpen("pool", "rev-1")

	for _, served := range stop() {
		assert.True(t, served.Warm, served.Claim)
		assert.Equal(t, "rev-1", witness.Marker(served.Sandbox))
	}
	assert.Equal(t, v1alpha1.OutcomeFailed, st.History[1].Outcome)
}

// brokenSpecs are revisions that do not boot, with what the message must say.
func brokenSpecs() map[string]struct {
	spec scene.Spec
	says string
} {
	return map[string]struct {
		spec scene.Spec
		says string
	}{
		"crash":         {plain().Tag(cluster.TagCrash), "keeps exiting with code 1"},
		"never Ready":   {plain().Tag(cluster.TagUnready), "Readiness probe failed"},
		"RuntimeClass":  {plain().With("podTemplate: {spec: {runtimeClassName: absent}}"), `RuntimeClass "absent" not found`},
		"unschedulable": {plain().With("podTemplate: {spec: {nodeSelector: {gpu: a}}}"), "didn't match Pod's node affinity/selector"},
	}
}

func TestAManagedPoolIsSpared(t *testing.T) {
	t.Parallel()
	for name, broken := range brokenSpecs() {
		t.Run(name, func(t *testing.T) {
			s := together(t)
			s.givenManaged("replicas: 2")
			members := s.memberNames("pool")
			s.manage(revision("rev-2", broken.spec), "replicas: 2, "+shortDeadline)
			s.awaitPhase("pool", v1alpha1.PhaseFailed, broken.says)
			s.awaitNoPreflight()
			assert.Equal(t, members, s.memberNames("pool"))
			assert.Equal(t, "rev-1", witness.Marker(s.get(agentsandbox.Template, "agent")))
		})
	}
}

func TestAWatchedPoolStopsAtOneWave(t *testing.T) {
	t.Parallel()
	for name, broken := range brokenSpecs() {
		t.Run(name, func(t *testing.T) {
			s := together(t)
			s.givenWatched(scene.NewSpec("rev-1"), 4, "strategy: {progressDeadlineSeconds: 12, maxUnavailable: 1}")
			members := s.memberNames("pool")
			s.putTemplate("agent", broken.spec)
			assert.Contains(t, s.awaitPhase("pool", v1alpha1.PhaseFailed, broken.says).Message, "revert it")
			s.awaitSeries("template_not_booting", "pool", 1)
			assert.Subset(t, s.memberNames("pool"), members)
			assert.Len(t, s.members("pool"), 5)

			s.putTemplate("agent", scene.NewSpec("rev-1"))
			s.awaitOpen("pool", "rev-1")
			s.awaitReady("pool", 4)
			assert.Equal(t, members, s.memberNames("pool"))
		})
	}
}

func TestAPodThatAdmissionRefusesIsReportedInItsWords(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	s.must(s.Apply(s.ctx, []byte("{apiVersion: v1, kind: Namespace, metadata: {name: "+s.ns+", labels: {pod-security.kubernetes.io/enforce: baseline}}}")))
	s.manage(revision("rev-2", plain().With("podTemplate: {spec: {hostPID: true}}")), "replicas: 1, "+shortDeadline)
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "violates PodSecurity")
}

func (s *story) limitPods(n int) {
	quota := s.create("{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: %d}}}", n)
	s.poll("the quota to be counted", func() bool {
		var live corev1.ResourceQuota
		return s.Client.Get(s.ctx, client.ObjectKeyFromObject(quota), &live) == nil && live.Status.Hard.Pods().Value() == int64(n)
	})
}

func TestAFullQuotaIsNamedAndMaxUnavailableMakesRoom(t *testing.T) {
	s := together(t)
	s.needsPinnedAgentSandbox("replaces a terminating member at once, and that takes the room")
	s.givenManaged("replicas: 3")
	s.limitPods(3)
	s.manage(revision("rev-2", nil), "replicas: 3")
	assert.Contains(t, s.awaitPhase("pool", v1alpha1.PhasePreflight, "exceeded quota").Message, "set strategy.maxUnavailable")

	s.terms.MaxUnavailable = 1
	version := s.catchUp()
	s.manage(revision("rev-2", nil), "replicas: 3, strategy: {maxUnavailable: 1}")
	s.awaitOpen("pool", "rev-2")
	assert.Equal(t, 2, s.since(version, "pool").fewestReady)
}

func TestARevisionThatCameUpLateFinishesByItself(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 2, shortDeadline)
	s.limitPods(2)
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "exceeded quota")
	s.limitPods(10)
	st := s.awaitOpen("pool", "rev-2")
	assert.Equal(t, []any{1, v1alpha1.OutcomeSucceeded}, []any{st.History[0].Number, st.History[0].Outcome})
}

func TestMinReadySecondsHoldsTheOldMembersAndTheTemplateGoesBack(t *testing.T) {
	s := together(t)
	s.terms.SkipsPreflight = true
	s.givenManaged("replicas: 2")
	members := s.memberNames("pool")
	s.manage(revision("rev-2", plain().Tag(cluster.TagDies)), "replicas: 2, preflight: {enabled: false}, strategy: {minReadySeconds: 20}")

	assert.True(t, s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1").Locked)
	s.awaitReady("pool", 2)
	assert.Equal(t, members, s.memberNames("pool"))
	assert.Equal(t, "rev-1", witness.Marker(s.get(agentsandbox.Template, "agent")))
}

// A kubelet reports a container without probes as Ready until it notices that it has exited.
func TestARevisionThatIsReadyOnlyForAMomentPassesNoPreflightAndCostsNoMember(t *testing.T) {
	s := alone(t)
	s.putTemplate("theirs", scene.NewSpec("rev-1"))
	s.put(scene.Pool(s.ns, "watched", "theirs", 1))
	entries := []string{"name: pool, template: agent, replicas: 1", "name: watched"}
	s.settings(templates{"agent": revision("rev-1", nil)}, entries...)
	for _, pool := range []string{"pool", "watched"} {
		s.awaitReady(pool, 1)
		s.awaitOpen(pool, "rev-1")
	}
	old := s.memberNames("watched")

	s.settings(templates{"agent": revision("rev-2", plain().Unprobed().Tag(cluster.TagDies))}, entries...)
	s.putTemplate("theirs", scene.NewSpec("rev-2").Unprobed().Tag(cluster.TagDies))
	s.terms.Unfinished = true
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "keeps exiting")
	assert.Equal(t, []string{"rev-1"}, s.revisionsOf("agent"))
	s.awaitPhase("watched", v1alpha1.PhaseFailed, "keeps exiting")
	assert.Subset(t, s.memberNames("watched"), old)
}

func TestOnFailureHaltStopsAtTheWave(t *testing.T) {
	s := together(t)
	s.terms.SkipsPreflight = true
	s.givenManaged("replicas: 4")
	s.manage(revision("rev-2", plain().Tag(cluster.TagCrash)), "replicas: 4, preflight: {enabled: false}, strategy: {onFailure: Halt}")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "has halted")
	s.leaveAlone(2)
	assert.Equal(t, []int{4, 1}, []int{s.count("pool", marked("rev-1")), s.count("pool", marked("rev-2"))})
}

func TestARollThatKeepsMovingOrIsPausedOutlastsItsDeadline(t *testing.T) {
	needsSlow(t)
	s := together(t)
	const entry = "replicas: 8, strategy: {maxSurge: 1, progressDeadlineSeconds: 10}"
	s.givenManaged(entry)
	s.manage(revision("rev-2", plain().Boot("1500ms")), entry)
	s.awaitSetAside("pool")
	s.ask("pool", "pause: true")
	s.awaitPhase("pool", v1alpha1.PhasePaused, "")
	stale := s.count("pool", marked("rev-1"))
	s.leaveAlone(12)
	assert.Equal(t, stale, s.count("pool", marked("rev-1")))

	s.ask("pool", "pause: false")
	assert.Equal(t, map[string]int{v1alpha1.OutcomeSucceeded: 2}, s.awaitOpen("pool", "rev-2").Totals)
}

func TestAFailedRevisionIsNotTriedAgainUntilAsked(t *testing.T) {
	s := alone(t)
	s.givenManaged("replicas: 1")
	s.manage(revision("rev-2", nil), "replicas: 1, preflight: {steps: [{name: go, timeout: 1s, "+gate+"}]}")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, `step "go"`)
	s.awaitNoPreflight()

	s.openGate()
	start, attempts := time.Now(), s.status("pool").Rollouts
	s.restartOperator()
	for _, write := range s.writes(start) {
		assert.Equal(t, "poolrollouts", write.Resource, "only its counts may still change")
	}
	assert.Equal(t, attempts, s.status("pool").Rollouts)
	s.ask("pool", "retry: now")
	s.awaitOpen("pool", "rev-2")
}

func TestAnAbortGoesBackAfterARestartAndAfterTheValuesHaveMovedOn(t *testing.T) {
	needsSlow(t)
	s := alone(t)
	s.givenManaged("replicas: 2")
	const held = "replicas: 2, verify: [{name: go, timeout: 9m, " + gate + "}]"
	for _, name := range []string{"rev-2", "rev-3"} {
		s.manage(revision(name, nil), held)
		s.awaitPhase("pool", v1alpha1.PhaseVerifying, name)
	}
	s.restartOperator()
	version := s.catchUp()
	s.ask("pool", "abort: now")

	st := s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1")
	assert.Equal(t, []any{true, v1alpha1.OutcomeAborted, v1alpha1.ResultAborted}, []any{st.Locked, st.History[0].Outcome, st.Steps[0].Result})
	assert.Equal(t, 2, s.since(version, "pool").fewestReady)
	assert.Equal(t, "rev-1", witness.Marker(s.claim("pool").Sandbox))
}

func TestPoolsThatShareATemplateFailTogether(t *testing.T) {
	s := together(t)
	s.settings(templates{"agent": revision("rev-1", nil)}, "name: a, template: agent, replicas: 1", "name: b, template: agent, replicas: 1")
	s.awaitOpen("a", "rev-1")
	s.awaitOpen("b", "rev-1")
	s.settings(templates{"agent": revision("rev-2", nil)}, "name: a, template: agent, replicas: 1",
		"name: b, template: agent, replicas: 1, preflight: {steps: [{name: go, timeout: 1s, "+gate+"}]}")
	assert.Equal(t, v1alpha1.ReasonPeerFailed, s.awaitPhase("a", v1alpha1.PhaseFailed, "pool b").Reason)
	assert.Equal(t, "rev-1", witness.Marker(s.get(agentsandbox.Template, "agent")))

	s.openGate()
	s.ask("b", "retry: now")
	s.awaitOpen("a", "rev-2")
	s.awaitOpen("b", "rev-2")
}

func TestAPreflightIsOwnedAndHasAMembersLabels(t *testing.T) {
	s := together(t)
	s.create("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}")
	s.givenManaged("replicas: 1")
	s.manage(revision("rev-2", plain().Boot("1h").With("podTemplate: {metadata: {labels: {app: web, team: a}}}")), "replicas: 1")
	var labels tree.Map
	s.await("the preflight sandbox", func() bool {
		for _, sandbox := range s.witness.All(agentsandbox.Sandbox, s.ns) {
			if strings.Contains(witness.PoolOf(sandbox), "-preflight-") {
				labels = tree.Object(sandbox.Object, "spec", "podTemplate", "metadata", "labels")
			}
		}
		return labels != nil
	})
	assert.Equal(t, []any{"web", "a"}, []any{labels["app"], labels["team"]})
	for _, object := range append(s.witness.All(agentsandbox.Pool, s.ns), s.witness.All(agentsandbox.Template, s.ns)...) {
		if strings.Contains(object.GetName(), "-preflight-") {
			assert.Equal(t, s.get(v1alpha1.PoolRolloutKind, "pool").GetUID(), object.GetOwnerReferences()[0].UID)
		}
	}

	s.manage(revision("rev-1", nil), "replicas: 1")
	s.awaitOpen("pool", "rev-1")
	s.awaitNoPreflight()
}

func TestWhenUpstreamBuildsNoReplacementWeSaySo(t *testing.T) {
	s := alone(t)
	needsSlow(t)
	s.terms.MaxUnavailable = 1
	s.givenWatched(scene.NewSpec("rev-1"), 4, "strategy: {maxUnavailable: 1}")
	s.AgentSandbox.Stop(sigkill)
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.awaitPhase("pool", v1alpha1.PhaseRolling, "has built no replacement")
	s.await("a deletion within maxUnavailable", func() bool { return len(s.members("pool")) == 3 })
	s.must(s.AgentSandbox.Start())
	s.awaitOpen("pool", "rev-2")
}

func TestAPoolThatFailsToLeaveASharedTemplateNeverBuildsTheNewRevision(t *testing.T) {
	s := together(t)
	s.settings(templates{"agent": revision("rev-1", nil)}, "name: a, template: agent, replicas: 1", "name: b, template: agent, replicas: 1")
	s.awaitOpen("a", "rev-1")
	s.awaitOpen("b", "rev-1")
	s.settings(templates{"agent": revision("rev-2", nil)}, "name: a, template: agent, replicas: 1",
		"name: b, template: agent, templateName: own, replicas: 1, preflight: {steps: [{name: go, timeout: 1s, "+gate+"}]}")
	s.awaitPhase("b", v1alpha1.PhaseFailed, `step "go"`)
	s.awaitPhase("a", v1alpha1.PhaseRolling, "SandboxTemplate agent is shared, and changes when b")
	s.expectNoRoll("b", func() {})
	assert.Equal(t, []string{"rev-1"}, s.revisionsOf("agent"))

	s.openGate()
	s.ask("b", "retry: now")
	s.awaitOpen("a", "rev-2")
	s.awaitOpen("b", "rev-2")
	assert.Equal(t, []string{"rev-1", "rev-2"}, s.revisionsOf("agent"))
}

func TestAFailedRevisionIsTriedAgainAfterAnEditOfItsPolicyAlone(t *testing.T) {
	s := together(t)
	set := func(name string, port int, more string) {
		s.manage(revision(name, plain().With("networkPolicy: {ingress: [{ports: [{port: %d}]}]}", port)), "replicas: 1, "+more)
	}
	set("rev-1", 80, "")
	s.awaitOpen("pool", "rev-1")
	checked := "preflight: {steps: [{name: go, timeout: 1s, " + gate + "}]}"
	set("rev-2", 80, checked)
	s.awaitPhase("pool", v1alpha1.PhaseFailed, `step "go"`)
	s.openGate()
	set("rev-2", 443, checked)
	s.awaitOpen("pool", "rev-2")
}

func TestAClaimedPreflightSandboxKeepsItsTemplateAndPolicy(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	s.manage(revision("rev-2", nil), "replicas: 1, preflight: {steps: [{name: go, timeout: 9m, "+gate+"}]}")
	s.awaitPhase("pool", v1alpha1.PhasePreflight, `step "go"`)
	preflight := s.runningStep("pool").Preflight
	served := s.claim(preflight)
	s.openGate()
	s.awaitOpen("pool", "rev-2")
	s.awaitGone(agentsandbox.Pool, preflight)
	s.remove(v1alpha1.PoolRolloutKind, "pool")
	s.leaveAlone(2)
	s.expectAlive(served.Sandbox)
	assert.NotNil(t, s.get(agentsandbox.Template, preflight))
	assert.Equal(t, 2, s.policies())

	s.remove(agentsandbox.Claim, served.Claim)
	s.awaitNoPreflight()
}

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

var failedPodPolicies = []string{"Retain", "Recreate"}

func neverRestarted(failedPodPolicy string) scene.Spec {
	return plain().With("{failedPodPolicy: %s, podTemplate: {spec: {restartPolicy: Never}}}", failedPodPolicy)
}

// exit has the simulated node report that a Pod's container has exited for good.
func (s *story) exit(pod string) {
	s.Helper()
	object := kube.Object(corev1.SchemeGroupVersion.WithKind("Pod"), s.ns, pod)
	s.must(s.Client.Status().Patch(s.ctx, object, kube.MergePatch(scene.YAML(`status: {phase: Failed, conditions: [{type: Ready, status: "False"}],
		containerStatuses: [{name: agent, state: {terminated: {exitCode: 3, reason: Error}}}]}`))))
}

func (s *story) awaitReadyMember(revision string) (name string) {
	s.Helper()
	s.await("a Ready member of "+revision, func() bool {
		members := s.members("pool")
		i := slices.IndexFunc(members, func(m *unstructured.Unstructured) bool { return witness.Ready(m) && witness.Marker(m) == revision })
		if i >= 0 {
			name = members[i].GetName()
		}
		return i >= 0
	})
	return name
}

func (s *story) expectNoFailure(revision string) {
	s.Helper()
	st := s.awaitStatus("pool", "to end its rollout", func(st status) bool { return st.Phase == v1alpha1.PhaseFailed || st.Revision == revision })
	assert.Zero(s, st.Totals[v1alpha1.OutcomeFailed], st.Message)
}

func TestKubeletAMemberThatExitsWhileTheNextBootsIsReplaced(t *testing.T) {
	for _, policy := range failedPodPolicies {
		t.Run(policy, func(t *testing.T) {
			s := onKubelet(t)
			const entry = "replicas: 2, strategy: {maxSurge: 1, progressDeadlineSeconds: 30}"
			s.givenManaged(entry)
			s.manage(revision("rev-2", neverRestarted(policy).WithContainer(`{
				command: [sh, -c, 'until test -e /tmp/stop; do sleep 1; done; exit 3'],
				readinessProbe: {exec: {command: ['true']}, initialDelaySeconds: 12, periodSeconds: 1}}`)), entry)
			s.shell(s.awaitReadyMember("rev-2"), "(sleep 2; touch /tmp/stop) >/dev/null 2>&1 &")
			s.expectNoFailure("rev-2")
			s.awaitReady("pool", 2)
		})
	}
}

func TestKubeletARevisionWhosePodsAllExitFailsWithTheCause(t *testing.T) {
	for _, policy := range failedPodPolicies {
		t.Run(policy, func(t *testing.T) {
			s := onKubelet(t)
			s.givenManaged("replicas: 1")
			exits := neverRestarted(policy).WithContainer("{command: [sh, -c, 'exit 3'], readinessProbe: {exec: {command: ['false']}}}")
			s.manage(revision("rev-2", exits), "replicas: 1")
			st := s.awaitPhase("pool", v1alpha1.PhaseFailed, "")
			assert.Equal(t, v1alpha1.ReasonDoesNotBoot, st.Reason)
			assert.Contains(t, st.Message, "with code 3")
		})
	}
}

func TestAPreflightWhoseContainerExitsOnceIsRunAgain(t *testing.T) {
	for _, policy := range failedPodPolicies {
		t.Run(policy, func(t *testing.T) {
			s := together(t)
			s.needsPinnedAgentSandbox("has no failedPodPolicy")
			s.givenManaged("replicas: 1")
			s.manage(revision("rev-2", neverRestarted(policy)), "replicas: 1, preflight: {steps: [{name: smoke, timeout: 5m, "+gate+"}]}")
			pod := s.awaitPreflightPod(func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
			s.exit(pod.Name)
			s.awaitPreflightPod(func(again *corev1.Pod) bool { return again.UID != pod.UID })
			s.openGate()
			s.expectNoFailure("rev-2")
		})
	}
}

func TestAMemberThatExitsOnTheWayBackIsReplaced(t *testing.T) {
	s := together(t)
	const entry = "replicas: 2, strategy: {maxSurge: 1}"
	s.manage(revision("rev-1", plain().Boot("3s").With("podTemplate: {spec: {restartPolicy: Never}}")), entry)
	s.awaitOpen("pool", "rev-1")
	s.manage(revision("rev-2", nil), entry+", verify: [{name: smoke, timeout: 1s, "+gate+"}]")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "going back")
	s.exit(s.awaitReadyMember("rev-1"))
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1")
	s.awaitReady("pool", 2)
}

func TestACanaryWhoseMembersDieBeforeTheyAreClaimedFailsWithTheCause(t *testing.T) {
	s := together(t)
	s.terms.CanaryPercent = 50
	const entry = "replicas: 2, preflight: {enabled: false}, canary: [{weight: 50%}]"
	s.givenManaged(entry)
	s.manage(revision("rev-2", plain().Tag(cluster.TagDies)), entry)
	assert.Contains(t, s.awaitPhase("pool", v1alpha1.PhaseFailed, "").Message, "keeps exiting with code 1")
	assert.Equal(t, "rev-1", witness.Marker(s.get(agentsandbox.Template, "agent")))
}

func TestClaimedCanariesThatDieWhileNoOperatorRunsCount(t *testing.T) {
	s := alone(t)
	s.needsPinnedAgentSandbox("has no failedPodPolicy")
	s.terms.CanaryPercent = 100
	const entry = "replicas: 1, canary: [{weight: 100%, minClaims: 100}]"
	s.givenManaged(entry)
	s.manage(revision("rev-2", neverRestarted("Recreate")), entry)
	var canaries []scene.Served
	for len(canaries) < 2 {
		s.await("a canary member", func() bool { return s.count("pool", witness.Canary) > 0 && s.count("pool", marked("rev-1")) > 0 })
		s.awaitReadyMember("rev-1")
		if served := s.claim("pool"); witness.Marker(served.Sandbox) == "rev-2" {
			canaries = append(canaries, served)
		}
	}
	first, second := canaries[0], canaries[1]
	s.exit(first.Sandbox.GetName())
	s.awaitStatus("pool", "to count the first", func(st status) bool { return st.Canary.Canary == v1alpha1.Arm{Claims: 2, Failed: 1} })
	s.remove(agentsandbox.Claim, first.Claim)
	s.awaitGone(agentsandbox.Sandbox, first.Sandbox.GetName())

	// The second is Ready again, on a new Pod, before the operator is back.
	s.operator.Stop(sigkill)
	name := second.Sandbox.GetName()
	s.exit(name)
	s.await("it to fail", func() bool { return !witness.Ready(s.get(agentsandbox.Sandbox, name)) })
	s.awaitClaimed(name)
	s.startOperator()
	s.awaitStatus("pool", "to count the second", func(st status) bool { return st.Canary.Canary.Failed == 2 })
	s.ask("pool", "abort: now")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "")
}

func TestKubeletOnlyThoseWhoMayReadLogsGetThatOfAFailedPreflight(t *testing.T) {
	s := onKubelet(t)
	s.givenManaged("replicas: 1")
	// The template, which is stored too, does not spell out what it prints.
	prints := plain().WithContainer(`{command: [sh, -c, 'echo the key has $(echo exp)ired; exit 3'], terminationMessagePolicy: FallbackToLogsOnError}`)
	s.manage(revision("rev-2", prints), "replicas: 1, strategy: {progressDeadlineSeconds: 20}")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "code 3")

	s.as("view")
	assert.Contains(t, s.plugin("status pool --as view"), "log: the key has expired")
	s.as("d8:sandbox-rollout:view")
	assert.Contains(t, s.plugin("status pool --as d8:sandbox-rollout:view"), "log: (not shown, because you may not read")
	records, err := s.Client.All(s.ctx, store.Kind, client.InNamespace(s.ns))
	s.must(err)
	assert.NotContains(t, fmt.Sprint(records, s.get(v1alpha1.PoolRolloutKind, "pool")), "expired")

	s.manage(revision("rev-1", nil), "replicas: 1")
	s.awaitNoPreflight()
}

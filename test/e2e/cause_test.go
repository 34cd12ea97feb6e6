package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/preview"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// deny has admission refuse the requests for Sandboxes in the story's namespace for which an expression is false.
func (s *story) deny(operation, unless string) {
	s.create(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {
		matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
		resourceRules: [{apiGroups: [agents.x-k8s.io], apiVersions: ['*'], operations: [%[2]s], resources: [sandboxes]}]},
		validations: [{expression: %[3]q, message: the security team says no}]}}`, s.ns, operation, unless)
	s.create("{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s, validationActions: [Deny]}}", s.ns)
	s.Cleanup(func() {
		s.must(s.Client.Remove(s.ctx, admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding"), "", s.ns))
	})
}

func (s *story) awaitPreflightPod(holds func(*corev1.Pod) bool) (found *corev1.Pod) {
	s.poll("the preflight's Pod", func() bool {
		var pods corev1.PodList
		s.must(s.Client.List(s.ctx, &pods, client.InNamespace(s.ns)))
		for _, pod := range pods.Items {
			if strings.Contains(pod.Name, "preflight") && holds(&pod) {
				found = &pod
			}
		}
		return found != nil
	})
	return found
}

func (s *story) evict(pod *corev1.Pod) {
	s.must(s.Clientset.PolicyV1().Evictions(s.ns).Evict(s.ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: s.ns}}))
}

func TestAPreflightWhosePodTheNodeEvictsIsRunAgain(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	s.manage(revision("rev-2", nil), "replicas: 1, preflight: {steps: [{name: smoke, timeout: 5m, "+gate+"}]}")
	// The simulated node would boot a Pod that is evicted sooner all the same.
	pod := s.awaitPreflightPod(func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
	s.must(s.Client.Status().Patch(s.ctx, pod, kube.MergePatch(scene.YAML(`status: {phase: Failed, reason: Evicted, message: low on memory,
		conditions: [{type: Ready, status: "False"}], containerStatuses: [{name: agent, state: {terminated: {exitCode: 137}}}]}`))))
	s.awaitPreflightPod(func(again *corev1.Pod) bool { return again.UID != pod.UID })
	s.openGate()
	assert.Len(t, s.awaitOpen("pool", "rev-2").History, 2)
}

func TestAnEmptyPoolThatAsksForPreflightGetsOne(t *testing.T) {
	s := together(t)
	const entry = "replicas: 0, preflight: {enabled: true}"
	s.givenManaged(entry)
	s.manage(revision("rev-2", plain().Tag(cluster.TagMissing)), entry)
	assert.True(t, s.awaitPhase("pool", v1alpha1.PhaseFailed, ":missing").Locked)
	assert.NotContains(t, s.status("pool").Message, "old members are kept")
}

func TestAnEmptyPoolGetsAPreflightForAWatchedPoolOnItsTemplate(t *testing.T) {
	// A plan covers every pool, so no other test may create one meanwhile.
	s := alone(t)
	entries := []string{"name: empty, template: agent, replicas: 0", "name: watched"}
	s.put(scene.Pool(s.ns, "watched", "agent", 1))
	s.settings(templates{"agent": revision("rev-1", nil)}, entries...)
	s.awaitOpen("empty", "rev-1")
	s.awaitOpen("watched", "rev-1")

	plan := s.run(s.pluginCommand(s.planOf(func(settings tree.Map) {
		tree.Object(settings, "templates", s.ns+"-agent")["revision"] = "rev-2"
	}) + " -o json --as admin --as-group system:masters"))
	var changes struct{ Items []preview.Change }
	require.NoError(t, json.Unmarshal([]byte(plan.out), &changes), plan.err)
	assert.True(t, slices.ContainsFunc(changes.Items, func(c preview.Change) bool { return c.Namespace == s.ns && c.Pool == "empty" && c.Preflight }), plan.out)

	s.settings(templates{"agent": revision("rev-2", plain().Tag(cluster.TagMissing))}, entries...)
	s.awaitPhase("empty", v1alpha1.PhaseFailed, ":missing")
	assert.Equal(t, "rev-1", witness.Marker(s.get(agentsandbox.Template, "agent")))
}

func TestARollbackWaitsUntilTheLastGoodRevisionBootsAgain(t *testing.T) {
	s := together(t)
	const class = "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: %s-pruned}, handler: runc}"
	pruned := s.create(class, s.ns)
	s.manage(revision("rev-1", plain().With("podTemplate: {spec: {runtimeClassName: %s}}", pruned.GetName())), "replicas: 1")
	s.awaitOpen("pool", "rev-1")
	s.must(s.Client.Delete(s.ctx, pruned))

	s.manage(revision("rev-2", nil), "replicas: 1, verify: [{name: smoke, timeout: 1s, "+gate+"}]")
	assert.Contains(t, s.awaitPhase("pool", v1alpha1.PhaseFailed, "cannot go back to rev-1").Message, "pruned")
	s.awaitSeries("rollback_blocked", "pool", 1)
	assert.Equal(t, 1, s.count("pool", marked("rev-2")))

	s.create(class, s.ns)
	s.await("the pool to go back", func() bool { return s.count("pool", marked("rev-1")) == 1 && len(s.members("pool")) == 1 })
}

func TestGatedMembersAreNamedAndKeepTheirPlaceInTheQueue(t *testing.T) {
	s := together(t)
	s.terms.Unfinished = true
	gated := func(revision string) scene.Spec {
		return scene.NewSpec(revision).With("podTemplate: {spec: {schedulingGates: [{name: example.com/queue}]}}")
	}
	s.putTemplate("agent", gated("rev-1"))
	s.put(scene.Pool(s.ns, "pool", "agent", 4))
	s.await("the members", func() bool { return len(s.members("pool")) == 4 })
	s.putTemplate("agent", gated("rev-2"))
	s.settings(nil, "name: pool, strategy: {maxSurge: 1}")
	s.awaitPhase("pool", v1alpha1.PhaseRolling, "example.com/queue")
	assert.Equal(t, 3, s.count("pool", marked("rev-1")))
}

func TestAPolicyThatRefusesNewSandboxesIsQuoted(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	s.deny("CREATE", "false")
	s.poll("the policy", func() bool {
		sandbox := s.members("pool")[0].DeepCopy()
		sandbox.Object["metadata"] = map[string]any{"name": "probe", "namespace": s.ns}
		return s.dryRun(sandbox) != nil
	})
	s.manage(revision("rev-2", nil), "replicas: 1, strategy: {progressDeadlineSeconds: 8}")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "the security team says no")
}

func TestAPolicyThatRefusesOurWriteToAnOldMemberIsQuoted(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	s.deny("UPDATE", "!object.metadata.labels.exists(key, object.metadata.labels[key] == 'set-aside')")
	s.poll("the policy", func() bool {
		return s.Client.Patch(s.ctx, s.members("pool")[0].DeepCopy(), kube.MergePatch(scene.YAML("metadata: {labels: {probe: set-aside}}")), client.DryRunAll) != nil
	})
	// On a busy machine a preflight could miss the deadline first.
	s.manage(revision("rev-2", nil), "replicas: 1, preflight: {enabled: false}, strategy: {progressDeadlineSeconds: 8}")
	assert.Contains(t, s.awaitPhase("pool", v1alpha1.PhaseFailed, "the security team says no").Message, "exempt")
}

func TestAFullQuotaOfVolumesIsNamedAndAnOldMemberMakesRoom(t *testing.T) {
	s := together(t)
	s.needsPinnedAgentSandbox("replaces a terminating member at once, and that takes the room")
	s.terms.MaxUnavailable = 1
	spec := func() scene.Spec {
		return pinned().With("volumeClaimTemplates: [{metadata: {name: work}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]")
	}
	s.manage(revision("rev-1", spec()), "replicas: 1")
	s.awaitOpen("pool", "rev-1")
	quota := s.create("{apiVersion: v1, kind: ResourceQuota, metadata: {name: volumes}, spec: {hard: {persistentvolumeclaims: 1}}}")
	s.poll("the quota to be counted", func() bool {
		var live corev1.ResourceQuota
		return s.Client.Get(s.ctx, client.ObjectKeyFromObject(quota), &live) == nil && len(live.Status.Used) > 0
	})
	old := s.memberNames("pool")[0]

	s.manage(revision("rev-2", spec()), "replicas: 1")
	s.awaitPhase("pool", v1alpha1.PhasePreflight, "no room for one more PersistentVolumeClaim")
	s.manage(revision("rev-2", spec()), "replicas: 1, strategy: {maxUnavailable: 1}")
	s.awaitOpen("pool", "rev-2")
	assert.False(t, slices.ContainsFunc(s.members("pool"), func(member *unstructured.Unstructured) bool { return member.GetName() == old }))
}

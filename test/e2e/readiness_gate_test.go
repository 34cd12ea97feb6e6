package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func labelled(revision string) scene.Spec {
	return scene.NewSpec(revision).With("podTemplate: {metadata: {labels: {app: agent, tier: web}}}")
}

// heldPreflight is an entry whose preflight finds its sandbox Ready, and then waits for openGate.
const heldPreflight = `replicas: 1, preflight: {steps: [
	{name: ready, fields: [{path: '.status.conditions[?(@.type=="Ready")].status', value: "True"}]}, {name: held, timeout: 5m, ` + gate + `}]}`

// givenHeldPreflight returns the Pod of rev-2's, in a namespace where a Service and a NetworkPolicy select the members.
func (s *story) givenHeldPreflight() *corev1.Pod {
	s.create("{apiVersion: v1, kind: Service, metadata: {name: before}, spec: {selector: {app: agent}, ports: [{port: 80}]}}")
	s.create(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny},
		spec: {podSelector: {matchLabels: {app: agent}}, policyTypes: [Ingress, Egress]}}`)
	s.manage(revision("rev-1", labelled("")), "replicas: 1, preflight: {enabled: false}")
	s.awaitOpen("pool", "rev-1")
	s.manage(revision("rev-2", labelled("")), heldPreflight)
	s.awaitPhase("pool", v1alpha1.PhasePreflight, `step "held"`)
	pod := s.awaitPreflightPod(func(*corev1.Pod) bool { return true })
	assert.Equal(s, "agent", pod.Labels["app"], "the NetworkPolicy selects it")
	return pod
}

// awaitEndpoints waits until a Service lists so many Pods, and returns whether each of them gets traffic.
func (s *story) awaitEndpoints(service string, n int) (ready map[string]bool) {
	s.poll("the endpoints of "+service, func() bool {
		list, err := s.Clientset.DiscoveryV1().EndpointSlices(s.ns).List(s.ctx, metav1.ListOptions{LabelSelector: "kubernetes.io/service-name=" + service})
		s.must(err)
		ready = map[string]bool{}
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				ready[endpoint.TargetRef.Name] = *endpoint.Conditions.Ready || *endpoint.Conditions.Serving
			}
		}
		return len(ready) == n
	})
	return ready
}

func (s *story) pluginsPreflight(spec scene.Spec) string {
	text, err := scene.Object(agentsandbox.Template, s.ns, "tried", spec).MarshalJSON()
	s.must(err)
	file := filepath.Join(s.TempDir(), "tried.json")
	s.must(os.WriteFile(file, text, 0o600))
	return s.run(s.pluginCommand("preflight -f " + file + " --as " + s.team())).out
}

func TestKubeletAPreflightIsUnderTheTeamsNetworkPolicyAndGetsNoServicesTraffic(t *testing.T) {
	s := onKubelet(t)
	s.create(`{apiVersion: v1, kind: Service, metadata: {name: peers},
		spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: agent, tier: web}}}`)
	pod := s.givenHeldPreflight()
	member := s.memberNames("pool")[0]
	s.create("{apiVersion: v1, kind: Service, metadata: {name: after}, spec: {selector: {app: agent}, ports: [{port: 80}]}}")
	assert.Equal(t, map[string]bool{member: true, pod.Name: false}, s.awaitEndpoints("after", 2))
	assert.Equal(t, map[string]bool{member: true, pod.Name: false}, s.awaitEndpoints("before", 2))
	assert.Equal(t, map[string]bool{member: true}, s.awaitEndpoints("peers", 1))
	s.openGate()
	s.awaitOpen("pool", "rev-2")

	failing := labelled("").WithContainer("readinessProbe: {exec: {command: ['false']}, periodSeconds: 1}")
	s.manage(revision("rev-3", failing), "replicas: 1, strategy: {progressDeadlineSeconds: 20}")
	assert.Contains(t, s.pluginsPreflight(labelled("rev-4")), "the sandbox booted")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "Readiness probe failed")
}

func TestAPreflightThatIsNeverReadyPassesThroughARestart(t *testing.T) {
	s := alone(t)
	pod := s.givenHeldPreflight()
	assert.False(t, snapshot.SandboxOf(s.get(agentsandbox.Sandbox, pod.Name)).Ready)
	s.kill()
	s.openGate()
	s.awaitOpen("pool", "rev-2")
}

func TestAPreflightThatIsNeverReadyStillHasToStayUp(t *testing.T) {
	s := together(t)
	s.manage(revision("rev-1", labelled("")), "replicas: 1, preflight: {claim: {}}")
	s.awaitOpen("pool", "rev-1")
	s.manage(revision("rev-2", labelled("").Unprobed().Tag(cluster.TagDies)), "replicas: 1")
	assert.Contains(t, s.pluginsPreflight(labelled("rev-3")), "the sandbox booted")
	assert.Contains(t, s.pluginsPreflight(labelled("rev-4").Unprobed().Tag(cluster.TagDies)), "keeps exiting")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "keeps exiting")
}

func TestAPreflightThatHasBootedOutlastsThePoolsReadinessGracePeriod(t *testing.T) {
	needsSlow(t)
	s := together(t)
	s.needsPinnedAgentSandbox("has no readinessGracePeriodSeconds")
	s.manage(revision("rev-1", labelled("")), "readinessGracePeriodSeconds: 30, "+heldPreflight)
	s.awaitPhase("pool", v1alpha1.PhasePreflight, `step "held"`)
	pod := s.awaitPreflightPod(func(*corev1.Pod) bool { return true })
	assert.Never(t, func() bool { return s.get(agentsandbox.Sandbox, pod.Name) == nil }, 50*time.Second, time.Second)
	s.openGate()
	s.awaitOpen("pool", "rev-1")
}

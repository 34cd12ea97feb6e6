package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// claimWith makes a claim with more in its spec.
func (s *story) claimWith(name, more string) {
	s.put(scene.Object(agentsandbox.Claim, s.ns, name, scene.YAML("{warmPoolRef: {name: pool}, %s}", more)))
}

func (s *story) awaitClaimed(name string) *unstructured.Unstructured {
	s.Helper()
	s.await("a Ready sandbox for claim "+name, func() bool {
		return s.get(agentsandbox.Sandbox, name) != nil && witness.Ready(s.get(agentsandbox.Sandbox, name))
	})
	return s.get(agentsandbox.Sandbox, name)
}

func takingVariables(revision string) scene.Spec {
	return scene.NewSpec(revision).With("envVarsInjectionPolicy: Allowed")
}

const withVariable = "env: [{name: SESSION, value: one}]"

func TestARevisionThatWouldRefuseThePoolsClaimsIsStoppedUntilSomeoneAllowsIt(t *testing.T) {
	s := together(t)
	s.manage(revision("rev-1", takingVariables("")), "replicas: 0")
	s.awaitOpen("pool", "rev-1")
	s.claimWith("first", withVariable+", additionalPodMetadata: {labels: {sandbox.users.io/tier: a}}")
	s.awaitClaimed("first")

	s.manage(revision("rev-2", takingVariables("").With("podTemplate: {metadata: {labels: {sandbox.users.io/tier: b}}}")), "replicas: 0")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, `such as first: the claim sets "sandbox.users.io/tier"`)
	// This one replaces no member.
	s.manage(revision("rev-1", nil), "replicas: 0")
	assert.False(t, s.awaitPhase("pool", v1alpha1.PhaseFailed, `forbids the claim's variable "SESSION"`).Locked)
	s.claimWith("second", withVariable)
	s.awaitClaimed("second")

	s.plugin("approve pool --allow-refused-claims")
	s.plugin("status pool --wait")
	s.claimWith("third", withVariable)
	st := s.awaitStatus("pool", "to be Unhealthy", func(st status) bool { return st.Health.Status == v1alpha1.Unhealthy })
	assert.Contains(t, st.Message, "refuses 1 claim, such as third")
	s.remove(agentsandbox.Claim, "third")
	s.awaitStatus("pool", "to be Healthy", func(st status) bool { return st.Health.Status == v1alpha1.Healthy })
}

func TestAPreflightMakesARealClaim(t *testing.T) {
	s := together(t)
	const entry = "replicas: 0, preflight: {claim: {" + withVariable + `}, steps: [{name: has, fields: [{path: '.spec.podTemplate.spec.containers[0].env[1].value', value: one}]}]}`
	s.manage(revision("rev-1", takingVariables("")), entry)
	s.awaitOpen("pool", "rev-1")
	s.manage(revision("rev-2", nil), entry)
	assert.Equal(t, v1alpha1.ReasonClaimRefused, s.awaitPhase("pool", v1alpha1.PhaseFailed, "injection is not allowed").Reason)
	s.awaitNoPreflight()
	claims, err := s.Client.All(s.ctx, agentsandbox.Claim, client.InNamespace(s.ns))
	s.must(err)
	assert.Empty(t, claims)
}

func TestThePluginsPreflightGivesAVerdictAndCleansUp(t *testing.T) {
	s := together(t)
	const config = `
---
{apiVersion: deckhouse.io/v1alpha1, kind: ModuleConfig, metadata: {name: sandbox-rollout}, spec: {version: 1, settings: {pools: [
  {selector: {}, preflight: {claim: {}, steps: [{name: shell, timeout: 4s, exec: {command: [sh, -c, 'test "${0%-*}" = 1.36', '${revision}']}}]}}]}}}`
	preflight := func(tag, more string) *exec.Cmd {
		command := s.pluginCommand("preflight -f - --detailed-exit-code --as team")
		command.Stdin = strings.NewReader(s.helm("template CHART --set-string image.tag="+tag) + more)
		return command
	}
	for _, c := range []struct {
		tag, more, says string
		code            int
	}{{"1.36", config, "preflight/shell Successful", 0}, {"1.37", config, "exit status 1", 3}, {"missing", "", "cannot pull image", 3}} {
		result := s.run(preflight(c.tag, c.more))
		assert.Equal(t, c.code, result.code, result.err)
		assert.Contains(t, result.out, c.says)
	}
	s.awaitNoPreflight()

	interrupted := preflight(cluster.TagUnready, "")
	s.must(interrupted.Start())
	s.await("its sandbox", func() bool { return len(s.witness.All(agentsandbox.Sandbox, s.ns)) > 0 })
	s.must(interrupted.Process.Signal(os.Interrupt))
	assert.EqualError(t, interrupted.Wait(), "exit status 130")
	s.awaitNoPreflight()
}

func (s *story) putPassword(password string) {
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: config}, data: {PASSWORD: %s}}", base64.StdEncoding.EncodeToString([]byte(password)))
}

func readingConfig(revision string) scene.Spec {
	return scene.NewSpec(revision).WithContainer("envFrom: [{secretRef: {name: config}}]")
}

func (s *story) awaitTracked() {
	s.poll("the record to have a digest", func() bool {
		return strings.Contains(s.storedRecord("pool").GetAnnotations()[v1alpha1.RecordAnnotation], "Secret/config")
	})
}

func TestTrackConfigRenewsAPoolForNewDataEvenWhileNoOperatorRan(t *testing.T) {
	s := alone(t)
	s.putPassword("first-password")
	s.givenWatched(readingConfig("rev-1"), 1, "trackConfig: true")
	s.awaitTracked()
	s.expectNoRoll("pool", func() { s.patch(snapshot.SecretKind, "config", "metadata: {labels: {only: metadata}}") })
	s.operator.Stop(sigkill)
	s.expectRenewal(func() {
		s.putPassword("second-password")
		s.startOperator()
	})
	st := s.awaitStatus("pool", "to have restarted", func(st status) bool { return st.Rollout == nil })
	assert.Equal(t, "the data of Secret/config changed", st.History[0].Message)
	assert.Equal(t, 1, s.created("sandboxwarmpools"), "preflights")
}

func TestPrePullUsesTheTemplatesNodesNamesThoseLeftAndLeavesNothing(t *testing.T) {
	s := together(t)
	const entry = "replicas: 0, preflight: {enabled: false}, prePull: {timeout: %s}"
	s.givenManaged(fmt.Sprintf(entry, "5m"))
	s.manage(revision("rev-2", plain().With("podTemplate: {spec: {initContainers: [{name: init, image: 'example.com/init:2'}]}}")), fmt.Sprintf(entry, "5m"))
	assert.Equal(t, "1 of 1 nodes have the new images", s.awaitOpen("pool", "rev-2").Steps[0].Message)
	s.manage(revision("rev-3", plain().Tag("1.37").With("podTemplate: {spec: {nodeSelector: {gpu: any}}}")), fmt.Sprintf(entry, "5m"))
	assert.Equal(t, "0 of 0 nodes have the new images", s.awaitOpen("pool", "rev-3").Steps[0].Message)
	s.manage(revision("rev-4", plain().With("podTemplate: {spec: {initContainers: [{name: init, image: 'example.com/init:missing'}]}}").Tag("1.37")), fmt.Sprintf(entry, "4s"))
	assert.Contains(t, s.awaitOpen("pool", "rev-4").Steps[0].Message, "0 of 1 nodes have the new images; left: "+cluster.NodeName)
	s.awaitNoPods()
}

func (s *story) awaitNoPods() {
	s.poll("no Pod to be left", func() bool {
		var pods corev1.PodList
		s.must(s.Client.List(s.ctx, &pods, client.InNamespace(s.ns)))
		return len(pods.Items) == 0
	})
}

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

const updatesSuspended = "replicas: 0, claimed: {updateSuspended: true}"

func (s *story) givenSuspended(names ...string) {
	s.Helper()
	s.terms.UpdatesSuspended = true
	s.manage(revision("rev-1", takingVariables("")), updatesSuspended)
	s.awaitOpen("pool", "rev-1")
	for _, name := range names {
		s.claimWith(name, withVariable)
		s.awaitClaimed(name)
		s.suspend(name)
	}
}

// isolateSandboxes has a webhook give each new Sandbox a RuntimeClass that is named as the story's namespace.
func (s *story) isolateSandboxes() {
	class := s.create("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: %s}, handler: runc}", s.ns)
	s.Cleanup(func() { s.must(s.Client.Delete(s.ctx, class)) })
	s.mutateSandboxes(func(sandbox *unstructured.Unstructured) string {
		// mutateSandboxes knows by this that the webhook is in effect.
		if sandbox.GetName() == "probe" {
			return fmt.Sprintf(replaceImage, "mirror.example.com", imageOf(sandbox))
		}
		return fmt.Sprintf(`[{"op": "add", "path": "/spec/podTemplate/spec/runtimeClassName", "value": %q}]`, s.ns)
	})
}

func (s *story) expectResumeWithIsolation() {
	s.isolateSandboxes()
	s.givenSuspended("asleep")
	for _, name := range []string{"rev-2", "rev-3"} {
		s.manage(revision(name, takingVariables("")), updatesSuspended)
		s.awaitUpdated("asleep", name)
	}
	s.patch(agentsandbox.Sandbox, "asleep", "spec: {operatingMode: Running}")
	s.awaitClaimed("asleep")
	var pod corev1.Pod
	s.must(s.Client.Get(s.ctx, client.ObjectKey{Namespace: s.ns, Name: "asleep"}, &pod))
	assert.Equal(s, &s.ns, pod.Spec.RuntimeClassName)
	s.claimWith("cold", withVariable)
	assert.Equal(s, snapshot.SandboxOf(s.awaitClaimed("cold")).Sum, snapshot.SandboxOf(s.get(agentsandbox.Sandbox, "asleep")).Sum)
}

func TestASuspendedSandboxGetsWhatAdmissionGivesANewOne(t *testing.T) {
	together(t).expectResumeWithIsolation()
}

func TestKubeletASuspendedSandboxResumesWithTheRuntimeClassThatAWebhookGives(t *testing.T) {
	s := onKubelet(t)
	s.expectResumeWithIsolation()
	assert.Equal(t, "rev-3", s.bootedAs(s.get(agentsandbox.Sandbox, "asleep")))
}

func TestASuspendedSandboxThatSomeoneHasEditedIsSkippedUntilTheEditIsUndone(t *testing.T) {
	s := together(t)
	s.givenSuspended("edited", "untouched")
	editEnv := func(edit func(env []any) []any) {
		sandbox := s.get(agentsandbox.Sandbox, "edited").DeepCopy()
		container := scene.Spec(tree.Object(sandbox.Object, "spec")).Container()
		container["env"] = edit(tree.Get[[]any](container, "env"))
		s.must(s.Client.Patch(s.ctx, sandbox, kube.MergePatch(tree.Map{"spec": sandbox.Object["spec"]})))
		s.catchUp()
	}
	hasToken := func() bool {
		return assert.Contains(t, fmt.Sprint(podSpec(s.get(agentsandbox.Sandbox, "edited"))), "THEIR_TOKEN")
	}

	editEnv(func(env []any) []any { return append(env, tree.Map{"name": "THEIR_TOKEN", "value": "x"}) })
	s.await("it to be skipped", func() bool { return !hasToken() || s.status("pool").Claimed.NotUpdated == 1 })
	assert.Contains(t, s.status("pool").Claimed.Message, "Sandbox edited is not updated: it has been edited")

	s.manage(revision("rev-2", takingVariables("")), updatesSuspended)
	s.awaitUpdated("untouched", "rev-2")
	s.leaveAlone(1)
	s.await("it to be skipped again", func() bool { return !hasToken() || s.status("pool").Claimed.NotUpdated == 1 })
	assert.Equal(t, "rev-1", witness.Marker(s.get(agentsandbox.Sandbox, "edited")))
	assert.Contains(t, s.listClaims("pool")["edited"].Note, "--member edited")

	editEnv(func(env []any) []any { return env[:len(env)-1] })
	s.awaitUpdated("edited", "rev-2")
}

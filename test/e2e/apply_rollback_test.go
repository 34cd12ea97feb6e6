package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func TestAppliedObjectsGoBackWithThePoolAndGoWhenTheyLeaveTheList(t *testing.T) {
	s := together(t)
	serviceKind := schema.FromAPIVersionAndKind("v1", "Service")
	find := func(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
		object, err := s.Client.Find(s.ctx, kind, s.ns, name)
		s.must(err)
		return object
	}
	applies := func(settings, port, other string) string {
		return fmt.Sprintf(`replicas: 1, beforeRoll: [{name: objects, apply: {objects: [
  {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, %s}, {apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, %s},
  {apiVersion: v1, kind: Service, metadata: {name: agent}, spec: {selector: {port: p%[4]s}, ports: [{port: %[4]s}]}}]}}]`,
			settings, other, "immutable: true", port)
	}
	s.givenManaged(applies("data: {mode: slow, old: old}", "80", "first"))
	s.patch(snapshot.ConfigMapKind, "settings", "data: {theirs: kept}")
	service := find(serviceKind, "agent")

	s.manage(revision("rev-2", nil), applies("data: {mode: fast, new: new}", "81", "second")+", verify: [{name: never, timeout: 1s, "+gate+"}]")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1")
	settings := find(snapshot.ConfigMapKind, "settings")
	assert.Equal(t, tree.Map{"mode": "slow", "old": "old", "theirs": "kept"}, settings.Object["data"])
	assert.Equal(t, s.get(agentsandbox.Pool, "pool").GetUID(), settings.GetOwnerReferences()[0].UID)
	assert.Equal(t, service.Object["spec"], find(serviceKind, "agent").Object["spec"])
	assert.Nil(t, find(snapshot.ConfigMapKind, "second"))
	assert.NotNil(t, find(snapshot.ConfigMapKind, "first"))

	s.manage(revision("rev-3", nil), applies("data: {mode: fast}, immutable: true", "80", "first")+", verify: [{name: never, timeout: 1s, "+gate+"}]")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "rev-3 failed")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1")
	assert.Equal(t, "slow", tree.Text(find(snapshot.ConfigMapKind, "settings").Object, "data", "mode"), "it had become immutable")

	s.manage(revision("rev-4", nil), applies("data: {mode: fast}", "81", "second"))
	s.awaitOpen("pool", "rev-4")
	s.poll("what has left the list to be deleted", func() bool { return find(snapshot.ConfigMapKind, "first") == nil })
	assert.NotNil(t, find(snapshot.ConfigMapKind, "second"))
}

func TestAPoolOfZeroIsVerifiedOnAThrowawaySandbox(t *testing.T) {
	s := together(t)
	const entry = `replicas: 0, verify: [{name: marked, timeout: 2s, fields: [{path: '.spec.podTemplate.spec.containers[0].env[0].value', value: rev-1}]}]`
	s.manage(revision("rev-1", nil), entry)
	st := s.awaitStatus("pool", "to end", func(st status) bool { return st.Phase == v1alpha1.PhaseSteady || st.Phase == v1alpha1.PhaseFailed })
	assert.Equal(t, v1alpha1.PhaseSteady, st.Phase, st.Message)
	s.awaitNoPreflight()
	s.manage(revision("rev-2", nil), entry)
	s.awaitPhase("pool", v1alpha1.PhaseFailed, `is "rev-2", and should be`)
}

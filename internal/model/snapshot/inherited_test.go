package snapshot

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestWhatAPolicyMayRequireIsInheritedAndNoToolsMarkIs(t *testing.T) {
	theirs := &unstructured.Unstructured{}
	theirs.SetLabels(map[string]string{
		"team": "a", "helm.sh/chart": "agent-1", "nothelm.sh/x": "y", "app.kubernetes.io/instance": "agent", "app.kubernetes.io/managed-by": "Helm",
		"heritage": "deckhouse", "module": "theirs", "kustomize.toolkit.fluxcd.io/name": "apps", "argocd.argoproj.io/instance": "agent",
		"applyset.kubernetes.io/part-of": "set", "kapp.k14s.io/app": "1", "agents.x-k8s.io/sandbox-template-ref-hash": "44cdb2fe",
	})
	theirs.SetAnnotations(map[string]string{
		"example.com/owner": "a", "example.com/manifest": strings.Repeat("x", 2000), "meta.helm.sh/release-name": "agent", "helm.sh/hook": "test",
		"argocd.argoproj.io/tracking-id": "id", "kubectl.kubernetes.io/last-applied-configuration": "{}", "sandbox.deckhouse.io/source-template": "agent",
	})
	ours := &unstructured.Unstructured{}
	ours.SetLabels(map[string]string{"module": "sandbox-rollout"})
	PoolOf(theirs).Inherited.AddTo(ours)

	assert.Equal(t, map[string]string{
		"module": "sandbox-rollout", "team": "a", "helm.sh/chart": "agent-1", "nothelm.sh/x": "y",
		"app.kubernetes.io/instance": "SandboxRollout", "app.kubernetes.io/managed-by": "sandbox-rollout",
	}, ours.GetLabels())
	assert.Equal(t, map[string]string{
		"example.com/owner": "a", "argocd.argoproj.io/sync-options": "Prune=false,Delete=false", "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
	}, ours.GetAnnotations())
	assert.Empty(t, OwnershipOf(ours).TrackedBy)
	assert.True(t, RolloutOf(ours).Ours)
}

func TestAPoolWithNoLabelsPassesNothingOn(t *testing.T) {
	ours := &unstructured.Unstructured{}
	PoolOf(&unstructured.Unstructured{}).Inherited.Or(Inherited{}).AddTo(ours)
	assert.Empty(t, ours.Object)
}

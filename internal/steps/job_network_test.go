package steps

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
)

func TestAJobsPoliciesOpenOnlyWhatIsClosed(t *testing.T) {
	job, sandbox := labels.Set{v1alpha1.StepLabel: "id"}, labels.Set{agentsandbox.TemplateRefHashLabel: "hash", "app": "agent"}
	for policy, want := range map[string][]networkingv1.PolicyType{
		"podSelector: {matchLabels: {app: other}}, policyTypes: [Ingress, Egress]": nil,
		"podSelector: {matchLabels: {app: agent}}, policyTypes: [Egress]":          nil,
		"podSelector: {matchLabels: {app: agent}}, policyTypes: [Ingress, Egress]": {"Ingress"},
		"podSelector: {}, policyTypes: [Ingress, Egress]":                          {"Ingress", "Egress"},
	} {
		var got []networkingv1.PolicyType
		for _, spec := range openings(decode[[]networkingv1.NetworkPolicy](t, "[{spec: {"+policy+"}}]"), job, sandbox) {
			got = append(got, spec.PolicyTypes...)
			assert.False(t, selects(&spec.PodSelector, labels.Set{"app": "agent"}), "it selects a member")
		}
		assert.Equal(t, want, got, policy)
	}
}

func TestAJobsPodInheritsNoLabelThatWouldGetItSelected(t *testing.T) {
	selectors := podSelectors(decode[[]corev1.Service](t, "[{spec: {selector: {app: agent, part: web}}}, {spec: {}}]"),
		decode[[]networkingv1.NetworkPolicy](t, `[{spec: {podSelector: {matchLabels: {tier: sandbox}}}},
  {spec: {podSelector: {}, ingress: [{from: [{podSelector: {matchLabels: {trusted: "yes"}}}, {namespaceSelector: {}}]}]}}]`))
	offered := labels.Set{"app": "agent", "part": "web", "tier": "sandbox", "trusted": "yes", "team": "a", "own": "inherited"}
	assert.Equal(t, labels.Set{"own": "kept", "app": "agent", "team": "a"}, withUnselected(labels.Set{"own": "kept"}, offered, selectors))
}

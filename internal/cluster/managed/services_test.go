package managed

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func TestAPreflightLosesALabelOnlyToAServiceThatIgnoresReadinessAndNeverOneThatAPolicyReads(t *testing.T) {
	const peers = "{publishNotReadyAddresses: true, selector: {app: agent, tier: web}}"
	for name, c := range map[string]struct {
		service, policy string
		cilium          bool
		changed         []string
	}{
		"an ordinary Service":     {service: "{selector: {app: agent}}"},
		"another Pod's Service":   {service: "{publishNotReadyAddresses: true, selector: {app: other}}"},
		"no policy":               {service: peers, changed: []string{"app"}},
		"a policy on one label":   {service: peers, policy: "{podSelector: {matchLabels: {app: agent}}}", changed: []string{"tier"}},
		"a policy's peer":         {service: peers, policy: "{ingress: [{from: [{podSelector: {matchLabels: {app: agent}}}]}]}", changed: []string{"tier"}},
		"a policy on both":        {service: peers, policy: "{podSelector: {matchLabels: {app: agent}, matchExpressions: [{key: tier}]}}"},
		"policies we cannot read": {service: peers, cilium: true},
	} {
		t.Run(name, func(t *testing.T) {
			service, policy := &corev1.Service{}, &networkingv1.NetworkPolicy{}
			service.Name, policy.Name = "service", "policy"
			require.NoError(t, yaml.Unmarshal([]byte(c.service), &service.Spec))
			require.NoError(t, yaml.Unmarshal([]byte(c.policy), &policy.Spec))
			kinds := meta.NewDefaultRESTMapper([]schema.GroupVersion{{Group: "cilium.io", Version: "v2"}})
			if c.cilium {
				kinds.Add(otherPolicies[0].WithVersion("v2"), meta.RESTScopeNamespace)
			}
			cluster := &kube.Client{WithWatch: fake.NewClientBuilder().WithRESTMapper(kinds).WithObjects(service, policy).Build()}

			spec, labels := tree.Map{"podTemplate": tree.Map{"spec": tree.Map{}}}, podLabels{{"app": "agent"}, {"tier": "web"}}
			before := labels.merged()
			require.NoError(t, keepServicesOff(t.Context(), cluster, "", spec, labels))
			var changed []string
			for key, value := range before {
				if labels.merged()[key] != value {
					changed = append(changed, key)
				}
			}
			assert.Equal(t, c.changed, changed)
			assert.True(t, snapshot.HasPreflightGate(spec))
		})
	}
}

package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
)

func platform(t *testing.T, text string) (*Settings, error) {
	encoded, err := yaml.YAMLToJSON([]byte("{" + text + "}"))
	require.NoError(t, err)
	return Parse(encoded)
}

// combined is the entry of pool ns/pool, whose namespace has the label tier: a. It takes the insides of two YAML maps.
func combined(t *testing.T, settings, spec string, admitted bool) *Pool {
	s, err := platform(t, settings)
	require.NoError(t, err)
	policy := &Policy{Namespace: labels.Set{"tier": "a"}, Admitted: admitted, OperatorNamespace: "ours"}
	require.NoError(t, yaml.Unmarshal([]byte("{"+spec+"}"), &policy.Spec))
	var entry *Pool
	if len(s.Pools) > 0 {
		entry = s.Pools[0]
	}
	return s.Combine(types.NamespacedName{Namespace: "ns", Name: "pool"}, entry, policy)
}

func check(name string) string { return "{name: " + name + ", exec: {command: [ok]}}" }

func checksOf(pool *Pool) (checks []string) {
	for _, check := range pool.Checks() {
		checks = append(checks, check.Name+" "+check.From)
	}
	return checks
}

func TestAKeyIsTheEntrysElseThePolicysElseTheDefaults(t *testing.T) {
	pool := combined(t, `defaults: {strategy: {maxSurge: 1, maxUnavailable: 1, minReadySeconds: 1}, freezes: [{from: 2030-01-01, to: 2030-01-02}]},
		freezes: [{from: 2031-01-01, to: 2031-01-02}], pools: [{selector: {}, strategy: {maxSurge: 3}, after: {approval: true}}]`,
		`strategy: {maxSurge: 2, maxUnavailable: "2"}, after: {pools: [other]}, freezes: [{from: 2032-01-01, to: 2032-01-02}]`, true)
	require.Empty(t, pool.Invalid)
	surge, unavailable := pool.Strategy.Window(10)
	assert.Equal(t, []int{3, 2, 1, 3}, []int{surge, unavailable, pool.Strategy.MinReadySeconds, len(pool.Freezes)})
	assert.Equal(t, &After{Approval: true}, pool.After)
}

func TestStepsAddUpAndNothingDropsARequiredOne(t *testing.T) {
	steps := func(name string) string { return "preflight: {steps: [" + check(name) + "]}" }
	required, defaults := "required: {"+steps("scan")+"}, ", "defaults: {"+steps("usual")+"}, "
	entry := func(keys string) string { return "pools: [{namespace: ns, name: pool, " + keys + "}]" }
	for _, c := range []struct {
		settings, policy string
		want             []string
	}{
		{required + defaults + entry(steps("e")), steps("p"), []string{"scan required", "e entry", "p policy"}},
		{required + defaults, "", []string{"scan required", "usual defaults"}},
		{required + defaults, "preflight: {enabled: false}", []string{"scan required"}},
		{required + entry("preflight: {enabled: false}"), "", []string{"scan required"}},
		{entry(steps("e")), "preflight: {enabled: false, steps: []}", []string{"e entry"}},
		{required, steps("scan"), []string{"required/scan required", "scan policy"}},
		{"defaults: {preflight: {enabled: false}}", steps("p") + ", prePull: {}", []string{"p policy", "prePull policy"}},
		{defaults, "preflight: {enabled: false}", nil},
	} {
		pool := combined(t, c.settings, c.policy, true)
		assert.Empty(t, pool.Invalid, c)
		assert.Equal(t, c.want, checksOf(pool), c)
		assert.Equal(t, c.want != nil, pool.RunsPreflight(false), c)
	}
}

func TestAFaultInAPolicyNamesItsPlaceThere(t *testing.T) {
	const settings = `required: {preflight: {steps: [{name: scan, exec: {command: [ok]}}]}},
		teams: {prometheus: [{address: "http://ours"}, {address: "http://theirs", namespaceSelector: {matchLabels: {tier: b}}}]}`
	query := func(more string) string {
		return "verify: [{name: q, prometheus: {query: up, condition: '> 0', " + more + "}}]"
	}
	reads := func(object string) string {
		return "verify: [{name: f, fields: [{of: Pool, path: .spec, valueFrom: {object: {name: x, " + object + "}, path: .spec}}]}]"
	}
	for policy, says := range map[string]string{
		"preflight: {steps: [{name: a, exec: {command: []}}]}": "spec.preflight.steps[0].exec.command: is empty",
		"preflight: {steps: oops}":                             "spec.preflight.steps: must be a list",
		"preflight: 5":                                         "spec.preflight: must be a map",
		"strategy: {maxSurge: lots}":                           "spec.strategy.maxSurge: must be a whole number",
		"after: {soak: 1h}":                                    "spec.after.soak: counts from",
		"namespace: kube-system":                               "spec.namespace: unknown key",
		"template: t":                                          "spec.template: unknown key",
		"git: {repo: 'https://example.com/a.git'}":             "spec.git: unknown key",
		"verify: [{name: a, apply: {objects: []}}]":            "spec.verify[0].apply: is not for a policy",
		"verify: [{name: a, analysisTemplate: {name: t, clusterScope: true}}]": "spec.verify[0].analysisTemplate.clusterScope: is not for a policy",
		query("address: 'http://theirs'"):                                      `spec.verify[0].prometheus.address: "http://theirs" is not one that this namespace may query (http://ours)`,
		query("address: 'http://ours', secretNamespace: kube-system"):          "spec.verify[0].prometheus: takes its credentials from",
		reads("apiVersion: deckhouse.io/v1alpha1, kind: ModuleConfig"):         "spec.verify[0].fields[0]: a policy cannot read",
		reads("apiVersion: example.com/v1, kind: ConfigMap"):                   "spec.verify[0].fields[0]: a policy cannot read",
	} {
		pool := combined(t, settings, policy, true)
		assert.Contains(t, pool.Invalid, "PoolPolicy pool: "+says)
		assert.Equal(t, "ns/pool", pool.Key().String())
	}
}

func TestAPolicyCannotWeakenWhatThePlatformHasSet(t *testing.T) {
	const required = "required: {verify: [{name: once, job: {once: true, spec: {template: {spec: {containers: [{name: c}]}}}}}]}"
	for _, policy := range []string{"mode: Observe", "strategy: {onFailure: Halt}"} {
		assert.Contains(t, combined(t, required, policy, true).Invalid, "has not passed the platform's verify steps")
		assert.Empty(t, combined(t, "", policy, true).Invalid)
	}
	assert.Equal(t, DefaultDeletionDelay, combined(t, required, "deletionDelay: 0s", true).Delay())
	assert.Zero(t, combined(t, "", "deletionDelay: 0s", true).Delay())

	steps := combined(t, required, "verify: [{name: once, fields: [{path: .spec, value: 1}]}]", true).Verify
	assert.Equal(t, []string{"once", "policy/once"}, []string{steps[0].OnceName(), steps[1].OnceName()})
}

func TestThePolicyOfASelectorsFirstStageGetsNoWriteToGit(t *testing.T) {
	s, err := platform(t, `pools: [{selector: {}, after: {pools: [pool]}, git: {repo: "https://example.com/a.git", updates: [{file: a, kustomizeImage: a}]}}]`)
	require.Empty(t, Problems(s, err))
	key, first := types.NamespacedName{Namespace: "ns", Name: "pool"}, *s.Pools[0]
	first.After = first.After.For(key)
	pool := s.Combine(key, &first, &Policy{Spec: map[string]any{"after": map[string]any{"pools": []any{"mine"}}}})
	assert.Equal(t, []any{"", false}, []any{pool.Invalid, pool.Promotes()})
}

func TestAPolicysQueryGetsThePlatformsCredentials(t *testing.T) {
	pool := combined(t, "teams: {prometheus: [{address: 'http://ours/', secretName: token}]}",
		"canary: [{weight: 10, steps: [{name: q, prometheus: {address: 'http://ours', query: up, condition: '> 0'}}]}]", false)
	require.Empty(t, pool.Invalid)
	query := pool.Canary[0].Steps[0].Prometheus
	assert.Equal(t, "ours/token", query.SecretNamespace+"/"+query.SecretName)
}

func TestWithoutAdmissionOnlyThePlatformMayActWithOurRights(t *testing.T) {
	for _, keys := range []string{
		"preflight: {steps: [" + check("a") + "]}", "preflight: {claim: {}}", "prePull: {}", "lock: {secretName: theirs}", "claimed: {mark: true}",
		"lock: {blockClaims: true}", "strategy: {maxAge: 1h}",
		"claimed: {updateSuspended: true}", "verify: [{name: a, analysisTemplate: {name: t}}]", "verify: [{name: a, fields: [{path: .spec, value: 1}]}]",
		"canary: [{weight: 1, steps: [{name: a, job: {spec: {template: {spec: {containers: [{name: c}]}}}}}]}]",
	} {
		refused := combined(t, "", keys, false)
		assert.Contains(t, refused.Invalid, "does not check its author's", keys)
		assert.Empty(t, refused.Lock.SecretName)
		assert.Empty(t, combined(t, "", keys, true).Invalid)
		assert.Empty(t, combined(t, "defaults: {"+keys+"}", "mode: Roll", false).Invalid)
	}
}

func TestAFaultInWhatIsEveryPoolsRefusesTheSettings(t *testing.T) {
	for text, says := range map[string]string{
		"defaults: {strategy: {maxSurge: lots}}":             "defaults.strategy.maxSurge",
		"defaults: {template: t}":                            "defaults.template: unknown key",
		"defaults: {deletionPolicy: Kep}":                    "defaults.deletionPolicy",
		"required: {preflight: {enabled: false}}":            "required.preflight.enabled: unknown key",
		"required: {verify: [" + check("a") + "]}":           "required.verify[0].exec: is for preflight only",
		"teams: {prometheus: [{address: prometheus}]}":       "teams.prometheus[0].address",
		"teams: {namespaceSelector: {matchLabels: {'': a}}}": "teams.namespaceSelector",
	} {
		_, err := platform(t, text)
		assert.ErrorContains(t, err, says)
	}
}

func TestADefaultDeletionPolicyIsForManagedPoolsOnly(t *testing.T) {
	s, err := platform(t, `defaults: {deletionPolicy: Keep}, templates: {t: {spec: {podTemplate: {spec: {containers: [{name: c}]}}}}},
		pools: [{namespace: ns, name: managed, template: t}, {namespace: ns, name: watched}]`)
	require.Empty(t, Problems(s, err))
	assert.Equal(t, Keep, s.Pools[0].DeletionPolicyAfter(""))
}

func TestAdmissionChecksEachKindThatAPolicyMayRead(t *testing.T) {
	chart, err := sandboxrollout.Module.ReadFile("templates/pool-policy.yaml")
	require.NoError(t, err)
	for kind, apiVersion := range PolicyObjects {
		assert.Contains(t, string(chart), fmt.Sprintf("%q %q", kind, strings.TrimSuffix(strings.TrimSuffix(apiVersion, "v1"), "/")))
	}
}

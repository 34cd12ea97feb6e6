package settings

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const (
	podSpec = "spec: {podTemplate: {spec: {containers: [{name: agent, image: busybox}]}}}"
	managed = "namespace: ns, name: pool, template: t, "
	watched = "namespace: ns, name: pool, "
)

func parseYAML(t testing.TB, text string) (*Settings, error) {
	converted, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return Parse(converted)
}

// withEntries parses entries, each the inside of a YAML map, beside a template "t".
func withEntries(t testing.TB, entries ...string) *Settings {
	s, err := parseYAML(t, fmt.Sprintf("{templates: {t: {%s}}, pools: [{%s}]}", podSpec, strings.Join(entries, "}, {")))
	require.NoError(t, err)
	return s
}

func TestSpellingsWhoseMeaningIsCertainAreTaken(t *testing.T) {
	for typed, clean := range map[string]string{
		`replicas: "3"`:                              "replicas: 3",
		"replicas: 3.0":                              "replicas: 3",
		"mode: observe":                              "mode: Observe",
		`adopt: "True"`:                              "adopt: true",
		`strategy: {maxSurge: "3"}`:                  "strategy: {maxSurge: 3}",
		`strategy: {maxSurge: "25 %"}`:               "strategy: {maxSurge: 25%}",
		"strategy: {maxAge: 7d}":                     "strategy: {maxAge: 168h}",
		"strategy: {maxAge: 1h30m}":                  "strategy: {maxAge: 5400s}",
		"strategy: {maxAge: 1.5H}":                   "strategy: {maxAge: 90m}",
		"strategy: null, verify: [], overrides: {}":  "",
		"beforeRoll: null, preflight: {steps: null}": "",
		"lock: {secretName: 42}":                     `lock: {secretName: "42"}`,
	} {
		var texts []string
		for _, entry := range []string{typed, clean} {
			s := withEntries(t, managed+entry)
			assert.Empty(t, s.Problems, entry)
			text, err := json.Marshal(s.Pools[0])
			require.NoError(t, err)
			texts = append(texts, string(text))
		}
		assert.JSONEq(t, texts[1], texts[0], typed)
	}
}

func TestAFaultNamesItsPathAndTheFixAndStopsOnlyItsEntry(t *testing.T) {
	step := func(body string) string { return managed + "verify: [{name: a, " + body + "}]" }
	const query = "address: 'http://p', condition: '< 1', "
	for entry, says := range map[string]string{
		managed + "replica: 2":                                  "pools[0].replica: unknown key; did you mean replicas?",
		managed + "maxSurge: 2":                                 "pools[0].maxSurge: unknown key; did you mean strategy.maxSurge?",
		managed + "Replicas: 2":                                 "did you mean replicas?",
		managed + "replicas: -1":                                "pools[0].replicas: must be a whole number",
		managed + "replicas: 2.5":                               "pools[0].replicas: must be a whole number",
		managed + "mode: watch":                                 `pools[0].mode: "watch" is not one of Roll, Observe`,
		managed + "strategy: {maxSurge: 0}":                     "pools[0].strategy: maxSurge and maxUnavailable are both 0",
		managed + "strategy: {maxSurge: 0%}":                    "are both 0",
		managed + "strategy: {maxSurge: 0.25}":                  "pools[0].strategy.maxSurge: must be a whole number such as 3, or a percentage",
		managed + "strategy: {maxAge: 24}":                      "pools[0].strategy.maxAge: must be a duration with its unit",
		managed + "strategy: {maxAge: 1M}":                      "must be a duration",
		managed + "strategy: {maxAge: 1s}":                      "must be at least 10s",
		managed + "revision: a":                                 "set templates.t.revision instead",
		managed + "after: {pools: [staging/x]}":                 "pools[0].after.pools[0]: ns/pool waits for staging/x, which no entry names",
		managed + "after: {pools: [pool]}":                      "these wait for each other: ns/pool (pools[0])",
		managed + "after: {soak: 1h}":                           "name at least one",
		watched + "revision: 1.10":                              "pools[0].revision: YAML read this as 1.1",
		watched + "replicas: 2":                                 "pools[0].replicas: is for managed pools",
		watched + "template: tt":                                `"tt" is not in templates; did you mean t?`,
		"namespace: Agents, name: pool":                         `pools[0].namespace: "Agents" is not a valid name`,
		"name: pool":                                            "needs `namespace` and `name`, or a `selector`",
		"selector: {matchLabels: {'a b': c}}":                   "pools[0].selector:",
		step(""):                                                "pools[0].verify[0]: needs exactly one of",
		step("exec: {command: [a]}, job: {}"):                   "and has 2",
		step("exec: {command: [a]}"):                            "is for preflight only",
		step("fields: [{path: '.a[', value: 1}]"):               "pools[0].verify[0].fields[0].path: ",
		step("fields: [{path: .a}]"):                            "needs exactly one of value and valueFrom",
		step("job: {spec: {}}"):                                 "put a Job's spec here",
		step("prometheus: {" + query + "query: 'sum('}"):        "prometheus.query: is not PromQL",
		step("prometheus: {" + query + "query: up, count: 99}"): "do not fit in the step's timeout",
		step("fields: [{object: {apiVersion: v1, kind: Secret, name: a}, path: a, value: 1}]"): "cannot be a Secret",
		managed + "overrides: {podTemplate: {spec: {containers: [{name: agnet}]}}}":            `containers has no "agnet" in the template; did you mean agent?`,
	} {
		s := withEntries(t, entry, "namespace: other, name: pool, template: t")
		assert.Contains(t, s.Pools[0].Invalid, says, entry)
		assert.Empty(t, s.Pools[1].Invalid, entry)
	}
}

func TestEntriesThatDisputeSomethingAreAllStopped(t *testing.T) {
	for says, entries := range map[string][]string{
		"keep one entry":           {managed, watched},
		"give each a templateName": {managed, "namespace: ns, name: b, template: t, overrides: {service: true}"},
		"wait for each other":      {managed + "after: {pools: [b/pool]}", "namespace: b, name: pool, template: t, after: {pools: [ns/pool]}"},
	} {
		s := withEntries(t, entries...)
		assert.Contains(t, s.Pools[0].Invalid, says)
		assert.Contains(t, s.Pools[0].Invalid, "pools[1]")
		assert.Contains(t, s.Pools[1].Invalid, says)
	}
}

func TestSettingsWhoseTopIsWrongAreNeverTakenForEmptyOnes(t *testing.T) {
	for text, says := range map[string]string{
		"pool: []":                               "did you mean pools?",
		"pools: {a: b}":                          "pools: must be a list",
		"[]":                                     "must be a map",
		"templates: {t: {spec: {a: [b, null]}}}": "templates.t.spec.a[1]: is an empty item",
		"templates: " + strings.Repeat("{a: ", 40) + strings.Repeat("}", 40): "is nested more than 30 levels deep",
		"maxConcurrentReplacements: 0":                                       "must be at least 1",
		"pools: [" + strings.Repeat("{},", MaxPools+1) + "]":                 "and the limit is 5000",
	} {
		_, err := parseYAML(t, text)
		assert.ErrorContains(t, err, says)
	}
	assert.False(t, withEntries(t, "namespace: ns, title: pool").Pools[0].Identified())
}

func TestWindowRoundsTheSurgeUpAndTheRestDown(t *testing.T) {
	for strategy, want := range map[string][2]int{
		"":                                   {3, 0},
		"maxSurge: 1%, maxUnavailable: 19%":  {1, 1},
		"maxSurge: 0, maxUnavailable: 5%":    {1, 0},
		"maxSurge: 99, maxUnavailable: 100%": {10, 10},
	} {
		surge, unavailable := withEntries(t, watched+"strategy: {"+strategy+"}").Pools[0].Strategy.Window(10)
		assert.Equal(t, want, [2]int{surge, unavailable}, strategy)
	}
}

// Whatever is typed, parsing ends without a panic, and an entry that passes can be carried out.
func FuzzParse(f *testing.F) {
	for _, entry := range []string{
		managed + "replicas: 2, strategy: {maxSurge: 25%, maxAge: 7d}, after: {pools: [a/b], soak: 1h}",
		managed + "overrides: {podTemplate: {spec: {containers: [{name: agent, env: [{name: A, $patch: delete}]}], $setElementOrder/containers: []}}}",
		watched + "verify: [{name: a, fields: [{path: '.a[0]', value: 1}]}, {name: b, prometheus: {address: 'http://p', query: up, condition: '< 1'}}]",
		"selector: {matchExpressions: [{key: a, operator: In, values: [b]}]}",
	} {
		text, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{templates: {t: {revision: a, image: {tag: b}, %s}}, pools: [{%s}]}", podSpec, entry))
		require.NoError(f, err)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		s, err := Parse(text)
		if err != nil {
			return
		}
		for _, pool := range s.Pools {
			if pool.Invalid != "" {
				continue
			}
			surge, unavailable := pool.Strategy.Window(3)
			require.Positive(t, surge+unavailable)
			require.True(t, pool.Identified())
			if pool.Managed() {
				_, err := Content{Template: pool.Source.Template, Overrides: pool.Overrides}.Render()
				require.NoError(t, err)
			}
		}
	})
}

package catalog

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

func parse(t *testing.T, pools string) *settings.Settings {
	text, err := yaml.YAMLToJSON([]byte("pools: [" + pools + "]"))
	require.NoError(t, err)
	parsed, err := settings.Parse(text)
	require.NoError(t, err)
	return parsed
}

func TestANameWinsOverASelectorAndAnEarlierSelectorOverALaterOne(t *testing.T) {
	entries := New(parse(t, "{selector: {matchLabels: {a: b}}, namespace: ns}, {selector: {}, namespaceSelector: {matchLabels: {team: x}}}, {namespace: ns, name: pool}"))
	path := func(namespace, name, team, role string) string {
		pool := &snapshot.Pool{Labels: map[string]string{"a": "b"}, Ownership: snapshot.Ownership{Role: role}}
		entry := entries.Entry(Observed{
			Key: fleet.Key{Namespace: namespace, Name: name}, Pool: pool, Namespace: &snapshot.Namespace{Labels: map[string]string{"team": team}},
		})
		return cmp.Or(entry, &settings.Pool{}).Path
	}
	assert.Equal(t, []string{"pools[2]", "pools[0]", "pools[1]", "", ""},
		[]string{path("ns", "pool", "x", ""), path("ns", "b", "x", ""), path("x", "c", "x", ""), path("y", "d", "y", ""), path("ns", "e", "x", v1alpha1.RolePreflight)})
}

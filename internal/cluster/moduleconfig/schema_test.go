package moduleconfig

import (
	"encoding/json"
	"os/exec"
	"path"
	"sync"
	"testing"

	"github.com/flant/addon-operator/pkg/utils"
	"github.com/flant/addon-operator/pkg/values/validation"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func releasedSchema(t *testing.T) []byte {
	text, err := exec.CommandContext(t.Context(), "git", "show", "d79353a:openapi/config-values.yaml").Output()
	require.NoError(t, err, "this test needs the repository's history")
	return text
}

var deckhousesSchema = sync.OnceValues(func() (*validation.SchemaStorage, error) {
	text, _ := sandboxrollout.Module.ReadFile(SchemaFile)
	return validation.NewSchemaStorage(text, nil)
})

func TestAnUnknownKeyInOneEntryStopsThatEntryAlone(t *testing.T) {
	var config unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte(`spec: {settings: {pools: [{namespace: a, name: p, strategie: {}}, {namespace: b, name: p}]}}`), &config.Object))
	verdict := Validate(&config)
	require.False(t, verdict.Refused)
	assert.Equal(t, "pools[0].strategie: unknown key; did you mean strategy?", verdict.Settings.Pools[0].Invalid)
	assert.Empty(t, verdict.Settings.Pools[1].Invalid)
}

// Deckhouse does this at every start, and exits on an error.
func TestDeckhouseCanLoadTheSchema(t *testing.T) {
	var loaded struct {
		Version string `json:"x-config-version"`
		apiextensionsv1.JSONSchemaProps
	}
	require.Error(t, yaml.Unmarshal(releasedSchema(t), &loaded), "a list of types")

	text, err := sandboxrollout.Module.ReadFile("openapi/config-values.yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &loaded))
	assert.Equal(t, "1", loaded.Version)
	assert.Contains(t, loaded.Properties["pools"].Items.Schema.Properties, "strategy")
}

// eachKey calls visit for every place in a schema, with a function that makes settings which have a value there.
func eachKey(root, schema tree.Map, wrap func(any) any, visit func(wrap func(any) any)) {
	if all := tree.Objects(schema, "allOf"); len(all) > 0 {
		schema = all[0]
	}
	if ref := tree.Text(schema, "$ref"); ref != "" {
		schema = tree.Object(root, "definitions", path.Base(ref))
	}
	descend := func(inner tree.Map, around func(any) any) {
		if inner != nil {
			deeper := func(value any) any { return wrap(around(value)) }
			visit(deeper)
			eachKey(root, inner, deeper, visit)
		}
	}
	descend(tree.Object(schema, "items"), func(value any) any { return []any{value} })
	descend(tree.Object(schema, "additionalProperties"), func(value any) any { return tree.Map{"name": value} })
	for key := range tree.Object(schema, "properties") {
		descend(tree.Object(schema, "properties", key), func(value any) any { return tree.Map{key: value} })
	}
}

func TestTheSchemaRefusesNothingThatTheReleaseTook(t *testing.T) {
	text := releasedSchema(t)
	released, err := validation.NewSchemaStorage(text, nil)
	require.NoError(t, err)
	var root tree.Map
	require.NoError(t, yaml.Unmarshal(text, &root))

	taken := 0
	eachKey(root, root, func(value any) any { return value }, func(wrap func(any) any) {
		for _, value := range []any{nil, true, 0.0, 3.0, -1.0, 1.5, "0", " 03 ", "25%", "text", tree.Map{}, []any{}} {
			text, err := json.Marshal(wrap(value))
			require.NoError(t, err)
			if _, refusal := settings.Parse(text); refusal == nil && released.ValidateConfigValues("it", utils.Values{"it": wrap(value)}) == nil {
				taken++
				assert.Empty(t, checkSchema(deckhousesSchema, text), "%s", text)
			}
		}
	})
	assert.Greater(t, taken, 500)
}

func TestTheSchemaRefusesWhatRefusesAllTheSettings(t *testing.T) {
	tooMany, err := json.Marshal(tree.Map{"pools": make([]struct{}, settings.MaxPools+1)})
	require.NoError(t, err)
	for _, text := range []string{
		`{"maxConcurrentReplacements": 0}`, `{"maxConcurrentReplacements": "00"}`, `{"maxConcurrentReplacements": -1}`,
		`{"maxConcurrentReplacements": 3000000000}`, `{"highAvailability": "maybe"}`, string(tooMany),
	} {
		_, refusal := settings.Parse([]byte(text))
		assert.Error(t, refusal, "%.50s", text)
		assert.NotEmpty(t, checkSchema(deckhousesSchema, []byte(text)), "%.50s", text)
	}
}

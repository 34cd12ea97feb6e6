package main

import (
	"strings"
	"testing"

	"github.com/flant/addon-operator/pkg/utils"
	"github.com/flant/addon-operator/pkg/values/validation"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func TestDeckhousesWebhookRefusesWhatDeckhouseWouldPanicOn(t *testing.T) {
	text, err := sandboxrollout.Module.ReadFile("openapi/config-values.yaml")
	require.NoError(t, err)
	schema, err := validation.NewSchemaStorage(append(text, noPanicRule()...), nil)
	require.NoError(t, err)
	nested := func(levels int) string { return strings.Repeat("{a: ", levels) + "1" + strings.Repeat("}", levels) }

	for spec, refused := range map[string]bool{
		"{podTemplate: {metadata: null, spec: {containers: [{args: [a, 1, [], {}]}]}}}": false,
		"{podTemplate: {spec: {containers: [{args: [a, null]}]}}}":                      true,
		nested(28): false,
		nested(29): true,
	} {
		text, err := yaml.YAMLToJSON([]byte("templates: {agent: {spec: " + spec + "}}"))
		require.NoError(t, err)
		var values tree.Map
		require.NoError(t, yaml.Unmarshal(text, &values))
		_, ours := settings.Parse(text)
		theirs := schema.ValidateConfigValues("it", utils.Values{"it": values})
		assert.Equal(t, []bool{refused, refused}, []bool{ours != nil, theirs != nil}, "%s: %.300v", spec, theirs)
		if refused {
			assert.ErrorContains(t, theirs, "validate -f")
		}
	}
}

package settings

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func TestTheSchemaHasTheKeysOfTheTypesAndDescribesEach(t *testing.T) {
	text, err := sandboxrollout.Module.ReadFile("openapi/config-values.yaml")
	require.NoError(t, err)
	var root tree.Map
	require.NoError(t, yaml.Unmarshal(text, &root))

	var compare func(at string, schema tree.Map, of reflect.Type)
	compare = func(at string, schema tree.Map, of reflect.Type) {
		if all := tree.Objects(schema, "allOf"); len(all) > 0 {
			schema = all[0]
		}
		if ref := tree.Text(schema, "$ref"); ref != "" {
			schema = tree.Object(root, "definitions", path.Base(ref))
		}
		switch {
		case of.Kind() == reflect.Pointer:
			compare(at, schema, of.Elem())
		case of.Kind() == reflect.Slice:
			compare(at+"[]", tree.Object(schema, "items"), of.Elem())
		case of.Kind() == reflect.Struct && of != reflect.TypeFor[intstr.IntOrString]() && of != reflect.TypeFor[time.Time]():
			properties := tree.Object(schema, "properties")
			assert.Equal(t, slices.Sorted(maps.Keys(tree.Fields(of))), slices.Sorted(maps.Keys(properties)), at)
			for key, field := range tree.Fields(of) {
				assert.NotEmpty(t, tree.Text(properties, key, "description"), at+"."+key)
				compare(at+"."+key, tree.Object(properties, key), field.Type)
			}
		}
	}
	compare("", root, reflect.TypeFor[document]())
	compare("templates", tree.Object(root, "properties", "templates", "additionalProperties"), reflect.TypeFor[Template]())
	compare("notifications", tree.Object(root, "properties", "notifications"), reflect.TypeFor[[]Notification]())
	compare("pools", tree.Object(root, "properties", "pools"), reflect.TypeFor[[]Pool]())
}

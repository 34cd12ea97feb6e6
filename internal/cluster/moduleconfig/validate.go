// Package moduleconfig reads the module's ModuleConfig.
package moduleconfig

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/flant/addon-operator/pkg/utils"
	"github.com/flant/addon-operator/pkg/values/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Kind is Deckhouse's ModuleConfig.
var Kind = snapshot.ModuleConfigKind

// maxCompressed is the largest that the settings may be after gzip, in bytes.
// Helm stores them so, in base64 and beside the chart, in a Secret of at most 1 MiB.
const maxCompressed = 700 << 10

// Verdict is what the operator makes of a ModuleConfig.
type Verdict struct {
	// Refused settings change nothing. Otherwise each problem stops only its own entry.
	Refused  bool
	Problems []settings.Problem
	// Settings is nil if they are refused.
	Settings *settings.Settings
	// Written is what could be read of them all the same, or nil.
	Written *settings.Settings
}

// Message words the verdict for the ModuleConfig's status.
func (v Verdict) Message() string {
	switch {
	case v.Refused:
		return "The settings are refused, and the last good ones stay in force: " + settings.Summary(v.Problems)
	case len(v.Problems) > 0:
		return "The settings are in force, but for these: " + settings.Summary(v.Problems)
	}
	return ""
}

// SettingsOf returns a ModuleConfig's settings, never nil. The object may be nil.
func SettingsOf(object *unstructured.Unstructured) tree.Map {
	if found := tree.Object(specOf(object), "settings"); found != nil {
		return found
	}
	return tree.Map{}
}

func specOf(object *unstructured.Unstructured) tree.Map {
	if object == nil {
		return nil
	}
	return tree.Object(object.Object, "spec")
}

// Validate applies the operator's rules, all but those that need a cluster.
func Validate(object *unstructured.Unstructured) Verdict {
	refuse := func(format string, args ...any) Verdict {
		return Verdict{Refused: true, Problems: []settings.Problem{{Message: fmt.Sprintf(format, args...)}}}
	}
	spec := specOf(object)
	if version := spec["version"]; version != nil && fmt.Sprint(version) != "1" {
		return refuse("spec.version is %v, and this release knows only 1", version)
	}
	if spec["settings"] != nil && tree.Object(spec, "settings") == nil {
		return refuse("spec.settings must be a map with `templates` and `pools`")
	}
	text, err := json.Marshal(SettingsOf(object))
	if err != nil {
		return refuse("spec.settings: %v", err)
	}
	if size := len(compress(text)); size > maxCompressed {
		return refuse("the settings take %d KiB compressed, and the limit is %d: move large data from templates into ConfigMaps",
			size>>10, maxCompressed>>10)
	}

	parsed, err := settings.Parse(text)
	verdict := Verdict{Refused: err != nil, Problems: settings.Problems(parsed, err), Written: parsed}
	if verdict.Refused {
		return verdict
	}
	faults := checkSchema(schemas, text)
	if len(faults) == 0 {
		verdict.Settings = parsed
		return verdict
	}
	// Our own words name the fix. The schema's are for what only it objects to.
	verdict.Refused = true
	if len(verdict.Problems) == 0 {
		verdict.Problems = faults
	}
	return verdict
}

func compress(text []byte) []byte {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	// Writes to memory do not fail.
	_, _ = writer.Write(text)
	_ = writer.Close()
	return buffer.Bytes()
}

// SchemaFile is the schema of the settings, as Deckhouse reads it.
const SchemaFile = "openapi/config-values.yaml"

// RuntimeSchema is that schema without the parts whose faults stop only one entry, template or receiver.
func RuntimeSchema() ([]byte, error) {
	var schema tree.Map
	text, err := sandboxrollout.Module.ReadFile(SchemaFile)
	if err := cmp.Or(err, yaml.Unmarshal(text, &schema)); err != nil {
		return nil, err
	}
	anything := tree.Map{"additionalProperties": true}
	tree.Object(schema, "properties", "pools")["items"] = anything
	tree.Object(schema, "properties", "notifications")["items"] = anything
	tree.Object(schema, "properties", "templates")["additionalProperties"] = true
	return yaml.Marshal(schema)
}

var schemas = sync.OnceValues(func() (*validation.SchemaStorage, error) {
	config, err := RuntimeSchema()
	if err != nil {
		return nil, err
	}
	return validation.NewSchemaStorage(config, nil)
})

// checkSchema asks the runtime's own validator, which would otherwise fail the main queue later.
func checkSchema(load func() (*validation.SchemaStorage, error), text []byte) []settings.Problem {
	key := utils.ModuleNameToValuesKey(v1alpha1.ModuleName)
	var values any
	storage, err := load()
	if err == nil {
		err = json.Unmarshal(text, &values)
	}
	if err == nil {
		err = storage.ValidateConfigValues(key, utils.Values{key: values})
	}
	if err == nil {
		return nil
	}
	causes := []error{err}
	if several, ok := err.(interface{ WrappedErrors() []error }); ok {
		causes = several.WrappedErrors()
	}
	var faults []settings.Problem
	for _, cause := range causes {
		path, message, _ := strings.Cut(cause.Error(), " ")
		faults = append(faults, settings.Problem{
			Path: strings.TrimPrefix(path, key+"."), Message: strings.TrimPrefix(message, "in body "),
		})
	}
	return faults
}

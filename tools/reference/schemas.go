package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	model "github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

var (
	//go:embed poolpolicy.yaml
	policyFrame []byte
	//go:embed values.yaml
	valuesFrame []byte
)

// defaultIs ends a description in the CRD, where `kubectl explain` shows it.
const defaultIs = " Default: "

func parse(text []byte) (parsed tree.Map) {
	exitOn(yaml.Unmarshal(text, &parsed))
	return parsed
}

func entryKeys(settings tree.Map, names []string) tree.Map {
	keys := maps.Clone(tree.Object(settings, "properties", "pools", "items", "properties"))
	maps.DeleteFunc(keys, func(name string, _ any) bool { return !slices.Contains(names, name) })
	return keys
}

func rootOf(crd tree.Map) tree.Map {
	return tree.Object(tree.Objects(crd, "spec", "versions")[0], "schema", "openAPIV3Schema")
}

// policyCRD takes its spec from an entry, and its status from PoolRollout.
func policyCRD() []byte {
	crd, settings := parse(policyFrame), parse(readFile("openapi/config-values.yaml"))
	step := tree.Object(settings, "definitions", "step")
	step["description"] = "One step, with exactly one of `fields`, `exec`, `job`, `prometheus` and `analysisTemplate`."
	delete(tree.Object(step, "properties"), "apply")
	delete(tree.Object(step, "properties", "analysisTemplate", "properties"), "clusterScope")
	for _, name := range []string{"secretName", "secretNamespace", "insecureSkipVerify"} {
		delete(tree.Object(step, "properties", "prometheus", "properties"), name)
	}
	tree.Object(settings, "definitions", "object", "properties", "kind")["enum"] = slices.Sorted(maps.Keys(model.PolicyObjects))

	spec := tree.Object(rootOf(crd), "properties", "spec", "properties")
	for name, schema := range entryKeys(settings, model.PolicyKeys) {
		if spec[name] == nil {
			spec[name] = structural(settings, tree.Object(schema))
		}
	}
	status := tree.Object(rootOf(parse(readFile("crds/sandbox.deckhouse.io_poolrollouts.yaml"))), "properties", "status", "properties")
	for _, name := range []string{"phase", "message", "conditions"} {
		tree.Object(rootOf(crd), "properties", "status", "properties")[name] = status[name]
	}
	return append([]byte("# `make generate` writes this file from tools/reference/poolpolicy.yaml.\n"), must(yaml.Marshal(crd))...)
}

// structural spells a part of the settings' schema as a CRD must: with no reference, and one type for each value.
// No null is allowed, so the API server drops any.
func structural(root, schema tree.Map) tree.Map {
	description := tree.Text(schema, "description")
	if value, ok := schema["x-doc-default"]; ok {
		description += fmt.Sprint(defaultIs, value, ".")
	}
	if all := tree.Objects(schema, "allOf"); len(all) > 0 {
		schema = all[0]
	}
	if ref := tree.Text(schema, "$ref"); ref != "" {
		schema = tree.Object(root, "definitions", path.Base(ref))
	}
	out := tree.Map{"description": cmp.Or(description, tree.Text(schema, "description")), "type": schema["type"], "enum": schema["enum"]}
	if spellings := tree.Objects(schema, "anyOf"); len(spellings) > 0 {
		out["type"] = spellings[0]["type"]
	}
	if out["type"] == "integer" || out["type"] == "number" {
		out["type"], out["x-kubernetes-int-or-string"] = nil, true
	}
	if schema["additionalProperties"] == true {
		out["x-kubernetes-preserve-unknown-fields"] = true
	}
	for _, name := range []string{"items", "additionalProperties"} {
		if inner := tree.Object(schema, name); inner != nil {
			out[name] = structural(root, inner)
		}
	}
	if properties := maps.Clone(tree.Object(schema, "properties")); properties != nil {
		for name, inner := range properties {
			properties[name] = structural(root, tree.Object(inner))
		}
		out["properties"] = properties
	}
	maps.DeleteFunc(out, func(_ string, value any) bool { return value == nil || value == "" })
	return out
}

// valuesSchema is the chart's values.schema.json.
func valuesSchema() []byte {
	values, settings := parse(valuesFrame), parse(readFile("openapi/config-values.yaml"))
	tree.Object(settings, "properties")["defaults"] = tree.Map{
		"type": "object", "nullable": true, "additionalProperties": false, "properties": entryKeys(settings, model.DefaultsKeys),
	}
	settings["additionalProperties"] = false
	settings = jsonSchema(settings)
	values["definitions"], tree.Object(values, "properties")["settings"] = settings["definitions"], settings
	delete(settings, "definitions")
	return append(must(json.Marshal(values)), '\n')
}

// jsonSchema leaves out what only OpenAPI or the docs read.
func jsonSchema(schema tree.Map) tree.Map {
	out := maps.Clone(schema)
	maps.DeleteFunc(out, func(key string, _ any) bool {
		return strings.HasPrefix(key, "x-") || key == "description" || key == "nullable"
	})
	if schema["nullable"] == true {
		out["type"] = []any{schema["type"], "null"}
	}
	for _, name := range []string{"items", "additionalProperties"} {
		if inner := tree.Object(schema, name); inner != nil {
			out[name] = jsonSchema(inner)
		}
	}
	for _, name := range []string{"properties", "definitions"} {
		if named := maps.Clone(tree.Object(schema, name)); named != nil {
			for key, inner := range named {
				named[key] = jsonSchema(tree.Object(inner))
			}
			out[name] = named
		}
	}
	return out
}

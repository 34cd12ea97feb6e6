package main

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// russianText has the Russian for each English description of the schemas.
//
//go:embed russian.yaml
var russianText []byte

// untranslated are the fields that Kubernetes describes, and the one that is no interface.
var untranslated = []string{"metadata", "conditions", "memory"}

type translator struct {
	russian, unused map[string]string
	errs            []error
}

// russian writes the doc-ru- files that Deckhouse's documentation reads: the same trees, with only their descriptions.
func russian() error {
	t := &translator{}
	exitOn(yaml.UnmarshalStrict(russianText, &t.russian))
	t.unused = maps.Clone(t.russian)
	writeRussian("openapi/config-values.yaml", t.schema)
	writeRussian("crds/sandbox.deckhouse.io_poolrollouts.yaml", t.crd)
	writeRussian("crds/sandbox.deckhouse.io_poolpolicies.yaml", t.crd)
	for english := range t.unused {
		t.errs = append(t.errs, fmt.Errorf("no schema says this any more, so take it out of tools/reference/russian.yaml: %q", english))
	}
	return errors.Join(t.errs...)
}

func writeRussian(file string, translate func(tree.Map) tree.Map) {
	var english tree.Map
	exitOn(yaml.Unmarshal(readFile(file), &english))
	text := "# `make generate` writes this file from tools/reference/russian.yaml.\n" + string(must(yaml.Marshal(translate(english))))
	dir, name := filepath.Split(file)
	writeFile(dir+"doc-ru-"+name, []byte(text))
}

func (t *translator) crd(english tree.Map) tree.Map {
	root := rootOf(english)
	delete(tree.Object(root, "properties"), "apiVersion")
	delete(tree.Object(root, "properties"), "kind")
	version := tree.Map{"name": tree.Objects(english, "spec", "versions")[0]["name"], "schema": tree.Map{"openAPIV3Schema": t.schema(root)}}
	return tree.Map{"spec": tree.Map{"versions": []tree.Map{version}}}
}

func (t *translator) schema(english tree.Map) tree.Map {
	translated := tree.Map{}
	keep := func(in tree.Map, key string, value tree.Map) {
		if len(value) > 0 {
			in[key] = value
		}
	}
	description, _, _ := strings.Cut(strings.Join(strings.Fields(tree.Text(english, "description")), " "), defaultIs)
	if description != "" {
		if t.russian[description] == "" {
			t.errs = append(t.errs, fmt.Errorf("add the Russian for this to tools/reference/russian.yaml: %q", description))
		}
		translated["description"] = t.russian[description]
		delete(t.unused, description)
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if inner := tree.Object(english, key); inner != nil {
			keep(translated, key, t.schema(inner))
		}
	}
	for _, key := range []string{"properties", "definitions"} {
		named := tree.Map{}
		for name := range tree.Object(english, key) {
			if !slices.Contains(untranslated, name) {
				keep(named, name, t.schema(tree.Object(english, key, name)))
			}
		}
		keep(translated, key, named)
	}
	return translated
}

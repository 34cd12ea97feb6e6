package main

import (
	"fmt"
	"path"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"
)

// schema is as much of an OpenAPI schema as the docs show.
type schema struct {
	Description string
	Default     string   `yaml:"x-doc-default"`
	Ref         string   `yaml:"$ref"`
	AllOf       []schema `yaml:"allOf"`
	Items       *schema
	// These are nodes because a map would lose the order, and the last can also be a boolean.
	Properties, Definitions yaml.Node
	Values                  yaml.Node `yaml:"additionalProperties"`
}

// definition names the shared definition that a schema or its items refer to.
func (s schema) definition() string {
	switch {
	case s.Ref != "":
		return path.Base(s.Ref)
	case len(s.AllOf) > 0:
		return s.AllOf[0].definition()
	case s.Items != nil:
		return s.Items.definition()
	}
	return ""
}

func each(node yaml.Node, do func(name string, s schema)) {
	for pair := range slices.Chunk(node.Content, 2) {
		do(pair[0].Value, decode(pair[1]))
	}
}

func decode(node *yaml.Node) (s schema) {
	exitOn(node.Decode(&s))
	return s
}

func settings(to *strings.Builder) {
	var root schema
	exitOn(yaml.Unmarshal(readFile("openapi/config-values.yaml"), &root))
	table := func(name string, s schema) {
		fmt.Fprintf(to, "\n### %s\n", name)
		if s.Description != "" {
			fmt.Fprintf(to, "\n%s\n", s.Description)
		}
		header(to, "Key", "Default", "Meaning")
		keys(to, "", s)
	}
	table("spec.settings", root)
	each(root.Definitions, table)
}

func keys(to *strings.Builder, prefix string, parent schema) {
	each(parent.Properties, func(name string, s schema) {
		if definition := s.definition(); definition != "" {
			s.Description += fmt.Sprintf(" See [%[1]s](#%[1]s).", definition)
		}
		key := prefix + name
		row(to, "`"+key+"`", s.Default, s.Description)
		switch {
		case s.Items != nil:
			keys(to, key+"[].", *s.Items)
		case s.Values.Kind == yaml.MappingNode:
			keys(to, key+".<name>.", decode(&s.Values))
		default:
			keys(to, key+".", s)
		}
	})
}

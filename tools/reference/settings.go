package main

import (
	"errors"
	"fmt"
	"os"
	"path"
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

func each(node yaml.Node, do func(name string, s schema) error) error {
	for i := 0; i < len(node.Content); i += 2 {
		var s schema
		if err := node.Content[i+1].Decode(&s); err != nil {
			return err
		}
		if err := do(node.Content[i].Value, s); err != nil {
			return err
		}
	}
	return nil
}

func settings(to *strings.Builder) error {
	text, err := os.ReadFile("openapi/config-values.yaml")
	if err != nil {
		return err
	}
	var root schema
	if err := yaml.Unmarshal(text, &root); err != nil {
		return err
	}
	table := func(name string, s schema) error {
		fmt.Fprintf(to, "\n### %s\n", name)
		if s.Description != "" {
			fmt.Fprintf(to, "\n%s\n", s.Description)
		}
		header(to, "Key", "Default", "Meaning")
		return keys(to, "", s)
	}
	return errors.Join(table("spec.settings", root), each(root.Definitions, table))
}

func keys(to *strings.Builder, prefix string, parent schema) error {
	return each(parent.Properties, func(name string, s schema) error {
		if definition := s.definition(); definition != "" {
			s.Description += fmt.Sprintf(" See [%[1]s](#%[1]s).", definition)
		}
		row(to, "`"+prefix+name+"`", s.Default, s.Description)
		switch {
		case s.Items != nil:
			name, s = name+"[]", *s.Items
		case s.Values.Kind == yaml.MappingNode:
			values := s.Values
			name, s = name+".<name>", schema{}
			if err := values.Decode(&s); err != nil {
				return err
			}
		}
		return keys(to, prefix+name+".", s)
	})
}

package plugin

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/manifest"
)

// finding is one problem in a file.
type finding struct {
	// Place is file:line.
	Place   string `json:"place"`
	Path    string `json:"path"`
	Message string `json:"message"`
}

func (p *plugin) validateCommand() *cobra.Command {
	return p.fileCommand("validate", "Check a PoolPolicy or a ModuleConfig in a file; needs no cluster",
		"a file of YAML or JSON", p.validate)
}

func (p *plugin) validate(_ context.Context, objects []manifest.Object) error {
	configs, err := p.moduleConfigsAmong(objects)
	if err != nil {
		return err
	}
	var findings []finding
	for _, object := range objects {
		if !isPolicy(object) {
			continue
		}
		found := findingsOfPolicy(object, objects)
		if findings = append(findings, found...); len(found) == 0 && p.format == "" {
			p.say("%s: PoolPolicy %s is valid", object.Place(""), object.GetName())
		}
	}
	if len(configs) == 0 && !slices.ContainsFunc(objects, isPolicy) {
		p.note("There is no PoolPolicy to check. `plan` checks a guard against the cluster.")
	}
	for _, config := range configs {
		values := moduleconfig.SettingsOf(config.Unstructured)
		if settings.HasNullRemovals(values) {
			p.note("warning: %s: `kubectl apply` leaves a null out of overrides: write {$patch: delete} in its place",
				config.Place("spec.settings.pools"))
		}
		found, parsed := findingsOf(config)
		findings = append(findings, found...)
		if len(found) == 0 && p.format == "" {
			p.say("%s: valid; templates: %d, pools: %d", config.Place(""), len(tree.Object(values, "templates")), len(parsed.Pools))
		}
	}
	if p.format != "" {
		err = p.encode(itemsOf(findings))
	} else {
		for _, f := range findings {
			p.say("%s: %s: %s", f.Place, f.Path, f.Message)
		}
	}
	if len(findings) > 0 {
		return withCode(exitFindings, "the settings are not valid; problems: %d", len(findings))
	}
	return err
}

func unknownKeys(object tree.Map, known ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(key string) bool { return slices.Contains(known, key) })
}

// findingsOf also returns the settings, which are complete if there is no finding.
func findingsOf(config manifest.Object) (findings []finding, parsed *settings.Settings) {
	add := func(path, message string) { findings = append(findings, finding{config.Place(path), path, message}) }
	if config.GroupVersionKind() != moduleconfig.Kind {
		add("apiVersion", "must be "+moduleconfig.Kind.GroupVersion().String())
	}
	// The API server may drop these without a word, and leave settings that are empty.
	unknown := func(prefix string, object tree.Map, known ...string) {
		for _, key := range unknownKeys(object, known...) {
			add(prefix+key, "unknown key; choose from "+strings.Join(known, ", "))
		}
	}
	spec := tree.Object(config.Object, "spec")
	unknown("", config.Object, "apiVersion", "kind", "metadata", "spec", "status")
	unknown("spec.", spec, "enabled", "version", "settings", "source", "updatePolicy", "maintenance")
	if _, isBool := spec["enabled"].(bool); !isBool && spec["enabled"] != nil {
		add("spec.enabled", "must be true or false, without quotes")
	}
	if _, quoted := spec["version"].(string); quoted {
		add("spec.version", "must be a number, without quotes")
	}

	verdict := moduleconfig.Validate(config.Unstructured)
	for _, problem := range verdict.Problems {
		add(strings.TrimSuffix("spec.settings."+problem.Path, "."), problem.Message)
	}
	return findings, verdict.Settings
}

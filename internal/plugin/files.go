package plugin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/manifest"
)

// fileCommand is one that takes -f and -o, and no arguments.
func (p *plugin) fileCommand(use, short, fileUsage string, run func(context.Context, []manifest.Object) error) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		if len(p.files) == 0 {
			return errors.New("name a file with -f, or standard input with -f -")
		}
		objects, err := p.readFiles()
		if err != nil {
			return err
		}
		return run(cmd.Context(), objects)
	}}
	return p.withFiles(command, fileUsage)
}

// withFiles adds -f and -o.
func (p *plugin) withFiles(command *cobra.Command, usage string) *cobra.Command {
	command.Flags().StringArrayVarP(&p.files, "filename", "f", nil, usage+", or - for standard input")
	return p.withOutput(command)
}

func (p *plugin) readFiles() (all []manifest.Object, err error) {
	for _, name := range p.files {
		objects, err := p.readFile(name)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

func (p *plugin) readFile(name string) ([]manifest.Object, error) {
	if name == "-" {
		return manifest.Read("stdin", p.In)
	}
	file, err := os.Open(name) //nolint:gosec // The user names it.
	if err != nil {
		return nil, err
	}
	objects, err := manifest.Read(name, file)
	return objects, errors.Join(err, file.Close())
}

// moduleConfigsAmong returns none for a team's release.
func (p *plugin) moduleConfigsAmong(objects []manifest.Object) ([]manifest.Object, error) {
	for _, object := range objects {
		if isMisnamed(object.Unstructured) {
			return nil, fmt.Errorf("%s: %s", object.Place("metadata.name"), misnamed(object.Unstructured))
		}
	}
	configs := slices.DeleteFunc(slices.Clone(objects), func(o manifest.Object) bool { return !isModuleConfig(o) })
	if len(configs) == 0 && !slices.ContainsFunc(objects, isTeams) {
		return nil, fmt.Errorf("found no ModuleConfig named %s in %s, and no PoolPolicy or guarded pool: the operator reads nothing else",
			v1alpha1.ModuleName, strings.Join(p.files, ", "))
	}
	return configs, nil
}

// isMisnamed tells a ModuleConfig of another name whose `pools` look like ours.
func isMisnamed(o *unstructured.Unstructured) bool {
	isEntry := func(entry tree.Map) bool {
		return entry["selector"] != nil || (entry["namespace"] != nil && entry["name"] != nil)
	}
	return o.GetKind() == moduleconfig.Kind.Kind && o.GetName() != v1alpha1.ModuleName &&
		slices.ContainsFunc(tree.Objects(moduleconfig.SettingsOf(o), "pools"), isEntry)
}

func misnamed(o *unstructured.Unstructured) string {
	return fmt.Sprintf("ModuleConfig %s has settings of ours, and is ignored: move them into the one named %s",
		o.GetName(), v1alpha1.ModuleName)
}

func isModuleConfig(o manifest.Object) bool {
	return o.GetKind() == moduleconfig.Kind.Kind && o.GetName() == v1alpha1.ModuleName
}

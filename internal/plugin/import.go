package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/adopt"
)

// KEDA makes one of these too.
var autoscalerKind = autoscalingv1.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler")

func (p *plugin) importCommand() *cobra.Command {

	var force bool
	command := &cobra.Command{
		Use: "import [POOL...]", Short: "Print a ModuleConfig that takes over existing pools",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, names []string) error {
			named, fromFiles := len(names) > 0, len(p.files) > 0
			switch {
			case fromFiles && !named && !p.allNamespaces:
				return p.importFiles(force)
			case fromFiles || named == p.allNamespaces:
				return errors.New("name either live pools, or all with -A, or files with -f")
			}
			return p.importLive(cmd.Context(), names, force)
		},
	}
	p.takesAllNamespaces(command, "every pool of the cluster")
	command.Flags().BoolVar(&force, "force", false, "also take over the pools that Helm or another tool writes")
	return p.withFiles(command, "a file of SandboxTemplates and SandboxWarmPools")
}

func (p *plugin) importFiles(force bool) error {
	found, err := p.readFiles()
	if err != nil {
		return err
	}
	warnings, err := adopt.CheckFiles(found)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		p.note("warning: %s", warning)
	}
	var objects []*unstructured.Unstructured
	for _, object := range found {
		objects = append(objects, object.Unstructured)
		object.SetNamespace(cmp.Or(object.GetNamespace(), *p.kubeconfig.Namespace, "default"))
	}
	if err := p.printImport(tree.Map{}, objects, force); err != nil {
		return err
	}
	p.note("This ModuleConfig has only these pools. If the cluster has one already, merge the two: " +
		"a managed pool that leaves it is deleted.")
	return nil
}

// importLive adds to the cluster's settings, because applying the new pools alone would delete the others.
func (p *plugin) importLive(ctx context.Context, names []string, force bool) error {
	if err := p.connect(); err != nil {
		return err
	}
	var objects []*unstructured.Unstructured
	add := func(object *unstructured.Unstructured) { objects = append(objects, object) }
	if p.allNamespaces {
		for _, kind := range []schema.GroupVersionKind{agentsandbox.Pool, agentsandbox.Template, autoscalerKind} {
			if err := p.client.Each(ctx, kind, add); err != nil {
				return err
			}
		}
	}
	for _, name := range names {
		key := p.poolNamed(name)
		pool, template, err := p.poolAndTemplate(ctx, key)
		if err != nil {
			return err
		}
		if pool == nil {
			return fmt.Errorf("SandboxWarmPool %s does not exist: see `kubectl sandbox-rollout check -A` for those that do", key)
		}
		add(pool)
		if template != nil {
			add(template)
		}
		if err := p.client.Each(ctx, autoscalerKind, add, client.InNamespace(key.Namespace)); err != nil {
			return err
		}
	}
	config, err := p.moduleConfig(ctx)
	if err != nil && !kube.Absent(err) {
		return err
	}
	if verdict := moduleconfig.Validate(config); verdict.Refused {
		return fmt.Errorf("correct the ModuleConfig first: %s", settings.Summary(verdict.Problems))
	}
	return p.printImport(moduleconfig.SettingsOf(config), objects, force)
}

func (p *plugin) printImport(values tree.Map, objects []*unstructured.Unstructured, force bool) error {
	warnings, err := adopt.Into(values, objects, force)
	if err != nil {
		return err
	}
	config := newModuleConfig(values)
	if verdict := moduleconfig.Validate(config); len(verdict.Problems) > 0 {
		warnings = append(warnings, "the settings need mending: "+settings.Summary(verdict.Problems))
	}
	for _, warning := range warnings {
		p.note("warning: %s", warning)
	}
	return p.encode(config)
}

func newModuleConfig(values tree.Map) *unstructured.Unstructured {
	config := &unstructured.Unstructured{Object: tree.Map{"spec": tree.Map{"enabled": true, "version": int64(1), "settings": values}}}
	config.SetGroupVersionKind(moduleconfig.Kind)
	config.SetName(v1alpha1.ModuleName)
	return config
}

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
	"k8s.io/apimachinery/pkg/types"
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
	var files []string
	var force bool
	command := &cobra.Command{
		Use: "import [POOL...]", Short: "Print a ModuleConfig that takes over existing pools", ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(files) > 0 && (len(names) > 0 || p.allNamespaces) || (len(files) == 0 && (len(names) > 0) == p.allNamespaces) {
				return errors.New("name either live pools, or all with -A, or files with -f")
			}
			if len(files) > 0 {
				return p.importFiles(files, force)
			}
			return p.importLive(cmd.Context(), names, force)
		},
	}
	command.Flags().StringArrayVarP(&files, "filename", "f", nil, "a file of SandboxTemplates and SandboxWarmPools, or - for standard input")
	command.Flags().BoolVarP(&p.allNamespaces, "all-namespaces", "A", false, "every pool of the cluster")
	command.Flags().BoolVar(&force, "force", false, "also take over the pools that Helm or another tool writes")
	return p.withOutput(command)
}

func (p *plugin) importFiles(files []string, force bool) error {
	found, err := p.readFiles(files)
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
	objects := make([]*unstructured.Unstructured, len(found))
	for i, object := range found {
		objects[i] = object.Unstructured
		object.SetNamespace(cmp.Or(object.GetNamespace(), *p.kubeconfig.Namespace, "default"))
	}
	if err := p.printImport(tree.Map{}, objects, force); err != nil {
		return err
	}
	p.note("This ModuleConfig has only these pools. If the cluster has one already, merge the two: a managed pool that leaves it is deleted.")
	return nil
}

// importLive adds to the cluster's settings, because applying the new pools alone would delete the others.
func (p *plugin) importLive(ctx context.Context, names []string, force bool) error {
	if err := p.connect(); err != nil {
		return err
	}
	var objects []*unstructured.Unstructured
	if p.allNamespaces {
		for _, kind := range []schema.GroupVersionKind{agentsandbox.Pool, agentsandbox.Template, autoscalerKind} {
			if err := p.client.Each(ctx, kind, func(object *unstructured.Unstructured) { objects = append(objects, object) }); err != nil {
				return err
			}
		}
	}
	for _, name := range names {
		found, err := p.liveObjects(ctx, p.poolNamed(name))
		if err != nil {
			return err
		}
		objects = append(objects, found...)
	}
	config, err := p.client.Find(ctx, moduleconfig.Kind, "", v1alpha1.ModuleName)
	if err != nil && !kube.Absent(err) {
		return err
	}
	if verdict := moduleconfig.Validate(config); verdict.Refused {
		return fmt.Errorf("correct the ModuleConfig first: %s", settings.Summary(verdict.Problems))
	}
	return p.printImport(moduleconfig.SettingsOf(config), objects, force)
}

func (p *plugin) liveObjects(ctx context.Context, key types.NamespacedName) ([]*unstructured.Unstructured, error) {
	pool, template, err := p.poolAndTemplate(ctx, key)
	if pool == nil || err != nil {
		return nil, cmp.Or(err, fmt.Errorf("SandboxWarmPool %s does not exist: see `kubectl sandbox-rollout check -A` for those that do", key))
	}
	objects := []*unstructured.Unstructured{pool}
	if template != nil {
		objects = append(objects, template)
	}
	err = p.client.Each(ctx, autoscalerKind, func(scaler *unstructured.Unstructured) { objects = append(objects, scaler) }, client.InNamespace(key.Namespace))
	return objects, err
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

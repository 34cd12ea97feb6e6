package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/adopt"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/manifest"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/trial"
)

func (p *plugin) preflightCommand() *cobra.Command {
	var pool string
	var timeout time.Duration
	command := p.fileCommand("preflight", "Boot a template once, and say if it works; needs no operator", "a file with SandboxTemplates",
		func(ctx context.Context, objects []manifest.Object) error {
			return p.preflight(ctx, objects, pool, timeout)
		})
	command.Flags().StringVar(&pool, "pool", "", "the pool whose checks to run (default: the first that uses the template)")
	command.Flags().DurationVar(&timeout, "timeout", 0, "how long a sandbox may take to boot (default: the pool's progress deadline)")
	return command
}

func (p *plugin) preflight(ctx context.Context, objects []manifest.Object, pool string, timeout time.Duration) error {
	templates := slices.DeleteFunc(slices.Clone(objects), func(o manifest.Object) bool { return o.GetKind() != agentsandbox.Template.Kind })
	if len(templates) == 0 {
		return fmt.Errorf("found no SandboxTemplate in %s: give the rendered manifests, as `helm template` prints them",
			strings.Join(p.files, ", "))
	}
	for _, template := range templates {
		if err := adopt.CheckTemplate(template); err != nil {
			return err
		}
	}
	if err := p.connect(); err != nil {
		return err
	}
	var beside []*unstructured.Unstructured
	for _, object := range objects {
		object.SetNamespace(cmp.Or(object.GetNamespace(), p.namespace))
		beside = append(beside, object.Unstructured)
	}
	var verdicts []trial.Verdict
	for _, template := range templates {
		entry, err := p.entryFor(ctx, template, objects, pool)
		if err != nil {
			return err
		}
		p.note("Booting a throwaway sandbox of %s/%s.", template.GetNamespace(), template.GetName())
		verdict, err := trial.Run(ctx, p.client, entry, template.Unstructured, beside, cmp.Or(timeout, entry.Strategy.Deadline()))
		if err != nil {
			return err
		}
		verdicts = append(verdicts, verdict)
	}
	err := printList(p, verdicts, "", "TEMPLATE REVISION RESULT", func(v trial.Verdict) row {
		details := checkLines(&v1alpha1.PoolRolloutStatus{Steps: v.Steps}, v.Log)
		return row{cells: []any{v.Template, v.Revision, v.Result}, details: append([]string{v.Message}, details...)}
	})
	if i := slices.IndexFunc(verdicts, func(v trial.Verdict) bool { return v.Result != v1alpha1.ResultSuccessful }); i >= 0 {
		return withCode(exitFailed, "SandboxTemplate %s failed its preflight", verdicts[i].Template)
	}
	return err
}

// entryFor returns the entry of the pool that uses a template, or one with no checks.
func (p *plugin) entryFor(ctx context.Context, template manifest.Object, objects []manifest.Object, name string) (*settings.Pool, error) {
	namespace := template.GetNamespace()
	pool, err := p.poolOfTemplate(ctx, template, objects, name)
	if pool == nil || err != nil {
		return &settings.Pool{Namespace: namespace, Name: template.GetName()}, err
	}
	policy, err := p.policyOf(ctx, pool.Key())
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if isPolicy(object) && client.ObjectKeyFromObject(object) == pool.Key() {
			policy = snapshot.PolicyOf(object.Unstructured)
		}
	}
	config, err := p.configFor(ctx, objects)
	if apierrors.IsForbidden(err) {
		p.note("warning: the platform's checks are not run, because you may not read the ModuleConfig: give a copy of it with another -f")
	} else if err != nil && !kube.Absent(err) {
		return nil, err
	}
	verdict := moduleconfig.Validate(config)
	if verdict.Refused {
		return nil, errors.New(verdict.Message())
	}
	row := &snapshot.Namespace{}
	if live, err := p.client.Find(ctx, snapshot.NamespaceKind, "", namespace); live != nil && err == nil {
		row = snapshot.NamespaceOf(live)
	}
	// The steps run with the user's own rights.
	entry, _ := catalog.New(verdict.Settings).Rules(catalog.Observed{
		Key: pool.Key(), Pool: pool, Namespace: row, Policy: policy, Limits: settings.Policy{
			Admitted: true, AnyPrometheus: true, OperatorNamespace: cmp.Or(p.operatorNamespace, v1alpha1.DefaultNamespace),
		},
	})
	entry = cmp.Or(entry, &settings.Pool{Namespace: namespace, Name: pool.Name})
	if entry.Invalid != "" {
		return nil, errors.New(entry.Invalid)
	}
	return entry, nil
}

// configFor looks in the files, and then in the cluster.
func (p *plugin) configFor(ctx context.Context, objects []manifest.Object) (*unstructured.Unstructured, error) {
	if i := slices.IndexFunc(objects, isModuleConfig); i >= 0 {
		return objects[i].Unstructured, nil
	}
	return p.moduleConfig(ctx)
}

// poolOfTemplate looks in the files, and then in the cluster. It returns nil if no pool uses the template.
func (p *plugin) poolOfTemplate(
	ctx context.Context, template manifest.Object, objects []manifest.Object, name string,
) (found *snapshot.Pool, err error) {
	consider := func(object *unstructured.Unstructured) {
		pool := snapshot.PoolOf(object)
		uses := name == "" && (pool.Template == template.GetName() || pool.Source == template.GetName())
		isNeighbour := object.GetKind() == agentsandbox.Pool.Kind && pool.Namespace == template.GetNamespace()
		if found == nil && isNeighbour && (uses || pool.Name == name) {
			found = pool
		}
	}
	for _, object := range objects {
		consider(object.Unstructured)
	}
	if found == nil {
		err = p.client.Each(ctx, agentsandbox.Pool, consider, client.InNamespace(template.GetNamespace()))
	}
	if found == nil && err == nil && name != "" {
		err = fmt.Errorf("--pool: SandboxWarmPool %s/%s is neither in the files nor in the cluster", template.GetNamespace(), name)
	}
	return found, err
}

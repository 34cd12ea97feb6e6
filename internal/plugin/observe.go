package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/follow"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// observation is a pool's status, beside what it should be an answer to.
type observation struct {
	// config and entry are nil where the user may not read the ModuleConfig, and entry also where it is refused.
	config  *unstructured.Unstructured
	verdict moduleconfig.Verdict
	entry   *settings.Pool
	ignored string
	// policy is nil where the pool has none that the user may read.
	policy *snapshot.Policy
	// left is true where the pool is known to have no entry.
	left bool
	// templateHidden is true where the user may not read the pool or its template.
	templateHidden bool
	rollout        v1alpha1.PoolRollout
	// current is true if the status answers the settings, the template and the requests as they are now.
	current bool
	// preflightLog is read only by `status`.
	preflightLog string
}

func (o *observation) key() types.NamespacedName { return client.ObjectKeyFromObject(&o.rollout) }

func disabled(config *unstructured.Unstructured) bool {
	return tree.Object(config.Object, "spec")["enabled"] == false
}

func (p *plugin) moduleConfig(ctx context.Context) (*unstructured.Unstructured, error) {
	return p.client.Find(ctx, moduleconfig.Kind, "", v1alpha1.ModuleName)
}

// rollout reads a pool's PoolRollout.
func (p *plugin) rollout(ctx context.Context, pool types.NamespacedName) (*v1alpha1.PoolRollout, error) {
	rollout := &v1alpha1.PoolRollout{}
	err := p.client.Get(ctx, pool, rollout)
	if apierrors.IsNotFound(err) {
		return nil, unknownPool(pool)
	}
	return rollout, err
}

func unknownPool(pool types.NamespacedName) error {
	return fmt.Errorf("pool %s is not in the settings, and has no guard or PoolPolicy: "+
		"check its name and namespace with `kubectl sandbox-rollout list -A`", pool)
}

// observe reads the status last, so that one from before an edit cannot pass for current. The last observation may be nil.
func (p *plugin) observe(ctx context.Context, pool types.NamespacedName, last *observation) (*observation, error) {
	o := &observation{}
	livePool, template, err := p.poolAndTemplate(ctx, pool)
	var source *unstructured.Unstructured
	if livePool != nil && err == nil {
		source, err = p.sourceOf(ctx, snapshot.PoolOf(livePool))
	}
	o.templateHidden = apierrors.IsForbidden(err)
	hidden := o.templateHidden || kube.Absent(err)
	if err != nil && !hidden {
		return nil, err
	}
	if o.policy, err = p.policyOf(ctx, pool); err != nil {
		return nil, err
	}
	if err := p.readEntry(ctx, o, last, pool, livePool); err != nil {
		return nil, err
	}
	asked := o.policy != nil || (livePool != nil && snapshot.PoolOf(livePool).Source != "")
	switch err := p.client.Get(ctx, pool, &o.rollout); {
	case apierrors.IsNotFound(err) && o.entry == nil && o.notServed() != "":
		return nil, errors.New(o.notServed())
	case apierrors.IsNotFound(err) && o.entry == nil && (o.left || !asked), err == nil && o.left && o.rollout.Status.Phase == "":
		p.warnOfOtherConfigs(ctx)
		return nil, unknownPool(pool)
	case apierrors.IsNotFound(err):
		if namespace, err := p.client.Find(ctx, snapshot.NamespaceKind, "", pool.Namespace); namespace == nil && err == nil {
			return nil, fmt.Errorf("namespace %s does not exist, so pool %s cannot: create it", pool.Namespace, pool)
		}
		o.rollout.Namespace, o.rollout.Name = pool.Namespace, pool.Name
	case err != nil:
		return nil, err
	}
	o.rollout.SetGroupVersionKind(v1alpha1.PoolRolloutKind)

	status := &o.rollout.Status
	sawRequests := status.Phase != "" && status.ObservedGeneration == o.rollout.Generation
	sawEntry := (o.entry == nil || o.entry.Checksum == status.Observed.Entry) && (!o.left || status.Observed.Entry == "")
	sawEntry = sawEntry && (o.policy == nil || o.policy.Edition() == status.Observed.Policy)
	if o.entry != nil && o.entry.Follows() != nil {
		// Without the right to read them, the image is not known.
		images, _ := follow.Read(ctx, p.client, cmp.Or(p.operatorNamespaceOf(status), v1alpha1.DefaultNamespace))
		o.entry = o.entry.Resolved(images)
	}
	sawPool := livePool == nil || string(livePool.GetUID()) == status.Observed.PoolUID
	sawTemplate := hidden || status.Locked
	if template != nil {
		sawTemplate = status.Observed.Template == snapshot.TemplateOf(template).Edition()
	}
	o.current = sawRequests && sawEntry && sawPool && sawTemplate && (hidden || sawSource(status, source))
	if o.current {
		o.current, err = p.sawConfigMaps(ctx, pool.Namespace, status.Observed.ConfigMaps)
		return o, err
	}
	return o, nil
}

// sawConfigMaps reports whether they still have the versions that a status names. One that the user may not read does.
func (p *plugin) sawConfigMaps(ctx context.Context, namespace string, versions map[string]string) (bool, error) {
	for name, seen := range versions {
		object, err := p.client.Find(ctx, snapshot.ConfigMapKind, namespace, name)
		switch {
		case apierrors.IsForbidden(err):
		case err != nil:
			return false, err
		case cmp.Or(object, &unstructured.Unstructured{}).GetResourceVersion() != seen:
			return false, nil
		}
	}
	return true, nil
}

// poolAndTemplate returns nil for what does not exist.
func (p *plugin) poolAndTemplate(ctx context.Context, key types.NamespacedName) (pool, template *unstructured.Unstructured, err error) {
	pool, err = p.client.Find(ctx, agentsandbox.Pool, key.Namespace, key.Name)
	if pool == nil {
		return nil, nil, err
	}
	template, err = p.client.Find(ctx, agentsandbox.Template, key.Namespace, snapshot.PoolOf(pool).Template)
	return pool, template, err
}

// sourceOf returns the template that guards a pool, or nil.
func (p *plugin) sourceOf(ctx context.Context, pool *snapshot.Pool) (*unstructured.Unstructured, error) {
	if len(validation.IsDNS1123Subdomain(pool.Source)) > 0 {
		return nil, nil
	}
	return p.client.Find(ctx, agentsandbox.Template, pool.Namespace, pool.Source)
}

// sawSource reports whether a status is not from before the last edit of a guarded pool's source, which may be nil.
func sawSource(status *v1alpha1.PoolRolloutStatus, source *unstructured.Unstructured) bool {
	if source == nil {
		return status.Observed.Source == ""
	}
	if status.Observed.Source != "" {
		return status.Observed.Source == settings.ContentOf(source).ID()
	}
	// The annotation guards no pool that is managed, invalid or leaving.
	return status.DeletionPolicy != "" || status.Reason == v1alpha1.ReasonInvalidSettings || status.Observed.Entry == ""
}

func (p *plugin) readEntry(
	ctx context.Context, o, last *observation, pool types.NamespacedName, livePool *unstructured.Unstructured,
) (err error) {
	o.config, err = p.moduleConfig(ctx)
	switch {
	case apierrors.IsForbidden(err):
		return nil
	case err != nil:
		return err
	case o.config != nil && disabled(o.config):
		return fmt.Errorf("the module is disabled: set spec.enabled in ModuleConfig %s", v1alpha1.ModuleName)
	case o.config != nil && last != nil && last.config != nil && last.config.GetResourceVersion() == o.config.GetResourceVersion():
		o.verdict = last.verdict
	default:
		o.verdict = moduleconfig.Validate(o.config)
	}
	if o.verdict.Refused {
		return nil
	}
	entries := catalog.New(o.verdict.Settings)
	seen := catalog.Observed{Key: pool, Policy: o.policy, Limits: settings.Policy{Admitted: true}}
	if livePool != nil {
		seen.Pool = snapshot.PoolOf(livePool)
	}
	if entries.Named[pool] == nil {
		namespace, err := p.client.Find(ctx, snapshot.NamespaceKind, "", pool.Namespace)
		if namespace == nil {
			return err
		}
		seen.Namespace = snapshot.NamespaceOf(namespace)
	}
	o.entry, o.ignored = entries.Rules(seen)
	o.left = o.entry == nil
	return nil
}

// notServed says why a pool's policy or annotation has no effect, if that is known.
func (o *observation) notServed() string {
	if o.policy != nil && o.policy.Answered == o.policy.Generation && o.policy.Status.Phase == v1alpha1.PhaseFailed {
		return cmp.Or(o.ignored, o.policy.Status.Message)
	}
	return o.ignored
}

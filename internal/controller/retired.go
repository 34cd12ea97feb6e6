package controller

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/cache"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// retire marks a template for deletion once nothing uses it. Until then no owner may take it away.
func (c *Controller) retire(ctx context.Context, template *snapshot.Template) error {
	object := kube.ObjectOf(agentsandbox.Template, &template.Meta)
	patch := kube.Metadata{Labels: map[string]*string{v1alpha1.RoleLabel: new(v1alpha1.RoleRetired)}}
	if template.Role == v1alpha1.RolePreflight {
		patch.OwnerReferences = &[]metav1.OwnerReference{}
	}
	if err := c.cache.Templates.Written(ctx, object, c.Client.PatchExactly(ctx, object, patch)); err != nil {
		return fmt.Errorf("retiring SandboxTemplate %s: %w", template.Key(), err)
	}
	return nil
}

func (c *Controller) enqueueRetired(at key) {
	if template := c.cache.Templates.Get(at); template != nil && template.Role == v1alpha1.RoleRetired {
		c.work.Add(item{kind: templateItem, key: at, priority: firstSeen})
	}
}

func (c *Controller) enqueueRetiredByHash(hash key) {
	for _, template := range c.cache.Templates.List(cache.ByRefHash, hash) {
		c.enqueueRetired(template.Key())
	}
}

// deleteIfUnused deletes a retired template that the caches, and then the API server, show no use of.
func (c *Controller) deleteIfUnused(at key) error {
	var template *snapshot.Template
	var use rollout.TemplateUse
	c.locked(func() {
		if c.loadedIn(at.Namespace) {
			template = c.cache.Templates.Get(at)
			use.Pools = len(c.groups.Pools(at))
		}
		// A clean-up cannot wait for the informer.
		if c.module == rollout.Running {
			use.Sandboxes = len(c.cache.Sandboxes.List(cache.ByRefHash, sibling(at, agentsandbox.Hash(at.Name))))
		}
	})
	if template == nil || template.Role != v1alpha1.RoleRetired || !rollout.MayDeleteTemplate(template, use) {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
	defer cancel()
	use, err := c.liveUse(ctx, at)
	switch {
	case err == nil && rollout.MayDeleteTemplate(template, use):
		err = cmp.Or(c.Client.DeleteExactly(ctx, kube.ObjectOf(agentsandbox.Template, &template.Meta)), c.cache.Templates.Refresh(ctx, at))
	case err == nil && use.Pools == 0:
		// Pods are not watched.
		return kube.ErrChanged
	}
	if err != nil && !kube.Raced(err) && c.ctx.Err() == nil {
		c.Log.Warn("will try again to delete a retired template", "template", at.String(), "error", err.Error())
	}
	return err
}

// builtFromTemplate selects Sandboxes, or their Pods.
func builtFromTemplate(name string) client.MatchingLabels {
	return client.MatchingLabels{agentsandbox.TemplateRefHashLabel: agentsandbox.Hash(name)}
}

func (c *Controller) liveUse(ctx context.Context, template key) (use rollout.TemplateUse, err error) {
	namespace := client.InNamespace(template.Namespace)
	builtFromIt := builtFromTemplate(template.Name)
	var pods corev1.PodList
	// A member that has been moved out keeps its Pod's label for a moment. A clean-up waits only for the claimed ones.
	options := []client.ListOption{namespace, builtFromIt, client.Limit(1)}
	if c.module != rollout.Running {
		options = append(options, client.HasLabels{agentsandbox.ClaimLabel})
	}
	if err := c.Client.List(ctx, &pods, options...); err != nil {
		return use, err
	}
	sandboxes, err := c.Client.All(ctx, agentsandbox.Sandbox, namespace, builtFromIt, client.Limit(1))
	if err != nil {
		return use, err
	}
	use.Pods, use.Sandboxes = len(pods.Items), len(sandboxes)
	err = c.Client.Each(ctx, agentsandbox.Pool, func(pool *unstructured.Unstructured) {
		if snapshot.PoolOf(pool).Template == template.Name {
			use.Pools++
		}
	}, namespace)
	return use, err
}

package kube

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Inherited reads the labels and annotations that an object for a pool gets: the pool's, and then those of the template that
// its team edits. Until a managed pool exists, its PoolRollout has them.
func (c *Client) Inherited(ctx context.Context, pool types.NamespacedName) (snapshot.Inherited, error) {
	object, err := c.Find(ctx, agentsandbox.Pool, pool.Namespace, pool.Name)
	if err != nil {
		return snapshot.Inherited{}, err
	}
	if object == nil {
		// The plugin's preflight needs no operator, so the kind, or the right to read it, may be missing.
		if rollout, _ := c.Find(ctx, v1alpha1.PoolRolloutKind, pool.Namespace, pool.Name); rollout != nil {
			return snapshot.RolloutOf(rollout).Inherited, nil
		}
		return snapshot.Inherited{}, nil
	}
	row := snapshot.PoolOf(object)
	template, err := c.Find(ctx, agentsandbox.Template, pool.Namespace, cmp.Or(row.Source, row.Template))
	if template == nil {
		return row.Inherited, err
	}
	return row.Inherited.Or(snapshot.InheritedFrom(template.GetLabels(), template.GetAnnotations())), nil
}

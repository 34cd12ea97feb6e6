package kube

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Members visits a pool's members, those being deleted included, and returns the list's resourceVersion.
// A member may carry the pool label with any value. Slots are the ones to try besides agent-sandbox's and ours.
func (c *Client) Members(ctx context.Context, pool types.NamespacedName, slots []string,
	visit func(*unstructured.Unstructured, *snapshot.Sandbox),
) (uint64, error) {
	slots = slices.Concat(slots, []string{agentsandbox.Hash(pool.Name), v1alpha1.SetAsideValue, v1alpha1.CanaryValue})
	slices.Sort(slots)
	anyOf, err := labels.NewRequirement(agentsandbox.PoolLabel, selection.In, slices.Compact(slots))
	if err != nil {
		return 0, err
	}
	list := List(agentsandbox.Sandbox)
	options := &client.ListOptions{Namespace: pool.Namespace, LabelSelector: labels.NewSelector().Add(*anyOf)}
	if err := c.List(ctx, list, options); err != nil {
		return 0, fmt.Errorf("listing the Sandboxes of pool %s: %w", pool, err)
	}
	for i := range list.Items {
		if row := snapshot.SandboxOf(&list.Items[i]); row.Pool == pool.Name {
			visit(&list.Items[i], row)
		}
	}
	return snapshot.VersionOf(list), nil
}

package store

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
)

// put creates or updates a ControllerRevision. It gets its pool's labels only where admission refuses it without them:
// a StatefulSet or DaemonSet adopts any that has no owner and matches its selector, and deletes it with its own history.
func put(ctx context.Context, c *kube.Client, pool types.NamespacedName, object *appsv1.ControllerRevision) error {
	write := func() error {
		if object.ResourceVersion == "" {
			return c.Create(ctx, object, kube.Owner)
		}
		return c.Update(ctx, object, kube.Owner)
	}
	refusal := write()
	if !kube.Refused(refusal) {
		return refusal
	}
	inherited, err := c.Inherited(ctx, pool)
	if err != nil || inherited.Empty() {
		return refusal
	}
	inherited.AddTo(object)
	return write()
}

package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// BootedAt reads a Sandbox's Pod for snapshot.BootedAt.
func (c *Client) BootedAt(ctx context.Context, sandbox *snapshot.Sandbox) (int64, error) {
	var pod corev1.Pod
	if err := c.Get(ctx, sandbox.Key(), &pod); err != nil {
		return 0, client.IgnoreNotFound(err)
	}
	return snapshot.BootedAt(&pod, sandbox.UID), nil
}

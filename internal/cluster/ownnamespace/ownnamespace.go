// Package ownnamespace hands the operator's namespace back. That is never deleted: users keep their credentials in it.
package ownnamespace

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/config"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/lease"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// LastGoodName is the Secret that keeps the last settings that were accepted.
const LastGoodName = "sandbox-rollout-last-good"

// HandBack deletes what the operators have stored in the namespace, and takes our labels off it. They must have stopped.
func HandBack(ctx context.Context, c *kube.Client, namespace string) error {
	leases := []string{lease.Name(fleet.DefaultShard)}
	err := c.Each(ctx, lease.Kind, func(object *unstructured.Unstructured) {
		if strings.HasPrefix(object.GetName(), lease.ShardPrefix) {
			leases = append(leases, object.GetName())
		}
	}, client.InNamespace(namespace))
	for _, name := range leases {
		err = errors.Join(err, c.Remove(ctx, lease.Kind, namespace, name))
	}
	err = errors.Join(err,
		c.Remove(ctx, snapshot.SecretKind, namespace, LastGoodName),
		c.Remove(ctx, snapshot.SecretKind, namespace, config.KeyName),
		c.Remove(ctx, snapshot.ConfigMapKind, namespace, v1alpha1.ImagesName),
		c.Remove(ctx, snapshot.ConfigMapKind, namespace, v1alpha1.ShardsName),
		unlabel(ctx, c, namespace))
	if err != nil {
		return fmt.Errorf("cleaning up namespace %s: %w", namespace, err)
	}
	return nil
}

// unlabel leaves the Pod Security level, which also covers the user's Pods. With `heritage`, only Deckhouse could delete the namespace.
func unlabel(ctx context.Context, c *kube.Client, name string) error {
	namespace, err := c.Find(ctx, snapshot.NamespaceKind, "", name)
	if namespace == nil || namespace.GetLabels()["module"] != v1alpha1.ModuleName {
		return err
	}
	err = c.PatchExactly(ctx, namespace, kube.Metadata{Labels: map[string]*string{
		"module": nil, "heritage": nil,
		"prometheus.deckhouse.io/rules-watcher-enabled": nil, "prometheus.deckhouse.io/monitor-watcher-enabled": nil,
	}})
	if kube.LacksRight(err) {
		// The chart's own uninstall has none, and meets these labels only where `manifests` has made the namespace.
		return nil
	}
	return err
}

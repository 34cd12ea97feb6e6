package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/lease"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/ownnamespace"
	"github.com/sandbox-rollout/sandbox-rollout/internal/controller"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/chart"
)

// Uninstall stops the operator and removes every mark of ours. It keeps all pools, templates
// and sandboxes, the CRDs, the ModuleConfig, and the namespace with what the user has in it. It can be run again after a failure.
func Uninstall(ctx context.Context, c *kube.Client, install chart.Install, log *slog.Logger) error {
	namespace := install.Namespace
	if err := cmp.Or(install.Check(), checkReachable(ctx, c)); err != nil {
		return err
	}
	if err := checkNoDeckhouse(ctx, c); err != nil {
		return err
	}
	log.Info("stopping the operator")
	if err := stopOperator(ctx, c, namespace); err != nil {
		return err
	}
	log.Info("giving the pools their members back, and removing the locks")
	if err := controller.Uninstall(ctx, controller.Options{Client: c, Log: log, Scope: install.WatchNamespaces}); err != nil {
		return err
	}
	// Helm deletes the rest of its release.
	if install.Platform != chart.Helm {
		if err := removeChart(ctx, c, namespace); err != nil {
			return err
		}
	}
	if err := ownnamespace.HandBack(ctx, c, namespace); err != nil {
		return err
	}
	log.Info("uninstalled; the pools, the CRDs, the ModuleConfig and namespace " + namespace + " stay")
	return nil
}

func removeChart(ctx context.Context, c *kube.Client, namespace string) error {
	objects, err := leftovers(ctx, c, namespace)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := c.Remove(ctx, object.GroupVersionKind(), object.GetNamespace(), object.GetName()); err != nil {
			return fmt.Errorf("deleting %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func stopOperator(ctx context.Context, c *kube.Client, namespace string) error {
	shards, err := shardsOf(ctx, c, namespace)
	for _, shard := range shards {
		err = errors.Join(err, c.Remove(ctx, deploymentKind, namespace, lease.Name(shard)))
	}
	if err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := c.List(ctx, &pods, client.InNamespace(namespace), lease.Operators())
		if err != nil || len(pods.Items) > 0 {
			return false, err
		}
		for _, shard := range shards {
			if running, _, err := lease.Leads(ctx, c, namespace, shard); running || err != nil {
				return false, err
			}
		}
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("an operator still runs in namespace %s, and would make the locks again: stop it first (%w)", namespace, err)
	}
	return nil
}

// shardsOf names the default operator, and each shard that has a Deployment or a lease.
func shardsOf(ctx context.Context, c *kube.Client, namespace string) (shards []string, err error) {
	for _, kind := range []schema.GroupVersionKind{deploymentKind, lease.Kind} {
		err = errors.Join(err, c.Each(ctx, kind, func(object *unstructured.Unstructured) {
			if shard, ok := strings.CutPrefix(object.GetName(), lease.ShardPrefix); ok {
				shards = append(shards, shard)
			}
		}, client.InNamespace(namespace)))
	}
	return append(shards, fleet.DefaultShard), err
}

// leftovers lists what the chart and the manifests made, but for the namespace and the admission policy on PoolPolicies.
func leftovers(ctx context.Context, c *kube.Client, namespace string) ([]*unstructured.Unstructured, error) {
	monitoring := schema.GroupVersion{Group: "monitoring.coreos.com", Version: "v1"}
	clusterRole := rbacv1.SchemeGroupVersion.WithKind("ClusterRole")
	objects := []*unstructured.Unstructured{
		kube.Object(clusterRole, "", "d8:sandbox-rollout:view"),
		kube.Object(clusterRole, "", "d8:sandbox-rollout:edit"),
		kube.Object(clusterRole, "", "d8:sandbox-rollout:inspect"),
		kube.Object(monitoring.WithKind("PrometheusRule"), namespace, v1alpha1.ModuleName),
		kube.Object(monitoring.WithKind("PodMonitor"), namespace, v1alpha1.ModuleName),
		kube.Object(snapshot.ConfigMapKind, namespace, oldChecksumName),
		kube.Object(snapshot.ConfigMapKind, namespace, oldLedgerName),
		kube.Object(snapshot.ConfigMapKind, namespace, "sandbox-rollout-dashboard"),
	}
	add := func(object *unstructured.Unstructured) { objects = append(objects, object) }
	var err error
	// These are from --watch-namespaces.
	for _, kind := range []string{"RoleBinding", "Role"} {
		err = errors.Join(err, c.Each(ctx, rbacv1.SchemeGroupVersion.WithKind(kind), add,
			client.MatchingLabels(v1alpha1.ModuleLabels()), client.MatchingFields{"metadata.name": "sandbox-rollout-pools"}))
	}
	if err != nil {
		return nil, err
	}
	for _, kind := range []string{"ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy"} {
		for _, name := range []string{"claim-gate", "requester", "steering"} {
			add(kube.Object(admissionv1.SchemeGroupVersion.WithKind(kind), "", "sandbox-rollout-"+name))
		}
	}
	releases := client.MatchingLabels{"owner": "helm", "name": v1alpha1.ModuleName}
	if err := c.Each(ctx, snapshot.SecretKind, add, client.InNamespace(namespace), releases); err != nil {
		return nil, err
	}
	shipped, err := chart.Operator(chart.Install{Namespace: namespace})
	slices.Reverse(shipped)
	shipped = slices.DeleteFunc(shipped, func(o *unstructured.Unstructured) bool { return o.GetKind() == "Namespace" })
	return slices.Concat(objects, shipped), err
}

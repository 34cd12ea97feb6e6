package managed

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// Throwaway is a preflight's objects, which all have one name. Claim is nil unless the entry asks for one.
type Throwaway struct{ Template, Pool, Claim *unstructured.Unstructured }

func throwawayObject(kind schema.GroupVersionKind, namespace, name string, spec tree.Map) *unstructured.Unstructured {
	made := kube.Object(kind, namespace, name)
	made.SetLabels(v1alpha1.ModuleLabels(v1alpha1.RoleLabel, v1alpha1.RolePreflight))
	made.Object["spec"] = spec
	return made
}

// NewSidePool returns the objects that build a template's spec as it is.
func NewSidePool(entry *settings.Pool, name string, spec tree.Map, replicas int) Throwaway {
	pool := PoolSpec(rollout.WritePool{Template: name, Replicas: &replicas, GracePeriod: entry.ReadinessGracePeriodSeconds})
	return Throwaway{Template: throwawayObject(agentsandbox.Template, entry.Namespace, name, spec), Pool: throwawayObject(agentsandbox.Pool, entry.Namespace, name, pool)}
}

// NewThrowaway returns the objects that boot one sandbox of a template's spec. It changes that spec: the Pod
// loses the labels that would get it a Service's traffic, and stops at once, to free its quota and go with its NetworkPolicy.
func NewThrowaway(ctx context.Context, c *kube.Client, entry *settings.Pool, name string, spec tree.Map) (Throwaway, error) {
	tree.Object(spec, "podTemplate", "spec")["terminationGracePeriodSeconds"] = int64(1)
	if err := keepServicesOff(ctx, c, entry.Namespace, tree.Object(spec, "podTemplate", "metadata", "labels")); err != nil {
		return Throwaway{}, err
	}
	if entry.Preflight.Claim == nil {
		return NewSidePool(entry, name, spec, 1), nil
	}
	claim, err := runtime.DefaultUnstructuredConverter.ToUnstructured(entry.Preflight.Claim)
	if err != nil {
		return Throwaway{}, err
	}
	// The claim starts cold, so the Pod has its variables from the start, and no second Pod refills the pool.
	objects := NewSidePool(entry, name, spec, 0)
	claim["warmPoolRef"] = tree.Map{"name": name}
	objects.Claim = throwawayObject(agentsandbox.Claim, entry.Namespace, name, claim)
	return objects, nil
}

func keepServicesOff(ctx context.Context, c *kube.Client, namespace string, labels tree.Map) error {
	if len(labels) == 0 {
		return nil
	}
	var services corev1.ServiceList
	if err := c.List(ctx, &services, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the Services that must not select the preflight: %w", err)
	}
	for _, service := range services.Items {
		keys := slices.Sorted(maps.Keys(service.Spec.Selector))
		if len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return labels[key] != service.Spec.Selector[key] }) {
			delete(labels, keys[0])
		}
	}
	return nil
}

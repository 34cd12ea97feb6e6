package managed

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Throwaway is a preflight's objects, which all have one name. Claim is nil unless the entry asks for one.
type Throwaway struct{ Template, Pool, Claim *unstructured.Unstructured }

// Side makes the objects that stand beside a pool for a while: a preflight's, a canary's or blue-green's.
type Side struct {
	Entry *settings.Pool
	// Pool is nil where it does not exist.
	Pool        *snapshot.Pool
	Inheritance Inheritance
	// Name is that of all the objects.
	Name string
}

func (s Side) object(kind schema.GroupVersionKind, inherited snapshot.Inherited, spec tree.Map) *unstructured.Unstructured {
	made := kube.Object(kind, s.Entry.Namespace, s.Name)
	made.SetLabels(v1alpha1.ModuleLabels(v1alpha1.RoleLabel, v1alpha1.RolePreflight))
	inherited.AddTo(made)
	made.Object["spec"] = spec
	return made
}

// NewPool returns the objects that build a template's spec as it is. Its sandboxes have as long to boot as the pool's own.
func (s Side) NewPool(spec tree.Map, replicas int) Throwaway {
	want := rollout.WritePool{Template: s.Name, Replicas: &replicas, GracePeriod: s.Entry.ReadinessGracePeriodSeconds}
	if s.Pool != nil && !s.Entry.Managed() {
		want.GracePeriod = s.Pool.GracePeriod
	}
	return Throwaway{
		Template: s.object(agentsandbox.Template, s.Inheritance.ForTemplates(), spec),
		Pool:     s.object(agentsandbox.Pool, s.Inheritance.ForOthers(), poolSpec(want)),
	}
}

// NewSet returns the objects of a blue-green side pool, which has no replicas yet.
func (s Side) NewSet(spec tree.Map) Throwaway {
	objects := s.NewPool(spec, 0)
	for _, object := range []*unstructured.Unstructured{objects.Template, objects.Pool} {
		kube.AddLabels(object, map[string]string{v1alpha1.RoleLabel: v1alpha1.RoleBlueGreen})
		kube.SetAnnotation(object, v1alpha1.PoolAnnotation, s.Entry.Name)
	}
	return objects
}

// NewThrowaway returns the objects that boot one sandbox of a template's spec. It changes that spec: the Pod gets
// no Service's traffic, and stops at once, to free its quota and go with its NetworkPolicy.
func (s Side) NewThrowaway(ctx context.Context, c *kube.Client, spec tree.Map) (Throwaway, error) {
	tree.Object(spec, "podTemplate", "spec")["terminationGracePeriodSeconds"] = int64(1)
	labels := podLabels{tree.Object(spec, "podTemplate", "metadata", "labels")}
	if s.Entry.Preflight.Claim == nil {
		return s.NewPool(spec, 1), keepServicesOff(ctx, c, s.Entry.Namespace, spec, labels)
	}
	claim, err := runtime.DefaultUnstructuredConverter.ToUnstructured(s.Entry.Preflight.Claim)
	if err != nil {
		return Throwaway{}, err
	}
	// The claim starts cold, so the Pod has its variables from the start, and no second Pod refills the pool.
	objects := s.NewPool(spec, 0)
	claim["warmPoolRef"] = tree.Map{"name": s.Name}
	objects.Claim = s.object(agentsandbox.Claim, s.Inheritance.ForOthers(), claim)
	labels = append(labels, tree.Object(claim, "additionalPodMetadata", "labels"))
	return objects, keepServicesOff(ctx, c, s.Entry.Namespace, spec, labels)
}

package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// apply gives the objects to the pool or, while there is none, to the PoolRollout. It looks again after the writes,
// because HandToPool misses what is written after the pool's creation.
func (a *attempt) apply(ctx context.Context) verdict {
	var appliedWith []metav1.OwnerReference
	for {
		owners, err := ownersFor(ctx, a.client, a.order.Pool)
		if err != nil {
			return trouble(err)
		}
		if reflect.DeepEqual(owners, appliedWith) {
			return final(v1alpha1.ResultSuccessful, "every object is applied")
		}
		if problem := a.applyWith(ctx, owners); problem != nil {
			return *problem
		}
		appliedWith = owners
	}
}

func ownersFor(ctx context.Context, c *kube.Client, pool types.NamespacedName) ([]metav1.OwnerReference, error) {
	for _, kind := range []schema.GroupVersionKind{agentsandbox.Pool, v1alpha1.PoolRolloutKind} {
		owner, err := c.Find(ctx, kind, pool.Namespace, pool.Name)
		if err != nil {
			return nil, err
		}
		if owner != nil {
			return kube.OwnedBy(kind, pool.Name, string(owner.GetUID())), nil
		}
	}
	return nil, fmt.Errorf("pool %s has neither a SandboxWarmPool nor a PoolRollout to own its objects", pool)
}

// applyWith writes nothing unless the API server would take every object, and each has a backup.
func (a *attempt) applyWith(ctx context.Context, owners []metav1.OwnerReference) (problem *verdict) {
	pool := a.order.Pool
	inherited, err := a.client.Inherited(ctx, pool)
	if err != nil {
		return new(trouble(err))
	}
	var writes []write
	for _, written := range a.step.Apply.Objects {
		next := write{object: appliedObject(pool, written)}
		addMissing(next.object, inherited)
		next.object.SetOwnerReferences(owners)
		if problem := a.rehearse(ctx, &next); problem != nil {
			return problem
		}
		writes = append(writes, next)
	}
	for _, next := range writes {
		if err := backUp(ctx, a.client, pool, next, inherited); err != nil {
			return new(trouble(err))
		}
	}
	for _, next := range writes {
		if err := applyObject(ctx, a.client, next.object); err != nil {
			return new(trouble(err))
		}
	}
	return nil
}

// write is an object to apply, with what it is now, if it exists, and what it would become.
type write struct{ object, before, after *unstructured.Unstructured }

// rehearse fills in the write by a read and a dry run.
func (a *attempt) rehearse(ctx context.Context, next *write) (problem *verdict) {
	object := next.object
	existing, err := a.client.Find(ctx, object.GroupVersionKind(), object.GetNamespace(), object.GetName())
	switch {
	case kube.Absent(err):
		return new(final(v1alpha1.ResultError, "the cluster has no kind %s: install its CRD, or drop the object", object.GetKind()))
	case err != nil:
		return new(trouble(err))
	case existing != nil && !appliedFor(a.order.Pool, existing):
		return new(final(v1alpha1.ResultError, "%s is someone else's: give the object another name, or delete that one", nameOf(object)))
	case existing != nil:
		object.SetUID(existing.GetUID())
	}
	next.before, next.after = existing, object.DeepCopy()
	if err := applyObject(ctx, client.NewDryRunClient(a.client), next.after); err != nil {
		found := trouble(err)
		// The API server answers 500 for a field that the kind does not have.
		found.final = found.final || strings.Contains(err.Error(), "failed to create typed patch object")
		return &found
	}
	return nil
}

func applyObject(ctx context.Context, writer client.Writer, object *unstructured.Unstructured) error {
	if err := writer.Patch(ctx, object, client.Apply, kube.Owner, kube.Strict, client.ForceOwnership); err != nil {
		return fmt.Errorf("applying %s: %w", nameOf(object), err)
	}
	return nil
}

func nameOf(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetNamespace() + "/" + object.GetName()
}

// appliedObject leaves out what the API server adds, so that an object can be pasted from `kubectl get`.
func appliedObject(pool types.NamespacedName, written tree.Map) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(written)}
	metadata := tree.Object(object.Object, "metadata")
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return key != "name" && key != "labels" && key != "annotations" })
	delete(object.Object, "status")
	object.SetNamespace(pool.Namespace)
	// The setters of labels and annotations would drop them all for one value that is no text.
	_ = unstructured.SetNestedField(metadata, v1alpha1.ModuleName, "labels", "module")
	_ = unstructured.SetNestedField(metadata, pool.Name, "annotations", v1alpha1.AppliedAnnotation)
	return object
}

func appliedFor(pool types.NamespacedName, object *unstructured.Unstructured) bool {
	return object.GetAnnotations()[v1alpha1.AppliedAnnotation] == pool.Name && snapshot.OwnershipOf(object).TrackedBy == ""
}

// HandToPool gives a pool that has just been created the objects that were applied before it existed.
func HandToPool(ctx context.Context, c *kube.Client, entry *settings.Pool, poolUID string) (errs error) {
	owners := kube.OwnedBy(agentsandbox.Pool, entry.Name, poolUID)
	for _, step := range slices.Concat(entry.Preflight.Steps, entry.BeforeRoll) {
		for _, written := range cmp.Or(step.Apply, &settings.Apply{}).Objects {
			object := appliedObject(entry.Key(), written)
			existing, err := c.Find(ctx, object.GroupVersionKind(), entry.Namespace, object.GetName())
			if existing != nil && appliedFor(entry.Key(), existing) {
				err = c.PatchExactly(ctx, existing, kube.Metadata{OwnerReferences: &owners})
			}
			errs = errors.Join(errs, err)
		}
	}
	return errs
}

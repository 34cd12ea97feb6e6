package steps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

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

// applyStep writes the objects that a revision needs. apply_backup.go has the way back.
type applyStep struct{ *attempt }

func (s applyStep) matches() bool { return s.step.Apply != nil }

// probe gives the objects to the pool or, while there is none, to the PoolRollout. It looks again after the writes,
// because HandToPool misses what is written after the pool's creation.
func (s applyStep) probe(ctx context.Context) verdict {
	var appliedWith []metav1.OwnerReference
	for {
		owners, err := ownersFor(ctx, s.client, s.Pool)
		if err != nil {
			return verdictOf(err)
		}
		if reflect.DeepEqual(owners, appliedWith) {
			return final(v1alpha1.ResultSuccessful, "every object is applied")
		}
		if err := s.applyWith(ctx, owners); err != nil {
			return verdictOf(err)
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
func (s applyStep) applyWith(ctx context.Context, owners []metav1.OwnerReference) error {
	inherited, err := s.client.Inherited(ctx, s.Pool)
	if err != nil {
		return err
	}
	var writes []write
	for _, written := range s.step.Apply.Objects {
		next := write{object: appliedObject(s.Pool, written)}
		addMissing(next.object, inherited)
		next.object.SetOwnerReferences(owners)
		if err := s.dryRun(ctx, &next); err != nil {
			return err
		}
		writes = append(writes, next)
	}
	for _, next := range writes {
		if err := s.backUp(ctx, next, inherited); err != nil {
			return err
		}
	}
	for _, next := range writes {
		if err := applyObject(ctx, s.client, next.object); err != nil {
			return err
		}
	}
	return nil
}

// write is an object to apply, with what it is now, if it exists, and what it would become.
type write struct{ object, before, after *unstructured.Unstructured }

// dryRun fills in the write's before and after.
func (s applyStep) dryRun(ctx context.Context, next *write) error {
	object := next.object
	existing, err := s.client.Find(ctx, object.GroupVersionKind(), s.Pool.Namespace, object.GetName())
	switch {
	case kube.Absent(err):
		return final(v1alpha1.ResultError, "the cluster has no kind %s: install its CRD, or drop the object", object.GetKind())
	case err != nil:
		return err
	case existing != nil && !appliedFor(s.Pool, existing):
		return final(v1alpha1.ResultError, "%s is someone else's: give the object another name, or delete that one", nameOf(object))
	case existing != nil:
		object.SetUID(existing.GetUID())
	}
	next.before, next.after = existing, object.DeepCopy()
	err = applyObject(ctx, client.NewDryRunClient(s.client), next.after)
	// The API server answers 500 for a field that the kind does not have.
	if says(err, "failed to create typed patch object") {
		return final(v1alpha1.ResultError, "%v", err)
	}
	return err
}

func applyObject(ctx context.Context, writer client.Writer, object *unstructured.Unstructured) error {
	if err := writer.Patch(ctx, object, client.Apply, kube.Owner, kube.Strict, client.ForceOwnership); err != nil {
		return fmt.Errorf("applying %s: %w", nameOf(object), err)
	}
	return nil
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
		if step.Apply == nil {
			continue
		}
		for _, written := range step.Apply.Objects {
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

// addMissing gives an applied object the inherited labels and annotations that its step does not set.
func addMissing(object *unstructured.Unstructured, inherited snapshot.Inherited) {
	var offered metav1.ObjectMeta
	inherited.AddTo(&offered)
	for field, values := range map[string]map[string]string{"labels": offered.Labels, "annotations": offered.Annotations} {
		for key, value := range values {
			setDefault(tree.Object(object.Object, "metadata", field), key, value)
		}
	}
}

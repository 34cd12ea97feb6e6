package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// backup is how an applied object was under the last good revision. A ControllerRevision holds it, which the role `edit` cannot write.
type backup struct {
	// Fields are those of the object that steps write. They are nil if it did not exist.
	Fields tree.Map `json:"fields,omitempty"`
}

func backupObject(pool types.NamespacedName, kind, name string) *appsv1.ControllerRevision {
	return &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{Namespace: pool.Namespace, Name: checksum.Name(pool.Name, "backup-", checksum.Of(kind, name))},
	}
}

// backUp stores how an object is before a write. An earlier backup stays: what has been written since has not passed.
func (s applyStep) backUp(ctx context.Context, next write, inherited snapshot.Inherited) (err error) {
	var saved backup
	if next.before != nil {
		saved.Fields = tree.Map{}
		copyFields(saved.Fields, next.before.Object, appliedFields(next.before))
		// Someone else may own a field that the write is about to take.
		copyFields(saved.Fields, next.before.Object, appliedFields(next.after))
	}
	object := backupObject(s.Pool, next.object.GetKind(), next.object.GetName())
	object.Data.Raw, err = json.Marshal(saved)
	if err != nil {
		return err
	}
	inherited.AddTo(object)
	object.Labels = labels.Merge(object.Labels, v1alpha1.ModuleLabels())
	if err := s.client.Create(ctx, object, kube.Owner); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("storing a backup of %s in ControllerRevision %s: %w", nameOf(next.object), object.Name, err)
	}
	return nil
}

// appliedFields returns our part of an object's managedFields.
func appliedFields(object *unstructured.Unstructured) tree.Map {
	for _, entry := range tree.Objects(object.Object, "metadata", "managedFields") {
		if entry["manager"] == string(kube.Owner) && entry["operation"] == string(metav1.ManagedFieldsOperationApply) {
			return tree.Object(entry, "fieldsV1")
		}
	}
	return nil
}

// copyFields copies what a set of managedFields names. A list is copied whole.
func copyFields(into, from, fields tree.Map) {
	for key := range fields {
		name, isField := strings.CutPrefix(key, "f:")
		if !isField || from[name] == nil {
			continue
		}
		inner, isMap := from[name].(tree.Map)
		if below := tree.Object(fields, key); isMap && len(below) > 0 {
			setDefault(into, name, tree.Map{})
			copyFields(tree.Object(into, name), inner, below)
		} else {
			into[name] = from[name]
		}
	}
}

// Settle restores or deletes an applied object if its state says so, and then deletes its backup. It can be repeated.
func Settle(ctx context.Context, c *kube.Client, pool types.NamespacedName, applied record.AppliedObject) error {
	stored := backupObject(pool, applied.Kind, applied.Name)
	if err := c.Get(ctx, client.ObjectKeyFromObject(stored), stored); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading ControllerRevision %s/%s: %w", stored.Namespace, stored.Name, err)
	}
	hasBackup := stored.UID != ""
	restores := applied.State == record.ObjectRestoring && hasBackup
	// To go back to an empty backup is to be deleted.
	var saved backup
	if restores {
		if err := kjson.Unmarshal(stored.Data.Raw, &saved); err != nil {
			return fmt.Errorf("ControllerRevision %s/%s is damaged, so delete it: %w", stored.Namespace, stored.Name, err)
		}
	}
	if restores || applied.State == record.ObjectDropped {
		if err := restore(ctx, c, pool, applied.ObjectRef, saved); err != nil {
			return fmt.Errorf("taking back what an apply step wrote: %w", err)
		}
	}
	if !hasBackup {
		return nil
	}
	return client.IgnoreNotFound(c.Delete(ctx, stored))
}

// restore leaves alone an object that has become someone else's.
func restore(ctx context.Context, c *kube.Client, pool types.NamespacedName, ref record.ObjectRef, saved backup) error {
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	existing, err := c.Find(ctx, kind, pool.Namespace, ref.Name)
	switch {
	case kube.Absent(err):
		return nil
	case err != nil:
		return err
	case existing != nil && !appliedFor(pool, existing), existing == nil && saved.Fields == nil:
		return nil
	case saved.Fields == nil:
		return remove(ctx, c, existing)
	}
	owners, err := ownersFor(ctx, c, pool)
	if err != nil {
		return err
	}
	setDefault(saved.Fields, "metadata", tree.Map{})
	object := appliedObject(pool, saved.Fields)
	object.SetGroupVersionKind(kind)
	object.SetName(ref.Name)
	object.SetOwnerReferences(owners)
	err = applyObject(ctx, c, object)
	madeImmutable := existing != nil && apierrors.IsInvalid(err) && says(err, "field is immutable")
	if !madeImmutable {
		return err
	}
	if err := remove(ctx, c, existing); err != nil {
		return err
	}
	return applyObject(ctx, c, object)
}

package managed

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// HandBack takes our labels, annotations and field ownership off a template or pool, unless it has changed since it was read.
func HandBack(ctx context.Context, c *kube.Client, object *unstructured.Unstructured) error {
	others := slices.DeleteFunc(tree.Objects(object.Object, "metadata", "managedFields"), isOurs)
	if len(others) == 0 {
		// With no entry at all, the next server-side apply would find every field owned by "before-first-apply", and conflict.
		// This one owns no value.
		others = []tree.Map{{
			"manager": "unknown", "operation": "Update", "apiVersion": object.GetAPIVersion(),
			"fieldsType": "FieldsV1", "fieldsV1": tree.Map{"f:spec": tree.Map{}},
		}}
	}
	// In a merge patch, nil removes a key.
	removals := func(field string, keys ...string) tree.Map {
		removed := tree.Map{}
		for _, key := range keys {
			if _, theirs := writersOf(object, field, key); !theirs {
				removed[key] = nil
			}
		}
		return removed
	}
	labels := removals("labels", "module", "heritage")
	labels[v1alpha1.RoleLabel] = nil
	annotations := removals("annotations", v1alpha1.DigestAnnotation, v1alpha1.RevisionAnnotation, v1alpha1.PinsAnnotation)
	for key := range snapshot.NoPruning {
		if onlyWeWrote(object, "annotations", key) {
			annotations[key] = nil
		}
	}
	patch := tree.Map{"metadata": tree.Map{
		"uid": object.GetUID(), "resourceVersion": object.GetResourceVersion(),
		"managedFields": others, "labels": labels, "annotations": annotations,
	}}
	keepingStandIns := kube.MergePatch(patch)
	hasStandIns := false
	for key, value := range snapshot.StandIns {
		if object.GetLabels()[key] == value && onlyWeWrote(object, "labels", key) {
			labels[key] = nil
			hasStandIns = true
		}
	}
	err := c.Patch(ctx, object, kube.MergePatch(patch), kube.Owner)
	if hasStandIns && kube.Refused(err) {
		// Admission requires those labels.
		return c.Patch(ctx, object, keepingStandIns, kube.Owner)
	}
	return err
}

func isOurs(managedFields tree.Map) bool { return managedFields["manager"] == string(kube.Owner) }

// writersOf asks managedFields whether we, and whether anyone else, have written a label or an annotation.
func writersOf(object *unstructured.Unstructured, field, key string) (ours, theirs bool) {
	for _, entry := range tree.Objects(object.Object, "metadata", "managedFields") {
		if tree.Object(entry, "fieldsV1", "f:metadata", "f:"+field)["f:"+key] != nil {
			ours = ours || isOurs(entry)
			theirs = theirs || !isOurs(entry)
		}
	}
	return ours, theirs
}

func onlyWeWrote(object *unstructured.Unstructured, field, key string) bool {
	ours, theirs := writersOf(object, field, key)
	return ours && !theirs
}

// LastEditor names who else has most recently written one of the spec's fields, or any if none is given. It is empty if nobody has.
func LastEditor(object *unstructured.Unstructured, fields ...string) string {
	var last snapshot.Manager
	for _, manager := range snapshot.Managers(object) {
		concerned := slices.ContainsFunc(manager.SpecFields, func(field string) bool {
			return len(fields) == 0 || slices.Contains(fields, field)
		})
		// An entry with no time counts as the newest.
		newer := last.Name == "" || manager.At == 0 || (last.At != 0 && manager.At >= last.At)
		if concerned && newer && manager.Name != string(kube.Owner) {
			last = manager
		}
	}
	return last.Name
}

// HandBackCopy takes our marks off a copy of a ConfigMap or Secret.
func HandBackCopy(ctx context.Context, c *kube.Client, object *unstructured.Unstructured) error {
	marks := kube.Metadata{
		Labels:      map[string]*string{"module": nil, v1alpha1.CopyLabel: nil},
		Annotations: map[string]*string{v1alpha1.CopyOfAnnotation: nil, v1alpha1.CopiedVersionAnnotation: nil},
	}
	return c.PatchExactly(ctx, object, marks)
}

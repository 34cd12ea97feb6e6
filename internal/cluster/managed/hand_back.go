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
	others := slices.DeleteFunc(tree.Objects(object.Object, "metadata", "managedFields"), func(entry tree.Map) bool { return entry["manager"] == string(kube.Owner) })
	if len(others) == 0 {
		// With no entry at all, the next server-side apply would find every field owned by "before-first-apply", and conflict. This one owns no value.
		others = []tree.Map{{
			"manager": "unknown", "operation": "Update", "apiVersion": object.GetAPIVersion(), "fieldsType": "FieldsV1", "fieldsV1": tree.Map{"f:spec": tree.Map{}},
		}}
	}
	metadata := tree.Map{"uid": object.GetUID(), "resourceVersion": object.GetResourceVersion(), "managedFields": others}
	for field, keys := range map[string][]string{"labels": {"module", "heritage", v1alpha1.RoleLabel}, "annotations": {v1alpha1.DigestAnnotation, v1alpha1.RevisionAnnotation}} {
		removed := tree.Map{}
		for _, key := range keys {
			if !slices.ContainsFunc(others, func(entry tree.Map) bool {
				return tree.Object(entry, "fieldsV1", "f:metadata", "f:"+field)["f:"+key] != nil
			}) || key == v1alpha1.RoleLabel {
				removed[key] = nil
			}
		}
		metadata[field] = removed
	}
	for key := range snapshot.NoPruning {
		if onlyWeWrote(object, "annotations", key) {
			tree.Object(metadata, "annotations")[key] = nil
		}
	}
	keepingStandIns := kube.MergePatch(tree.Map{"metadata": metadata})
	hasStandIns := false
	for key, value := range snapshot.StandIns {
		if object.GetLabels()[key] == value && onlyWeWrote(object, "labels", key) {
			tree.Object(metadata, "labels")[key], hasStandIns = nil, true
		}
	}
	err := c.Patch(ctx, object, kube.MergePatch(tree.Map{"metadata": metadata}), kube.Owner)
	if hasStandIns && kube.Refused(err) {
		// Admission requires those labels.
		return c.Patch(ctx, object, keepingStandIns, kube.Owner)
	}
	return err
}

// LastEditor names who else has most recently written one of the spec's fields, or any if none is given. It is empty if nobody has.
func LastEditor(object *unstructured.Unstructured, fields ...string) string {
	var last snapshot.Manager
	for _, manager := range snapshot.Managers(object) {
		concerned := slices.ContainsFunc(manager.SpecFields, func(field string) bool { return len(fields) == 0 || slices.Contains(fields, field) })
		if concerned && manager.Name != string(kube.Owner) && (last.Name == "" || manager.At == 0 || (last.At != 0 && manager.At >= last.At)) {
			last = manager
		}
	}
	return last.Name
}

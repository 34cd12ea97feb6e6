package snapshot

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// Rollout is the row of a PoolRollout.
type Rollout struct {
	Meta
	Generation int64
	// Ours is false for one that someone else created, as from Git.
	Ours  bool
	Gated bool
	// HasReport is true while it bears the annotation in which release v0.1.0 reported on steps.
	HasReport bool
	// Inherited is what it has of the labels and annotations that a pool passes on.
	Inherited Inherited
	Spec      v1alpha1.PoolRolloutSpec
	Status    v1alpha1.PoolRolloutStatus
}

// RolloutOf makes a PoolRollout's row.
func RolloutOf(object *unstructured.Unstructured) *Rollout {
	row := &Rollout{
		Meta:       metaOf(object),
		Generation: object.GetGeneration(),
		Ours:       label(object, "module") == v1alpha1.ModuleName && OwnershipOf(object).TrackedBy == "",
		Gated:      label(object, v1alpha1.GateLabel) == "true",
		HasReport:  annotation(object, v1alpha1.StepReportAnnotation) != "",
		Inherited:  inheritedOf(object),
	}
	// The CRD's schema vouches for the shape. A status that is unreadable all the same is written again.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(tree.Object(object.Object, "spec"), &row.Spec)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(tree.Object(object.Object, "status"), &row.Status)
	return row
}

// Record is the row of the ControllerRevision that holds a pool's record. Its Name is the pool's, or empty for a stray copy.
type Record struct {
	Meta
	JSON string
}

// RecordOf makes that ControllerRevision's row.
func RecordOf(object *unstructured.Unstructured) *Record {
	row := &Record{Meta: metaOf(object), JSON: annotation(object, v1alpha1.RecordAnnotation)}
	if row.Name = annotation(object, v1alpha1.PoolAnnotation); RecordName(row.Name) != object.GetName() {
		row.Name = ""
	}
	return row
}

// RecordName names the ControllerRevision of a pool's record.
func RecordName(pool string) string { return checksum.Name(pool, "record-", "") }

package snapshot

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Rollout is the row of a PoolRollout.
type Rollout struct {
	Meta
	Generation int64
	// Ours is false for one that someone else created, as from Git.
	Ours  bool
	Gated bool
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
		Inherited:  inheritedOf(object),
	}
	// The API server has checked the shape. A status that is unreadable all the same is written again.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(tree.Object(object.Object, "spec"), &row.Spec)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(tree.Object(object.Object, "status"), &row.Status)
	return row
}

// Record is the row of the ControllerRevision that holds a pool's record.
type Record struct {
	Meta
	// Pool is empty for a stray copy.
	Pool string
	JSON string
}

// RecordOf makes that ControllerRevision's row.
func RecordOf(object *unstructured.Unstructured) *Record {
	row := &Record{Meta: metaOf(object), JSON: annotation(object, v1alpha1.RecordAnnotation)}
	if pool := annotation(object, v1alpha1.PoolAnnotation); strings.HasPrefix(row.Name, recordPrefix(pool)) {
		row.Pool = pool
	}
	return row
}

// recordPrefix is the whole name of a record that was begun in format 2.
func recordPrefix(pool string) string { return checksum.Name(pool, "record-", "") }

// RecordName names the ControllerRevision of a pool's record after the time that it was begun.
// So a restore finds the name of the backup's record free, and the names sort by age.
func RecordName(pool string, begun time.Time) string {
	return fmt.Sprintf("%s-%010d", recordPrefix(pool), begun.Unix())
}

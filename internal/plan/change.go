package plan

import (
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// Change is how much a status differs from the stored one.
type Change int

// The degrees of change.
const (
	Unchanged Change = iota
	// Recounted differs only in what the next run can work out again, so its write can wait.
	Recounted
	// Decided holds a decision, which is made on live objects and stored at once.
	Decided
)

// Compare grades the change from one status to the next.
func Compare(before, after *v1alpha1.PoolRolloutStatus) Change {
	switch {
	case reflect.DeepEqual(before, after) || equality.Semantic.DeepEqual(before, after):
		return Unchanged
	case equality.Semantic.DeepEqual(decisions(before), decisions(after)):
		return Recounted
	}
	return Decided
}

func decisions(status *v1alpha1.PoolRolloutStatus) *v1alpha1.PoolRolloutStatus {
	kept := status.DeepCopy()
	kept.Message, kept.Health, kept.Conditions = "", v1alpha1.Health{}, nil
	kept.Replicas, kept.UpdatedReplicas, kept.StaleReplicas, kept.ReadyReplicas = 0, 0, 0, 0
	kept.SetAsideReplicas, kept.Floor, kept.OutdatedClaims = 0, 0, 0
	for i := range kept.Members {
		kept.Members[i].Count, kept.Members[i].Ready = 0, 0
	}
	for i := range kept.Steps {
		kept.Steps[i].Message = ""
	}
	if progress := kept.Memory.Progress; progress != nil {
		progress.At, progress.FewestOld, progress.MostNew = metav1.Time{}, 0, 0
	}
	return kept
}

// RecountDue reports whether a write of counts alone may go out: each pool gets one a second at most.
func RecountDue(status *v1alpha1.PoolRolloutStatus, now time.Time) bool {
	written := status.Memory.WrittenAt
	return written == nil || written.Unix() != now.Unix()
}

package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// releasePatience is how long a policy's settings may be invalid before it is Stalled. A release writes the policy, the
// template and the pool one after the other, and Helm gives up at the first Stalled.
const releasePatience = 5 * time.Second

// PolicyView is what a PoolPolicy's status is made from.
type PolicyView struct {
	Policy *snapshot.Policy
	Found  catalog.Found
	// Shown is the status of the pool's PoolRollout, as it is stored.
	Shown *v1alpha1.PoolRolloutStatus
	// ChangedAt is when the pool's entry last changed.
	Now, ChangedAt time.Time
}

// Status is Ready or Stalled only in answer to the policy as it is now, and to its `revision`. It may change by itself at next.
func (v PolicyView) Status() (status v1alpha1.PoolPolicyStatus, next time.Time) {
	shown, wanted := v.Shown, ""
	if revision := v.Policy.Spec["revision"]; revision != nil {
		wanted = fmt.Sprint(revision)
	}
	invalid := shown.Reason == v1alpha1.ReasonInvalidSettings
	failed := shown.Phase == v1alpha1.PhaseFailed
	ready := meta.IsStatusConditionTrue(shown.Conditions, v1alpha1.ConditionReady)
	stalled := v.Policy.Answered == v.Policy.Generation && v.Policy.Status.Phase == v1alpha1.PhaseFailed

	switch patience := v.ChangedAt.Add(releasePatience); {
	case v.Found.Ignored != "":
		return v.saying(v1alpha1.ConditionStalled, v1alpha1.PhaseFailed, v1alpha1.ReasonNotServed, v.Found.Ignored), next
	case !v.answered():
		return v.waiting("waiting for the operator to see the latest change"), next
	case invalid && !stalled && v.Now.Before(patience):
		return v.waiting(shown.Message), patience
	case wanted != "" && !invalid && ((failed && shown.TargetRevision != wanted) || (ready && shown.Revision != wanted)):
		return v.waiting("waiting for " + wanted + ": " + shown.Message), next
	case failed:
		return v.saying(v1alpha1.ConditionStalled, shown.Phase, shown.Reason, shown.Message), next
	case ready:
		return v.saying(v1alpha1.ConditionReady, shown.Phase, shown.Reason, shown.Message), next
	}
	return v.saying(v1alpha1.ConditionReconciling, shown.Phase, shown.Reason, shown.Message), next
}

// answered reports whether the PoolRollout's status is from after the last edit of the policy, the entry and the source.
func (v PolicyView) answered() bool {
	entry, observed := cmp.Or(v.Found.Next, v.Found.Entry), v.Shown.Observed
	if entry == nil || observed.Policy != v.Policy.Edition() || observed.Entry != entry.Checksum {
		return false
	}
	return entry.Invalid != "" || observed.Source == cmp.Or(entry.Source, &settings.Source{}).ID
}

func (v PolicyView) waiting(message string) v1alpha1.PoolPolicyStatus {
	return v.saying(v1alpha1.ConditionReconciling, v1alpha1.PhaseWaiting, "", message)
}

// saying makes one of kstatus's conditions true.
func (v PolicyView) saying(holds string, phase v1alpha1.Phase, reason, message string) v1alpha1.PoolPolicyStatus {
	status := v1alpha1.PoolPolicyStatus{
		ObservedGeneration: v.Policy.Generation, Phase: phase, Message: message, Conditions: slices.Clone(v.Policy.Status.Conditions),
	}
	set := func(condition metav1.Condition) {
		condition.ObservedGeneration, condition.LastTransitionTime = v.Policy.Generation, *stored(v.Now)
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	for _, name := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled} {
		condition := metav1.Condition{Type: name, Status: metav1.ConditionFalse, Reason: cmp.Or(reason, string(phase))}
		if name == holds {
			condition.Status, condition.Message = metav1.ConditionTrue, message
		}
		set(condition)
	}
	if available := meta.FindStatusCondition(v.Shown.Conditions, v1alpha1.ConditionAvailable); available != nil && v.Found.Ignored == "" {
		set(*available)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionAvailable)
	}
	return status
}

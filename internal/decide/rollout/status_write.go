package rollout

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// ClaimGateLease is how long the claim gate stays shut without word from us.
const ClaimGateLease = time.Minute

func (v view) blocksClaims() bool { return v.Entry != nil && v.Entry.Lock.BlockClaims }

// claimGate returns until when new claims are refused, or nil. They are only while a rollout is moving, so that the wait has an end.
func (v view) claimGate(status *v1alpha1.PoolRolloutStatus) *metav1.Time {
	moving := status.Phase == v1alpha1.PhasePreflight || status.Phase == v1alpha1.PhaseRolling
	if !v.blocksClaims() || !moving || v.out.stalled || v.record.Rollout == nil || status.StaleReplicas == 0 {
		return nil
	}
	if until := v.shown.BlockClaimsUntil; until != nil && !v.reached(until.Add(-ClaimGateLease*2/3)) {
		return until
	}
	return stored(v.now.Add(ClaimGateLease))
}

// save returns the write of a status, if it says anything new.
func (v view) save(status *v1alpha1.PoolRolloutStatus) []Action {
	labelled := v.PoolRollout != nil && v.PoolRollout.Gated == v.blocksClaims()
	if labelled && record.Same(v.shown, status) {
		return nil
	}
	save := SaveStatus{Status: status, Gated: v.blocksClaims()}
	save.CountsOnly = labelled && record.Same(withoutCounts(v.shown), withoutCounts(status))
	if v.shown.Phase != status.Phase || v.shown.Reason != status.Reason {
		save.Event = &Event{
			Warning: status.Phase == v1alpha1.PhaseFailed, Reason: string(status.Phase), Message: clip.To(status.Message, 1000),
		}
		if status.Phase == v1alpha1.PhaseWaiting && status.Reason != "" {
			save.Event.Warning, save.Event.Reason = status.Reason == v1alpha1.ReasonPendingDeletion, status.Reason
		}
	}
	if is := status.Health; is.Status == v1alpha1.Unhealthy && v.shown.Health.Status != is.Status && v.hasStatus() && save.Event == nil {
		save.Event = &Event{Warning: true, Reason: string(is.Status), Message: clip.To(strings.Join(is.Issues, "; "), 1000)}
	}
	return []Action{save}
}

// withoutCounts returns a shallow copy that lacks what changes with each claim and boot.
func withoutCounts(status *v1alpha1.PoolRolloutStatus) *v1alpha1.PoolRolloutStatus {
	kept := *status
	kept.Message, kept.Health, kept.Conditions = "", v1alpha1.Health{}, nil
	if status.Health.Status == v1alpha1.Unhealthy {
		kept.Health.Status = v1alpha1.Unhealthy
	}
	kept.Claims, kept.ColdClaims, kept.RecentClaims = 0, 0, v1alpha1.Arm{}
	kept.Replicas, kept.UpdatedReplicas, kept.StaleReplicas, kept.ReadyReplicas = 0, 0, 0, 0
	kept.SetAsideReplicas, kept.Floor, kept.OutdatedClaims, kept.RefusedClaims = 0, 0, 0, 0
	kept.Claimed, kept.Members = v1alpha1.ClaimedStatus{}, record.KindsOf(kept.Members)
	if canary := kept.Canary; canary != nil {
		kept.Canary = &v1alpha1.CanaryStatus{Stage: canary.Stage}
	}
	if kept.Rollout != nil && kept.Rollout.ProgressAt != nil {
		kept.Rollout = new(*kept.Rollout)
		kept.Rollout.ProgressAt = &metav1.Time{}
	}
	return &kept
}

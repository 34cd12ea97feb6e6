package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// ClaimGateLease is how long the claim gate stays shut without word from us.
const ClaimGateLease = time.Minute

// claimGate returns until when new claims are refused, or nil. They are only while a rollout is moving, so that the wait has an end.
func (p *pool) claimGate(status *v1alpha1.PoolRolloutStatus) *metav1.Time {
	moving := !p.stalled && p.record.Rollout != nil && slices.Contains([]v1alpha1.Phase{v1alpha1.PhasePreflight, v1alpha1.PhaseRolling}, status.Phase)
	if !p.blocksClaims() || !moving || status.StaleReplicas == 0 {
		return nil
	}
	if until := p.before.BlockClaimsUntil; until != nil && !p.reached(until.Add(-ClaimGateLease*2/3)) {
		return until
	}
	return new(metav1.NewTime(p.stamp().Add(ClaimGateLease)))
}

func (p *pool) blocksClaims() bool { return p.Entry != nil && p.Entry.Lock.BlockClaims }

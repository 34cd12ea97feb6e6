package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// GateLease is how long the claim gate stays shut without word from us.
const GateLease = time.Minute

func (p *planner) setGate() {
	status, rollout := p.status, p.memory.Rollout
	if !p.Entry.Lock.BlockClaims || rollout == nil || status.StaleReplicas == 0 ||
		status.Phase == v1alpha1.PhaseFailed || status.Phase == v1alpha1.PhaseWaiting {
		status.BlockClaimsUntil = nil
	} else if until := status.BlockClaimsUntil; until == nil || until.Sub(p.Now) < GateLease*2/3 {
		status.BlockClaimsUntil = new(metav1.NewTime(p.stamp().Add(GateLease)))
	}
}

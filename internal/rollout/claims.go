package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// ClaimedReport is what package claimed has found out about the pool's claimed sandboxes.
type ClaimedReport struct {
	Outdated int
	Status   v1alpha1.ClaimedStatus
}

// refusedClaims counts them, and returns the first by name.
func (p *pool) refusedClaims() (n int, first *snapshot.Claim) {
	for _, claim := range p.Claims {
		if claim.Refusal == "" || claim.Deleting {
			continue
		}
		if n++; first == nil || claim.Name < first.Name {
			first = claim
		}
	}
	return n, first
}

package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// Outdated reports whether a claimed sandbox runs something older than the live
// template. A claim erases the hashes, so only its marker and its age can tell.
func Outdated(sandbox *snapshot.Sandbox, status *v1alpha1.PoolRolloutStatus) bool {
	if sandbox.Deleting || status.Memory.Live == nil {
		return false
	}
	live, since := status.Memory.Live.Revision, status.Memory.LiveSince
	if sandbox.Template != live.Template {
		return true
	}
	older := since != nil && sandbox.Created < since.Unix()
	if sandbox.Marker == "" || (sandbox.Marker == live.Name && !older) {
		return older
	}
	// The marker settles it, unless another content bore the same name, or the name is not from the marker.
	for _, known := range Revisions(status) {
		if known.Name == sandbox.Marker && known.Fingerprint != live.Fingerprint {
			return older || sandbox.Marker != live.Name
		}
	}
	return sandbox.Marker != live.Name && (older || since == nil)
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

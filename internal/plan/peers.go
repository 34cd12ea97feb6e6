package plan

import (
	"fmt"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// unreadyPeers names the pools that keep a shared template from becoming goal.
func (p *planner) unreadyPeers(goal *v1alpha1.Revision, template *Template) []string {
	var names []string
	for _, peer := range p.Peers {
		awaits := peer.Status.Memory.Awaits
		harmless := template != nil && template.Revision.Fingerprint == goal.Fingerprint
		if peer.Name != p.Entry.Name && (awaits == nil || awaits.Digest != goal.Digest || (!harmless && !peer.Status.Locked)) {
			names = append(names, peer.Name)
		}
	}
	return names
}

// incoming returns what a managed peer is about to make of the pool's template.
func (p *planner) incoming() (awaits *v1alpha1.Revision, peerName string) {
	for _, peer := range p.Peers {
		awaits := peer.Status.Memory.Awaits
		if awaits != nil && p.manages(peer) &&
			(p.live == nil || (awaits.Template == p.live.Revision.Template && awaits.Digest != p.live.Revision.Digest)) {
			return awaits, peer.Name
		}
	}
	return nil, ""
}

// manages reports whether a peer is another pool whose entry we apply.
func (p *planner) manages(peer Peer) bool {
	return peer.Name != p.Entry.Name && peer.Status.Memory.Granted != nil && peer.Status.Reason != v1alpha1.ReasonInvalidSettings
}

// yieldToPeers is for a pool that has no say in its template, although we write
// it for another: its lock closes first too, and then it lets the change happen.
func (p *planner) yieldToPeers() {
	hasSay := p.Entry.Managed() && p.status.Reason != v1alpha1.ReasonInvalidSettings && (p.Turn.Grant != nil || p.Pool != nil)
	if hasSay {
		return
	}
	if awaits, _ := p.incoming(); awaits != nil {
		p.out.UsesPeers, p.memory.Awaits = true, awaits.DeepCopy()
		p.status.Locked = p.status.Locked || !p.builds(awaits)
	}
}

// peerFailure returns another pool's failure that binds this one: the template
// that they share will not become the target, or goes back from it.
func (p *planner) peerFailure() *v1alpha1.Failure {
	if !p.Entry.Managed() {
		return nil
	}
	for _, peer := range p.Peers {
		rollout := peer.Status.Memory.Rollout
		if rollout == nil || rollout.Failure == nil || rollout.Failure.Reason == v1alpha1.ReasonPeerFailed || !p.manages(peer) ||
			rollout.Target.Fingerprint != p.target.Fingerprint || (rollout.Failure.RollbackTo == nil && p.builds(p.target)) {
			continue
		}
		return &v1alpha1.Failure{
			Reason:     v1alpha1.ReasonPeerFailed,
			Message:    fmt.Sprintf("pool %s, which shares SandboxTemplate %s, failed: %s", peer.Name, p.target.Template, rollout.Failure.Message),
			RollbackTo: rollout.Failure.RollbackTo.DeepCopy(),
		}
	}
	return nil
}

// followPeers takes on a peer's failure, and drops it when the peer does.
func (p *planner) followPeers(rollout *v1alpha1.Rollout) {
	theirs, ours := p.peerFailure(), rollout.Failure
	switch {
	case ours == nil && theirs != nil:
		p.out.UsesPeers = true
		p.record(theirs)
	case ours != nil && ours.Reason == v1alpha1.ReasonPeerFailed && theirs == nil:
		p.out.UsesPeers = true
		p.start()
	case ours != nil && theirs != nil && theirs.RollbackTo != nil &&
		(ours.RollbackTo == nil || ours.Reason == v1alpha1.ReasonPeerFailed || theirs.RollbackTo.Digest < ours.RollbackTo.Digest):
		// Pools that failed with different ways back settle on one.
		ours.RollbackTo = theirs.RollbackTo
	}
}

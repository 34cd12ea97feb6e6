package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// Managed and guarded pools that share a template pass and fail together.

// followPeers takes on a peer's failure, and drops it when the peer does.
func (l lifecycle) followPeers() {
	theirs, ours := l.peerFailure(), l.record.Rollout.Failure
	switch {
	case ours == nil && theirs != nil:
		l.takeFailure(theirs)
	case ours == nil:
	case theirs == nil:
		if ours.Reason == v1alpha1.ReasonPeerFailed {
			l.start()
		}
	case theirs.RollbackTo == nil:
	case ours.RollbackTo == nil || ours.Reason == v1alpha1.ReasonPeerFailed || theirs.RollbackTo.Digest < ours.RollbackTo.Digest:
		// Pools that failed with different ways back settle on one.
		l.record.Rollout.Failure = &record.Failure{Reason: ours.Reason, Message: ours.Message, RollbackTo: theirs.RollbackTo}
	}
}

// peerFailure returns another pool's stored failure that binds this one: the
// template that they share will not become the target, or goes back from it.
func (l lifecycle) peerFailure() *record.Failure {
	if !l.ownsTemplate() {
		return nil
	}
	for _, peer := range l.peers {
		shares := peer != l.facts && peer.ownsTemplate() && peer.Entry.TemplateName == l.Entry.TemplateName
		if !shares || !hasFailed(peer, l.target) {
			continue
		}
		theirs := peer.Stored.Rollout.Failure
		if theirs.RollbackTo != nil || !l.isLive(l.target) {
			ours := failure(v1alpha1.ReasonPeerFailed, "pool %s, which shares SandboxTemplate %s, failed: %s",
				peer.Key.Name, l.target.Template, theirs.Message)
			ours.RollbackTo = l.wayBack(theirs)
			return ours
		}
	}
	return nil
}

// hasFailed reports whether a pool has itself failed a revision, and is not about to try it again.
func hasFailed(peer *facts, revision *v1alpha1.Revision) bool {
	rollout := peer.Stored.Rollout
	if rollout == nil || rollout.Failure == nil || rollout.Kind == record.Restart {
		return false
	}
	return rollout.Failure.Reason != v1alpha1.ReasonPeerFailed && rollout.Target.Digest == revision.Digest && !peer.retries(rollout)
}

// wayBack returns where a peer's failure takes this pool. They go back together, unless one came from another template.
func (l lifecycle) wayBack(theirs *record.Failure) *v1alpha1.Revision {
	back, good := theirs.RollbackTo, l.record.Good()
	switch {
	case back == nil:
		return nil
	case good != nil && good.Template != back.Template:
		return good
	case good == nil && back.Template != l.target.Template:
		return nil
	}
	return back
}

package rollout

import (
	"fmt"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

// fail stops the rollout. The breaker never rolls back: the old revision would look stale too.
func (p *pool) fail(failure v1alpha1.Failure) State {
	// An invalid entry does not say what it wants, and going back is the default wherever we write the template.
	rollsBack := p.Entry.Strategy.OnFailure == settings.Rollback || (p.Entry.Invalid != "" && p.record.Applied != nil)
	goesBack := rollsBack && failure.Reason != v1alpha1.ReasonBreaker && !p.record.Rollout.Repair && !p.restarting()
	if good := p.record.LastGood; good != nil && goesBack {
		failure.RollbackTo = &good.Revision
	}
	p.recordFailure(&failure)
	return Failed
}

func (p *pool) recordFailure(failure *v1alpha1.Failure) {
	rollout := p.record.Rollout
	rollout.Failure, rollout.State = failure, Failed
	if p.sameRevision(p.record.Previous, &rollout.Target) {
		p.record.Previous = nil
	}
	p.stopStep("the rollout ended")
	if failure.Reason == v1alpha1.ReasonAborted {
		p.conclude(v1alpha1.OutcomeAborted, failure.Message)
	} else {
		p.conclude(v1alpha1.OutcomeFailed, failure.Message)
	}
	if failure.RollbackTo != nil || rollout.LiveAt == nil {
		p.restartClock()
	}
}

// halt is the state Failed. The pool is back on its last good revision, or stays at its wave.
func (p *pool) halt() State {
	rollout := p.record.Rollout
	back := rollout.Failure.RollbackTo
	switch {
	case p.mustCheckRollback():
		return CheckingRollback
	case back != nil && p.ownsTemplate() && !p.on(back):
		return RollingBack
	case p.recovers():
		rollout.Failure = nil
		p.restartClock()
		p.listSteps()
		return Rolling
	}
	p.releaseLent()
	if back != nil && p.ownsTemplate() {
		p.explainFailure("The pool is on " + back.Name + ". Correct or revert " + p.source() + ", or retry")
		p.want(back)
		p.stopClock()
		p.putBack()
		return Failed
	}

	refills := "claims refill the pool from SandboxTemplate " + p.target.Template + ": revert it, or retry"
	switch old := p.count(p.old); {
	case p.restarting():
		p.sayFailed(rollout.Failure.Reason, "the restart failed: %s. The pool has %s left. Mend the cause and retry, or abort the restart",
			rollout.Failure.Message, counted(old, "old member"))
	case p.ownsTemplate():
		p.explainFailure("The rollout has halted. Correct or revert " + p.source() + ", or retry")
	case old > 0:
		p.explainFailure("The pool has " + counted(old, "old member") + " left, and " + refills)
	default:
		p.explainFailure("No old member is left, and " + refills)
	}
	p.keepApplied()
	if rollout.LiveAt != nil {
		p.diagnoseMembers(p.old)
	}
	p.holdWave()
	return Failed
}

// source is where people edit a template that we write.
func (p *pool) source() string {
	if p.guarded() {
		return "SandboxTemplate " + p.Entry.Guard
	}
	return "the settings"
}

func (p *pool) explainFailure(outlook string) {
	rollout := p.record.Rollout
	p.sayFailed(rollout.Failure.Reason, "%s failed: %s. %s", rollout.Target.Name, rollout.Failure.Message, outlook)
}

// recovers reports whether a rollout that had halted before has turned out to be merely late.
func (p *pool) recovers() bool {
	rollout, stale := p.record.Rollout, p.old
	stored := p.Record.Rollout
	if stored == nil || stored.Failure != rollout.Failure || rollout.Failure.RollbackTo != nil || rollout.LiveAt == nil || !p.builds(p.target) {
		return false
	}
	available := p.count(p.availableNew(stale))
	switch rollout.Failure.Reason {
	case v1alpha1.ReasonDoesNotBoot, v1alpha1.ReasonDeadlineExceeded:
		full := available >= p.replicas && available > 0
		return full || available > p.progress.MostNew || (rollout.Edition == p.live.Edition() && p.lastGoodClaim() > p.progress.At.Unix())
	case v1alpha1.ReasonBreaker:
		return p.suspect(stale) == nil && available > 0
	}
	return false
}

// peerFailure returns another pool's stored failure that binds this one: the
// template that they share will not become the target, or goes back from it.
func (p *pool) peerFailure() *v1alpha1.Failure {
	if !p.ownsTemplate() {
		return nil
	}
	for _, peer := range p.group {
		rollout := peer.Record.Rollout
		if peer == p || !peer.ownsTemplate() || peer.Entry.TemplateName != p.Entry.TemplateName || rollout == nil || rollout.Failure == nil || rollout.Restart != nil ||
			rollout.Failure.Reason == v1alpha1.ReasonPeerFailed || rollout.Target.Digest != p.target.Digest || peer.retries(rollout) ||
			(rollout.Failure.RollbackTo == nil && p.isLive(p.target)) {
			continue
		}
		return &v1alpha1.Failure{
			Reason:     v1alpha1.ReasonPeerFailed,
			Message:    fmt.Sprintf("pool %s, which shares SandboxTemplate %s, failed: %s", peer.Key.Name, p.target.Template, rollout.Failure.Message),
			RollbackTo: p.wayBack(rollout.Failure),
		}
	}
	return nil
}

// wayBack returns where a peer's failure takes this pool. They go back together, unless one came from another template.
func (p *pool) wayBack(theirs *v1alpha1.Failure) *v1alpha1.Revision {
	back, good := theirs.RollbackTo, p.record.LastGood
	switch {
	case back == nil:
		return nil
	case good != nil && good.Revision.Template != back.Template:
		return &good.Revision
	case good == nil && back.Template != p.target.Template:
		return nil
	}
	return back
}

// retries reports whether a failed rollout must run again: someone has asked for that, or has edited more of the entry than its size.
func (p *pool) retries(rollout *Rollout) bool {
	// Format 1 stored no checksum of the entry, and format 2 one that covers the size too.
	sameEntry := slices.Contains([]string{p.Entry.RetryChecksum, p.Entry.OwnChecksum, ""}, rollout.Entry)
	return fresh(p.spec.Retry, p.Record.Requests.Retry) || rollout.Rules != p.Entry.Rules || !sameEntry
}

// followPeers takes on a peer's failure, and drops it when the peer does.
func (p *pool) followPeers() {
	theirs, ours := p.peerFailure(), p.record.Rollout.Failure
	switch {
	case ours == nil && theirs != nil:
		p.recordFailure(theirs)
	case ours != nil && ours.Reason == v1alpha1.ReasonPeerFailed && theirs == nil:
		p.start()
	case ours != nil && theirs != nil && theirs.RollbackTo != nil &&
		(ours.RollbackTo == nil || ours.Reason == v1alpha1.ReasonPeerFailed || theirs.RollbackTo.Digest < ours.RollbackTo.Digest):
		// Pools that failed with different ways back settle on one.
		p.record.Rollout.Failure = &v1alpha1.Failure{Reason: ours.Reason, Message: ours.Message, RollbackTo: theirs.RollbackTo}
	}
}

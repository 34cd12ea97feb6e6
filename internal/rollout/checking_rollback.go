package rollout

import (
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// mustCheckRollback reports whether going back would change the template, to a revision that may have stopped working:
// a ConfigMap that it needs may have been pruned with the same commit that replaced it.
func (p *pool) mustCheckRollback() bool {
	rollout, applied := p.record.Rollout, p.record.Applied
	back := rollout.Failure.RollbackTo
	return back != nil && p.ownsTemplate() && !rollout.RollbackChecked && !p.builds(back) && applied != nil && applied.Digest != back.Digest &&
		p.runsPreflight(back)
}

// checkRollback boots one throwaway sandbox of the last good revision. It waits for as long as that does not work.
func (p *pool) checkRollback() State {
	if !p.mustCheckRollback() {
		return Failed
	}
	back, name := p.record.Rollout.Failure.RollbackTo, p.preflightName()
	objects := p.Preflights[name]
	if objects.Pool != nil && !p.gated() {
		p.diagnosePreflight(objects)
	}
	// A cluster that has no room says nothing against the revision, and going back makes room.
	cause := trouble(p.progress)
	// Nor does a claim that was written for the new one.
	if p.booted(objects) || (objects.Claim != nil && objects.Claim.Refusal != "") || (cause != nil && slices.Contains([]string{CauseQuota, CauseUnschedulable, CauseGated}, cause.Reason)) {
		p.record.Rollout.RollbackChecked = true
		p.restartClock()
		return Failed
	}

	if cause == nil {
		p.explainFailure("The pool goes back to " + back.Name + " once a sandbox of that has booted")
	} else {
		p.explainFailure("The pool cannot go back to " + back.Name + " yet, because " + cause.Message)
	}
	p.keepApplied()
	p.releaseLent()
	if p.gated() {
		p.holdWave()
		return CheckingRollback
	}
	inFlight := p.count(Member.SetAside)
	switch {
	case objects.Pool != nil || p.Share.Size > inFlight:
		p.runClock()
		p.noteIfStuck()
		p.replaceLostPod()
		p.preflightWanted, p.preflightOf = name, back
		p.ask(inFlight+1, inFlight+1)
	case p.Share.Contended:
		p.putBack()
		p.ask(0, 1)
	default:
		p.ask(inFlight, inFlight+1)
	}
	return CheckingRollback
}

// RollbackIsBlocked tells a pool that is left on a failed revision, because its last good one does not boot any more.
func RollbackIsBlocked(status *v1alpha1.PoolRolloutStatus) bool {
	rollout := status.Memory.Rollout
	return rollout != nil && rollout.CheckingRollback && trouble(status.Memory.Progress) != nil
}

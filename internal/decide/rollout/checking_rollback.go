package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// checkingRollback boots one throwaway sandbox of the last good revision. It waits for as long as that does not work.
type checkingRollback struct {
	*pool
	out       *output
	deadline  deadline
	members   replacer
	throwaway throwaway
	sides     sidePools
	template  templateKeeper
}

// mustCheckRollback reports whether going back would change the template, to a revision that may have stopped working:
// a ConfigMap that it needs may have been pruned with the same commit that replaced it.
func mustCheckRollback(p *pool) bool {
	back, applied := p.record.Rollout.RollbackTo(), p.record.Applied
	changesTemplate := back != nil && p.ownsTemplate() && !p.builds(back) && applied != nil && applied.Digest != back.Digest
	return changesTemplate && !p.record.Rollout.RollbackChecked && (p.runsPreflight(back) || p.needsSet(back))
}

func (s checkingRollback) run() (record.State, *record.Failure) {
	if !mustCheckRollback(s.pool) {
		return record.Failed, nil
	}
	rollout, name := s.record.Rollout, preflightName(s.pool)
	if s.needsSet(rollout.RollbackTo()) && (s.replicas > 0 || !s.runsPreflight(rollout.RollbackTo())) {
		return s.fillSet()
	}
	back, begun := rollout.RollbackTo(), s.Preflights[name].Pool != nil
	if begun && !s.paused() {
		s.throwaway.diagnose(name)
	}
	// A cluster that has no room says nothing against the revision, and going back makes room.
	// Nor does the refusal of a claim that was written for the new one.
	noRoom := s.troubledBy(diagnosis.Quota, diagnosis.Unschedulable, diagnosis.Gated)
	if s.throwaway.booted(name) || noRoom || s.throwaway.claimRefusal(name) != "" {
		rollout.RollbackChecked = true
		s.deadline.restart()
		return record.Failed, nil
	}

	if cause := s.trouble(); cause == nil {
		s.out.explainFailure(rollout, "The pool goes back to %s once a sandbox of that has booted", back.Name)
	} else {
		s.out.explainFailure(rollout, "The pool cannot go back to %s yet, because %s", back.Name, cause.Message)
	}
	s.template.wantApplied()
	s.members.releaseLent()
	switch inFlight := s.count(Member.SetAside); {
	case s.paused():
		s.members.holdWave()
	case begun || s.Share.Size > inFlight:
		s.deadline.run()
		s.deadline.noteIfStuck()
		s.throwaway.keep(name, back)
		s.members.ask(inFlight+1, inFlight+1)
	case s.Share.Contended:
		s.members.putBack()
		s.members.ask(0, 1)
	default:
		s.members.ask(inFlight, inFlight+1)
	}
	return record.CheckingRollback, nil
}

// fillSet is the check of a blue-green pool. Where a full set finds no room by the deadline, the pool rolls back.
func (s checkingRollback) fillSet() (record.State, *record.Failure) {
	rollout := s.record.Rollout
	full, _ := s.sides.fill(rollout.RollbackTo())
	if full || (s.troubledBy(diagnosis.Quota, diagnosis.Unschedulable, diagnosis.Gated) && s.deadline.overdue()) {
		rollout.RollbackChecked = true
		s.deadline.restart()
		return record.Failed, nil
	}
	if cause := s.trouble(); cause != nil {
		s.out.add("%s", cause.Message)
	}
	s.out.explainFailure(rollout, "The pool switches back once that set is full: %s", s.out.message)
	s.template.wantApplied()
	s.members.restoreAll()
	return record.CheckingRollback, nil
}

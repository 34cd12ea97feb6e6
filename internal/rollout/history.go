package rollout

import (
	"cmp"
	"maps"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

const historyLength = 10

// conclude puts the rollout in the history. One that finishes after it failed keeps a single entry.
func (p *pool) conclude(outcome, message string) {
	record, rollout := p.record, p.record.Rollout
	history := []v1alpha1.Outcome{{
		Number: rollout.Number, Revision: rollout.Target, Outcome: outcome, Message: message, StartedAt: rollout.StartedAt, FinishedAt: *p.stamp(),
		Restart: rollout.Restart != nil,
	}}
	p.credit(&history[0])
	for _, past := range record.History {
		if past.Number != rollout.Number {
			history = append(history, past)
		}
	}
	history = trimmed(history)
	totals := map[string]int{}
	maps.Copy(totals, record.Totals)
	totals[outcome]++
	record.History, record.Totals = history, totals
	switch outcome {
	case v1alpha1.OutcomeSucceeded, v1alpha1.OutcomeRecreated:
		p.notify(settings.Succeeded, rollout.Target.Name, message)
	case v1alpha1.OutcomeFailed, v1alpha1.OutcomeAborted:
		p.notify(settings.Failed, rollout.Target.Name, message)
	}
}

// trimmed keeps the newest outcomes and, however old they are, those of the last two revisions that have passed. `undo` needs them.
func trimmed(history []v1alpha1.Outcome) (kept []v1alpha1.Outcome) {
	good := sets.New[string]()
	for i, past := range history {
		passed := past.Outcome == v1alpha1.OutcomeSucceeded && !past.Restart
		needed := passed && len(good) < 2 && !good.Has(past.Revision.Digest)
		if needed {
			good.Insert(past.Revision.Digest)
		}
		if needed || i < historyLength {
			kept = append(kept, past)
		}
	}
	return kept
}

// credit adds to a rollout's outcome who asked for it.
func (p *pool) credit(outcome *v1alpha1.Outcome) {
	requests, target := p.record.Requests, outcome.Revision
	by := func(candidates ...v1alpha1.Named) string {
		for _, request := range candidates {
			if holds(request, cmp.Or(target.Source, target.Fingerprint)) {
				return cmp.Or(request.By, "unknown")
			}
		}
		return ""
	}
	// The requests stay in the spec, so a later repair or restart of the same revision is not theirs.
	for _, past := range p.record.History {
		if past.Number != outcome.Number {
			if past.Outcome == v1alpha1.OutcomeSucceeded && past.Revision.Digest == target.Digest {
				return
			}
			break
		}
	}
	if !outcome.Restart {
		outcome.PromotedBy, outcome.UndoneBy = by(requests.Promote, requests.SkipAfter), by(requests.Undo)
	}
	if !outcome.Restart && !p.record.Rollout.Repair && outcome.UndoneBy == "" {
		outcome.ApprovedBy = by(requests.Approve)
	}
}

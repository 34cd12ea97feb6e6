package plan

import (
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

const historyLength = 10

// begin starts, supersedes or retries a rollout, and reports whether one is in flight.
func (p *planner) begin() bool {
	p.noteOwnWrite()
	rollout := p.memory.Rollout
	switch {
	case rollout == nil:
		passed := p.memory.Passed
		// A pool that is found on its target has nothing to prove.
		moved := passed != nil && passed.Revision.Fingerprint != p.target.Fingerprint
		if !p.status.Locked && !moved && p.on(p.target) && p.peerFailure() == nil {
			return false
		}
		if passed == nil && p.Entry.Managed() && p.live != nil && p.Pool != nil && !p.builds(p.target) {
			// An adopted pool can go back to what it ran.
			p.memory.Passed = &v1alpha1.Passed{Revision: p.live.Revision, At: *p.stamp()}
		}
		p.start()
	case rollout.Target.Fingerprint != p.target.Fingerprint:
		if rollout.Failure == nil {
			p.conclude(v1alpha1.OutcomeSuperseded, "superseded by "+p.target.Name)
		}
		p.start()
	case rollout.Failure != nil && (p.asked.retry || rollout.Rules != p.Entry.Rules):
		p.start()
	case rollout.Rules != p.Entry.Rules && !rollout.Cleared:
		rollout.NeedsPreflight = p.wantsPreflight(rollout.Repair)
	}
	p.memory.Rollout.Target, p.memory.Rollout.Rules = *p.target, p.Entry.Rules
	return true
}

func (p *planner) start() {
	p.stopStep("a new rollout began")
	if passed := p.memory.Passed; passed != nil && len(p.status.History) == 0 {
		// The history keeps its content, for a later undo or diff.
		p.status.History = []v1alpha1.Outcome{{
			Revision: passed.Revision, Outcome: v1alpha1.OutcomeSucceeded, Message: "the pool was found on it", StartedAt: passed.At, FinishedAt: passed.At,
		}}
	}
	p.memory.Rollouts++
	repair := p.memory.Passed != nil && p.memory.Passed.Revision.Fingerprint == p.target.Fingerprint
	p.memory.Rollout = &v1alpha1.Rollout{
		Number:         p.memory.Rollouts,
		Target:         *p.target,
		StartedAt:      *p.stamp(),
		Rules:          p.Entry.Rules,
		Repair:         repair,
		NeedsPreflight: p.wantsPreflight(repair),
	}
	p.status.Steps = nil
	p.restartClock()
}

// advance takes a rollout as far as it can go now.
func (p *planner) advance() {
	p.status.Locked = true
	p.followPeers(p.memory.Rollout)
	rollout := p.memory.Rollout
	if rollout.Failure == nil && p.asked.abort {
		p.fail(v1alpha1.ReasonAborted, "the rollout was aborted")
	}
	if rollout.Failure != nil && !p.recovers() {
		p.retreat()
		return
	}
	p.listSteps()
	p.goForward(rollout)
	if p.memory.Rollout != nil && rollout.Failure != nil {
		// It failed just now. The verdict is stored before anything is undone.
		p.out.Moves, p.out.Template, p.out.Pool, p.out.Preflight, p.out.Retire = Moves{}, nil, nil, "", ""
		p.sayFailed()
	}
}

func (p *planner) goForward(rollout *v1alpha1.Rollout) {
	if !rollout.Cleared {
		if !p.preflight() || !p.runSteps(v1alpha1.StageBeforeRoll, v1alpha1.PhaseRolling, "") {
			p.keepTemplate()
			p.restoreSetAside()
			return
		}
		rollout.Cleared = true
	}

	p.say(v1alpha1.PhaseRolling, "applying %s", p.target.Name)
	if p.Entry.Managed() && !p.apply(p.target) && !p.builds(p.target) {
		rollout.LiveAt, rollout.Proven = nil, false
		p.stopClock()
		return
	}
	if rollout.LiveAt == nil {
		rollout.LiveAt = p.stamp()
		p.restartClock()
	}
	p.releaseLent()

	if !p.roll() {
		return
	}
	p.stopClock()
	if !p.verify() {
		return
	}
	if stored := p.before.Memory.Rollout; stored == nil || stored.Number != rollout.Number || !stored.Proven {
		p.out.Again = true
		return
	}
	p.open()
}

func (p *planner) open() {
	p.conclude(v1alpha1.OutcomeSucceeded, "")
	p.memory.Rollout, p.memory.Progress = nil, nil
	p.out.Moves, p.out.Demand = Moves{}, Demand{}
	p.releaseLent()
	p.stayOpen()
}

// conclude puts the rollout in the history. One that finishes after it failed keeps a single entry.
func (p *planner) conclude(outcome, message string) {
	rollout := p.memory.Rollout
	history := slices.DeleteFunc(p.status.History, func(o v1alpha1.Outcome) bool { return o.Number == rollout.Number })
	history = slices.Insert(history, 0, v1alpha1.Outcome{
		Number: rollout.Number, Revision: rollout.Target, Outcome: outcome, Message: message,
		StartedAt: rollout.StartedAt, FinishedAt: *p.stamp(),
	})
	p.status.History = history[:min(len(history), historyLength)]
	if p.memory.Totals == nil {
		p.memory.Totals = map[string]int{}
	}
	p.memory.Totals[outcome]++
}

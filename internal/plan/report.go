package plan

import (
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

const maxMessage = 4096

// report completes the status and the lock from what was decided.
func (p *planner) report() {
	status := p.status
	status.ObservedGeneration = p.Rollout.Generation
	switch {
	case !p.Entry.Managed() && p.Entry.Revision != "":
		status.TargetRevision = p.Entry.Revision
	case p.target != nil && (status.Reason != v1alpha1.ReasonInvalidSettings || status.TargetRevision == ""):
		status.TargetRevision = p.target.Name
	}
	if cause := trouble(p.memory.Progress); cause != nil && status.Phase != v1alpha1.PhaseFailed {
		status.Message += "; " + cause.Message
		p.note(v1alpha1.Unhealthy, cause.Message)
	}
	if p.paused() && status.Phase != v1alpha1.PhaseFailed {
		p.say(v1alpha1.PhasePaused, "paused: %s", status.Message)
	}
	if setback := p.memory.Setback; setback != nil {
		p.note(v1alpha1.Unknown, setback.Message)
		status.Message += "; " + setback.Message
	}
	status.Message = clip.To(status.Message, maxMessage)

	p.countMembers()
	p.countClaims()
	p.setGate()
	p.setHealth()
	p.setConditions()
	p.out.Lock = snapshot.LockState{Locked: status.Locked, Revision: status.Revision, TargetRevision: status.TargetRevision}
}

// Revisions returns every revision that a status refers to.
func Revisions(status *v1alpha1.PoolRolloutStatus) []*v1alpha1.Revision {
	memory := &status.Memory
	all := []*v1alpha1.Revision{memory.Applied, memory.Awaits}
	if memory.Checked != nil {
		all = append(all, memory.Checked.Target)
	}
	if memory.Passed != nil {
		all = append(all, &memory.Passed.Revision)
	}
	if rollout := memory.Rollout; rollout != nil {
		all = append(all, &rollout.Target)
		if rollout.Failure != nil {
			all = append(all, rollout.Failure.RollbackTo)
		}
	}
	for i := range status.History {
		all = append(all, &status.History[i].Revision)
	}
	return slices.DeleteFunc(all, func(r *v1alpha1.Revision) bool { return r == nil })
}

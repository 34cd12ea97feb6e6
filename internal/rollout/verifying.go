package rollout

import (
	"cmp"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// verify runs the steps that follow the last replacement. When they have passed, the rollout has succeeded.
func (p *pool) verify() State {
	if !p.builds(p.target) || p.count(p.old)+len(p.canaries) > 0 {
		return Rolling
	}
	p.noteEdition()
	sandbox := p.sample()
	// Sandboxes are claimed, deleted and evicted while a step runs, which says nothing about the revision.
	if step := p.record.Step; step != nil && sandbox != "" && !p.usable(step.Sandbox) {
		step.Sandbox = sandbox
	}
	switch passed, failure := p.runSteps(v1alpha1.StageVerify, v1alpha1.PhaseVerifying, sandbox); {
	case passed:
		p.conclude(p.success())
		p.record.Rollout, p.progress = nil, nil
		p.skipRestartIfDone()
		p.pass()
		return Steady
	case failure != nil:
		return p.fail(*failure)
	}
	p.keepTarget()
	p.putBack()
	p.releaseLent()
	return Verifying
}

// sample names a Ready sandbox of the target: the newest member or, where claims have left none, the newest that they took.
func (p *pool) sample() string {
	var newest *snapshot.Sandbox
	for _, member := range p.members {
		if member.Ready && (newest == nil || member.Created > newest.Created) {
			newest = member.Sandbox
		}
	}
	if newest = cmp.Or(newest, p.newestGoodClaim()); newest == nil {
		return ""
	}
	return newest.Name
}

func (p *pool) usable(sandbox string) bool {
	return slices.ContainsFunc(p.members, func(member Member) bool { return member.Name == sandbox && member.Ready }) ||
		slices.ContainsFunc(p.Claimed, func(claimed *snapshot.Sandbox) bool { return claimed.Name == sandbox && !claimed.Deleting })
}

// success is the outcome of a rollout that has passed, and its message.
func (p *pool) success() (outcome, message string) {
	switch {
	case p.record.Rollout.Recreates:
		return v1alpha1.OutcomeRecreated, "someone had deleted the SandboxWarmPool"
	case p.restarting():
		return v1alpha1.OutcomeSucceeded, p.record.RestartCause
	}
	return v1alpha1.OutcomeSucceeded, ""
}

package plan

import (
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// verify runs the steps that follow the last replacement, and reports whether all have passed.
func (p *planner) verify() bool {
	sandbox := p.sample()
	// Claims take sandboxes and end while a step runs, which says nothing about the revision.
	if step := p.memory.Step; step != nil && sandbox != "" && !p.exists(step.Sandbox) {
		step.Sandbox = sandbox
	}
	return p.runSteps(v1alpha1.StageVerify, v1alpha1.PhaseVerifying, sandbox)
}

// sample names a Ready sandbox of the target: the newest member or, where claims have left none, the newest that they took.
func (p *planner) sample() string {
	var newest *snapshot.Sandbox
	for _, member := range p.members {
		if member.Ready && (newest == nil || member.Created > newest.Created) {
			newest = member.Sandbox
		}
	}
	if newest == nil {
		newest = p.newestGoodClaim()
	}
	if newest == nil {
		return ""
	}
	return newest.Name
}

func (p *planner) exists(sandbox string) bool {
	return slices.ContainsFunc(p.members, func(member Member) bool { return member.Name == sandbox }) ||
		slices.ContainsFunc(p.Claimed, func(claimed *snapshot.Sandbox) bool { return claimed.Name == sandbox && !claimed.Deleting })
}

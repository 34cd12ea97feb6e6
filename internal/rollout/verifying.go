package rollout

import (
	"cmp"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// verify runs the steps that follow the last replacement. When they have passed, the rollout has succeeded.
func (p *pool) verify() State {
	if !p.builds(p.target) || p.count(p.old)+len(p.canaries) > 0 {
		return Rolling
	}
	p.noteEdition()
	sandbox := p.sample()
	if sandbox == "" && p.booted(p.Preflights[p.sampleName()]) {
		sandbox = p.Preflights[p.sampleName()].Sandbox.Name
	}
	// Sandboxes are claimed, deleted and evicted while a step runs, which says nothing about the revision.
	if step := p.record.Step; step != nil && sandbox != "" && !p.usable(step.Sandbox) {
		step.Sandbox = sandbox
	}
	switch passed, failure := p.runSteps(v1alpha1.StageVerify, v1alpha1.PhaseVerifying, sandbox); {
	case passed:
		p.conclude(p.success())
		p.keepObjects()
		p.record.Rollout, p.progress = nil, nil
		p.skipRestartIfDone()
		p.pass()
		return Steady
	case failure != nil:
		return p.fail(*failure)
	}
	if p.needsThrowaway() {
		if failure := p.bootSample(sandbox != ""); failure != nil {
			return p.fail(*failure)
		}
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

// sampleName names the throwaway template and pool that give the steps a sandbox where the pool has none, as at 0 replicas.
func (p *pool) sampleName() string {
	return checksum.Name(p.Key.Name, "preflight-", checksum.Of(v1alpha1.StageVerify, p.target.Fingerprint, p.record.Rollout.Number))
}

// needsThrowaway reports whether the step whose turn it is reads a sandbox, and the pool has none.
func (p *pool) needsThrowaway() bool {
	i := slices.IndexFunc(p.record.Steps, func(step v1alpha1.StepStatus) bool {
		return step.Stage == v1alpha1.StageVerify && step.Result != v1alpha1.ResultSuccessful
	})
	return i >= 0 && readsSandbox(p.definition(&p.record.Steps[i])) && p.sample() == ""
}

// bootSample boots that sandbox as a preflight would, and keeps it for the step.
func (p *pool) bootSample(booted bool) *v1alpha1.Failure {
	name := p.sampleName()
	objects := p.Preflights[name]
	if !booted {
		p.say(v1alpha1.PhaseVerifying, "the pool has no Ready sandbox to verify: booting a throwaway one of %s", p.target.Name)
	}
	switch {
	case booted:
		p.progress.Cause = nil
	case p.gated():
		p.stopClock()
		return nil
	case objects.Pool == nil && p.Share.Size == 0:
		p.ask(0, 1)
		p.waitForShare()
		return nil
	default:
		p.runClock()
		if cause, certain := p.diagnosePreflight(objects); certain {
			return &v1alpha1.Failure{Reason: v1alpha1.ReasonDoesNotBoot, Message: cause.Message}
		}
		if failure := p.missedDeadline(); failure != nil {
			return failure
		}
		p.replaceLostPod()
	}
	p.preflightWanted, p.preflightOf = name, p.target
	p.ask(1, 1)
	return nil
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

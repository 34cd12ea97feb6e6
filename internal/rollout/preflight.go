package rollout

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// lendInterval covers a Pod's usual grace period, after which the last loan has plainly not been enough.
const lendInterval = 45 * time.Second

// runsPreflight reports whether a revision has to boot before it goes live.
func (p *pool) runsPreflight(revision *v1alpha1.Revision) bool {
	// Any pool may be using a template that is there, even one that has no entry.
	template := p.templates[revision.Template]
	changesTemplate := template != nil && template.Revision.Digest != revision.Digest
	return p.Entry.RunsPreflight(p.Pool == nil && p.record.LastGood == nil && !changesTemplate)
}

// lacksProof reports whether a first install has been scaled to 0 before any of its members booted.
func (p *pool) lacksProof() bool {
	rollout := p.record.Rollout
	return p.replicas == 0 && p.ownsTemplate() && !rollout.Booted && !rollout.Repair && p.runsPreflight(p.target)
}

// preflightName names a rollout's throwaway template and pool.
func (p *pool) preflightName() string {
	rollout := p.record.Rollout
	revision := &rollout.Target
	if p.state == CheckingRollback {
		revision = rollout.Failure.RollbackTo
	}
	identity := revision.Fingerprint + strconv.Itoa(rollout.Number)
	if claim := p.Entry.Preflight.Claim; claim != nil {
		// A policy, which is no part of the fingerprint, decides whether the claim is served.
		identity += checksum.Of(claim, revision.Digest)
	}
	return checksum.Name(p.Key.Name, "preflight-", identity)
}

// preflight boots one throwaway sandbox of the target, and runs the steps on it.
func (p *pool) preflight() State {
	p.say(v1alpha1.PhasePreflight, "booting a throwaway sandbox of %s", p.target.Name)
	name := p.preflightName()
	sandbox := p.Preflights[name].Sandbox
	if step := p.record.Step; step != nil && (sandbox == nil || sandbox.Name != step.Sandbox) {
		p.stopStep("its sandbox is gone, so it starts again")
	}
	// A preflight that has begun keeps its share, unless it is stuck.
	if p.record.Step == nil && (p.gated() || (p.Share.Size == 0 && (p.Preflights[name].Pool == nil || (p.Share.Contended && p.progress.Stuck)))) {
		return p.waitForPreflight()
	}
	p.runClock()

	var failure *v1alpha1.Failure
	booted := p.booted(p.Preflights[name])
	if booted {
		p.track(0, 1, 0)
		p.progress.Cause = nil
		var passed bool
		if passed, failure = p.runSteps(v1alpha1.StagePreflight, v1alpha1.PhasePreflight, sandbox.Name); passed {
			p.record.Rollout.Booted = true
			return Waiting
		}
	} else if claim := p.Preflights[name].Claim; claim != nil && claim.Refusal != "" {
		failure = &v1alpha1.Failure{Reason: v1alpha1.ReasonClaimRefused, Message: "agent-sandbox refuses the preflight's claim (" + claim.Refusal + "): correct the template, or preflight.claim"}
	} else if cause, certain := p.diagnosePreflight(p.Preflights[name]); certain {
		failure = &v1alpha1.Failure{Reason: v1alpha1.ReasonDoesNotBoot, Message: cause.Message}
	}
	if failure = cmp.Or(failure, p.missedDeadline()); failure != nil {
		return p.fail(*failure)
	}

	// A step has its own timeout, and its sandbox cannot be taken from it.
	if p.record.Step == nil {
		p.noteIfStuck()
	}
	p.preflightWanted, p.preflightOf = name, p.target
	p.replaceLostPod()
	p.ask(1, 1)
	p.keepApplied()
	p.putBack()
	if !booted {
		p.lend(sandbox)
	}
	return Preflight
}

func (p *pool) booted(objects PreflightObjects) bool {
	return objects.Sandbox != nil && objects.Sandbox.Ready && p.settled(objects.Sandbox, objects.Template)
}

// waitForPreflight is a preflight that has no sandbox: it is paused, or has no share of maxConcurrentReplacements.
func (p *pool) waitForPreflight() State {
	if !p.gated() {
		p.ask(0, 1)
	}
	p.waitForShare()
	p.keepApplied()
	p.putBack()
	return Preflight
}

// lend frees quota for the preflight sandbox, within maxUnavailable. A plain
// deletion would not do: the pool's own replacement would take the room first.
func (p *pool) lend(sandbox *snapshot.Sandbox) {
	lent := 0
	for _, member := range p.Members {
		if member.Lent {
			lent++
			if !member.Deleting {
				p.move(DeleteLent, member)
			}
		}
	}
	if sandbox == nil || sandbox.Ready || !p.blockedByQuota() || !p.replaces() || !p.olderThan(sandbox, time.Duration(lent)*lendInterval) {
		return
	}
	_, unavailable := p.Entry.Strategy.Window(p.replicas)
	ready := p.count(func(m Member) bool { return m.Ready && !m.SetAside() })
	if len(p.members) > p.replicas || ready <= p.replicas-unavailable {
		return
	}
	if i := slices.IndexFunc(p.members, func(m Member) bool { return p.old(m) && !m.SetAside() }); i >= 0 {
		p.move(Lend, p.members[i])
	}
}

// releaseLent lets the pool refill the slots of the members that were lent.
func (p *pool) releaseLent() {
	for _, member := range p.Members {
		switch {
		case member.Lent && member.Deleting:
			p.move(Release, member)
		case member.Lent:
			p.move(Delete, member)
		}
	}
}

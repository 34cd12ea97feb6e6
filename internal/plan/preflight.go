package plan

import (
	"strconv"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
)

// lendInterval covers a Pod's usual grace period, after which the last loan has plainly not been enough.
const lendInterval = 45 * time.Second

// PreflightName names a rollout's throwaway template and pool.
func PreflightName(pool string, rollout *v1alpha1.Rollout) string {
	return checksum.Name(pool, "preflight-", rollout.Target.Fingerprint+strconv.Itoa(rollout.Number))
}

// wantsPreflight skips a first install and a pool declared empty, unless they have steps.
func (p *planner) wantsPreflight(repair bool) bool {
	if repair || !*p.Entry.Preflight.Enabled {
		return false
	}
	empty := p.Entry.Replicas != nil && *p.Entry.Replicas == 0
	return len(p.Entry.Preflight.Steps) > 0 || (p.Pool != nil && !empty)
}

// preflight boots one throwaway sandbox of the target and runs the steps on it. It reports whether that has passed.
func (p *planner) preflight() bool {
	rollout := p.memory.Rollout
	if !rollout.NeedsPreflight {
		return true
	}
	p.say(v1alpha1.PhasePreflight, "booting a throwaway sandbox of %s", p.target.Name)
	stored := p.before.Memory.Rollout
	if stored == nil || stored.Number != rollout.Number {
		// The sandbox at hand, if any, is that of the rollout before.
		p.Preflight = nil
	}
	sandbox, progress := p.Preflight, p.memory.Progress

	p.out.Demand = Demand{Want: 1, Rank: p.rank()}
	if p.paused() {
		p.out.Demand = Demand{Rank: RankParked}
	}
	yields := p.Allowance.Contended && progress.Stuck && p.Allowance.Size == 0
	if p.memory.Step == nil && (p.paused() || yields || (sandbox == nil && p.Allowance.Size == 0)) {
		p.waitForRoom()
		return false
	}
	p.out.Preflight, p.out.Demand.Held, p.out.Demand.Want = PreflightName(p.Entry.Name, rollout), 1, 1
	p.runClock()

	if sandbox == nil || !sandbox.Ready || !p.settled(sandbox.ReadySince) {
		if sandbox != nil && sandbox.Ready {
			sandbox = nil
		}
		if cause := p.diagnose(sandbox); p.certain(cause) {
			p.fail(v1alpha1.ReasonDoesNotBoot, cause.Message)
			return false
		}
		p.lend(sandbox != nil && p.out.Nudge)
		p.checkDeadline()
		return false
	}
	p.track(0, 1, 0)
	progress.Cause = nil
	if !p.runSteps(v1alpha1.StagePreflight, v1alpha1.PhasePreflight, sandbox.Name) {
		if rollout.Failure == nil {
			p.checkDeadline()
			// A step has its own timeout, and its sandbox cannot be taken from it.
			progress.Stuck = false
		}
		return false
	}
	rollout.NeedsPreflight, rollout.Booted = false, true
	p.out.Preflight, p.out.Demand = "", Demand{Want: 1, Rank: p.rank()}
	return true
}

// lend frees quota for the preflight sandbox, within maxUnavailable. A plain
// deletion would not do: the pool's own replacement would take the room first.
func (p *planner) lend(blocked bool) {
	lent := 0
	for _, member := range p.Members {
		if member.Lent {
			lent++
			if !member.Deleting {
				p.out.Lend = append(p.out.Lend, member)
			}
		}
	}
	if !blocked || !p.replaces() || lent > int(p.age(p.Preflight)/lendInterval) {
		return
	}
	_, unavailable := p.Entry.Strategy.Window(p.replicas)
	ready := p.count(func(m Member) bool { return m.Ready && !m.SetAside() })
	if len(p.members) > p.replicas || ready <= p.replicas-unavailable {
		return
	}
	for _, member := range p.members {
		if staleFor(p.target)(member) {
			p.out.Lend = append(p.out.Lend, member)
			return
		}
	}
}

func (p *planner) releaseLent() {
	p.out.Release = nil
	for _, member := range p.Members {
		if member.Lent {
			p.out.Release = append(p.out.Release, member)
		}
	}
}

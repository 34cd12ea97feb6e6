package plan

import (
	"fmt"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

const (
	maxProbes = 3
	// probeAge gives upstream time to see the template before each probe.
	probeAge = 2 * time.Second
)

// breaker guards against replacing for ever, and reports whether it has taken over this run.
//
// The newest member can look stale for two reasons: upstream had not yet seen the
// template, or we misjudge what it builds. Replacing that one member tells which.
func (p *planner) breaker(stale func(Member) bool) bool {
	suspect := p.suspect(stale)
	rollout := p.memory.Rollout
	switch {
	case suspect == nil:
		rollout.Probes = 0
		return false
	case p.paused() || p.Now.Sub(time.Unix(suspect.Created, 0)) < probeAge:
	case rollout.Probes >= maxProbes:
		p.fail(v1alpha1.ReasonBreaker, fmt.Sprintf(
			"Sandbox %s was just built from the current template and still looks stale, so replacing members would never end: "+
				"see how it differs with `kubectl sandbox-rollout diff %s -n %s`; a webhook that changes each Sandbox differently does this",
			suspect.Name, p.Entry.Name, p.Entry.Namespace))
	default:
		p.probe(*suspect)
	}
	held := p.count(Member.SetAside) + len(p.out.SetAside)
	p.out.Demand = Demand{Held: held, Want: max(held, 1), Rank: p.rank()}
	if rollout.Failure == nil && !p.paused() {
		p.runClock()
		p.checkDeadline()
	}
	return true
}

// suspect returns the newest member if it is stale although it was built after the target went live.
func (p *planner) suspect(stale func(Member) bool) *Member {
	var suspect *Member
	var newestUpdated int64
	for i, member := range p.members {
		if !stale(member) {
			newestUpdated = max(newestUpdated, member.Created)
		} else if member.Created > p.memory.Rollout.LiveAt.Unix() && (suspect == nil || member.Created > suspect.Created) {
			suspect = &p.members[i]
		}
	}
	if suspect == nil || newestUpdated >= suspect.Created {
		return nil
	}
	return suspect
}

// probe replaces one suspect by the usual rules.
func (p *planner) probe(suspect Member) {
	w := p.window(p.memory.Rollout.Booted)
	w.allowance = max(p.Allowance.Size, 1)
	slid := w.slide(p.members, func(m Member) bool { return m.UID == suspect.UID || m.SetAside() }, func(m Member) bool { return m.Ready })
	p.out.Delete, p.out.SetAside = slid.Delete, slid.SetAside
	for _, moved := range append(slid.SetAside[:len(slid.SetAside):len(slid.SetAside)], slid.Delete...) {
		if moved.UID == suspect.UID && !suspect.SetAside() {
			p.memory.Rollout.Probes++
		}
	}
}

package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// The breaker guards against replacing for ever. The newest member can look stale for two reasons: agent-sandbox
// had not yet seen the template, or we misjudge what it builds. Replacing that one member tells which.
const (
	maxProbes = 3
	// probeAge gives agent-sandbox time to see the template before each probe.
	probeAge = 2 * time.Second
)

// suspect returns the newest member if it is stale although it was built after the target went live.
func (p *pool) suspect(stale func(Member) bool) *Member {
	var suspect *Member
	var newestUpdated int64
	for i, member := range p.members {
		if !stale(member) {
			newestUpdated = max(newestUpdated, member.Created)
		} else if member.Created > p.record.Rollout.LiveAt.Unix() && (suspect == nil || member.Created > suspect.Created) {
			suspect = &p.members[i]
		}
	}
	if suspect == nil || newestUpdated >= suspect.Created {
		return nil
	}
	return suspect
}

func (p *pool) tripped(suspect *Member) *v1alpha1.Failure {
	if suspect == nil || p.gated() || !p.olderThan(suspect.Sandbox, probeAge) || p.record.Rollout.Probes < maxProbes {
		return nil
	}
	return &v1alpha1.Failure{Reason: v1alpha1.ReasonBreaker, Message: fmt.Sprintf(
		"Sandbox %s was just built from the current template and still looks stale, so replacing members would never end: "+
			"see how it differs with `kubectl sandbox-rollout diff %s -n %s`; a webhook that changes each Sandbox differently does this",
		suspect.Name, p.Key.Name, p.Key.Namespace)}
}

// probe replaces one suspect by the usual rules.
func (p *pool) probe(suspect Member) {
	if p.gated() {
		p.holdWave()
		return
	}
	p.runClock()
	inFlight := p.count(Member.SetAside)
	if p.olderThan(suspect.Sandbox, probeAge) {
		w := p.window(p.record.Rollout.Booted)
		w.share = p.Share.Size
		slid := w.slide(p.members, func(m Member) bool { return m.UID == suspect.UID || m.SetAside() }, func(m Member) bool { return m.Ready })
		p.slide(slid)
		inFlight = slid.inFlight
		if !suspect.SetAside() && slices.ContainsFunc(slices.Concat(slid.SetAside, slid.Delete), func(m Member) bool { return m.UID == suspect.UID }) {
			p.record.Rollout.Probes++
		}
	}
	p.ask(inFlight, inFlight+1)
}

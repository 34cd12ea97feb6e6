package rollout

import (
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

const (
	maxProbes = 3
	// probeAge gives agent-sandbox time to see the template before each probe.
	probeAge = 2 * time.Second
)

// breaker guards against replacing for ever. The newest member can look stale for two reasons: agent-sandbox
// had not yet seen the template, or we misjudge what it builds. Replacing that one member tells which.
type breaker struct{ *pool }

// suspect returns the newest member if it is stale although it was built after the target went live.
func (b breaker) suspect() *Member {
	var suspect *Member
	var newestUpdated int64
	for i, member := range b.claimable {
		if !b.old(member) {
			newestUpdated = max(newestUpdated, member.Created)
		} else if member.Created > b.record.Rollout.LiveAt.Unix() && (suspect == nil || member.Created > suspect.Created) {
			suspect = &b.claimable[i]
		}
	}
	if suspect == nil || newestUpdated >= suspect.Created {
		return nil
	}
	return suspect
}

func (b breaker) tripped() *record.Failure {
	suspect := b.suspect()
	if suspect == nil || b.paused() || !b.olderThan(suspect.Sandbox, probeAge) || b.record.Rollout.Probes < maxProbes {
		return nil
	}
	return failure(v1alpha1.ReasonBreaker,
		"Sandbox %s was just built from the current template and still looks stale, so replacing members would never end: "+
			"see how it differs with `%s`; a webhook that changes each Sandbox differently does this", suspect.Name, command("diff", b.Key))
}

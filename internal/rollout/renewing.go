package rollout

import (
	"fmt"
	"math"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
)

// ageSpread is the last part of maxAge, over which members that were born together expire.
const ageSpread = 0.25

// renew replaces, with the lock open, the members that have reached maxAge.
func (p *pool) renew() State {
	expired, available := p.count(p.expired), p.count(p.availableNew(p.expired))
	if p.progress == nil {
		p.restartClock()
	} else if expired > p.progress.FewestOld {
		// More members coming due is not progress.
		p.progress.FewestOld, p.progress.MostNew = expired, available
	}
	p.message += fmt.Sprintf("; replacing %s for maxAge", counted(expired, "member"))
	p.track(expired, available, 0)
	p.diagnoseMembers(p.expired)
	p.replaceLostPod()
	if p.overdue() {
		p.note(v1alpha1.Unhealthy, "the renewal has made no progress for "+p.Entry.Strategy.Deadline().String())
	} else {
		p.note(v1alpha1.Progressing, "members are being renewed")
	}
	// A mutable tag can break a revision that once worked, so this one has to boot again.
	p.replace(p.expired, p.window(available > 0))
	return Renewing
}

func (p *pool) expired(member Member) bool {
	maxAge := p.Entry.Strategy.MaxAge
	// An unready member is agent-sandbox's to replace. Taking it too would loop where a boot outlasts maxAge.
	if maxAge == 0 || (!member.Ready && !member.SetAside()) {
		return false
	}
	early := ageSpread * float64(checksum.Spread(member.UID)) / math.MaxUint32
	return p.olderThan(member.Sandbox, time.Duration(float64(maxAge)*(1-early)))
}

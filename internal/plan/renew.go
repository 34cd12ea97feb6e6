package plan

import (
	"fmt"
	"math"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
)

// ageSpread is the last part of maxAge, over which members that were born together expire.
const ageSpread = 0.25

// renew replaces, with the lock open, the members that a restart or maxAge has made due.
func (p *planner) renew() {
	due := p.count(p.due)
	restart := p.memory.Requests.RestartedAt
	if (due == 0 && (restart == nil || !p.Now.Before(restart.Time))) || !p.replaces() {
		p.memory.Progress = nil
		p.restoreSetAside()
		return
	}
	if p.memory.Progress == nil || due > p.memory.Progress.FewestOld {
		p.recount()
	}
	p.status.Message += fmt.Sprintf("; renewing %d", due)
	available := p.count(p.availableNew(p.due))
	p.track(due, available, 0)
	p.diagnose(p.oldestUnready(p.due))
	// A mutable tag can break a revision that once worked, so this one has to boot again.
	p.replace(p.due, p.window(available > 0))
	if p.overdue() {
		p.note(v1alpha1.Unhealthy, "the renewal has made no progress for "+p.Entry.Strategy.Deadline().String())
	} else {
		p.note(v1alpha1.Progressing, "members are being renewed")
	}
}

// recount starts the counts again when more members come due, which is not progress.
func (p *planner) recount() {
	if progress := p.memory.Progress; progress != nil {
		progress.FewestOld, progress.MostNew = p.count(p.due), p.count(p.availableNew(p.due))
		return
	}
	p.restartClock()
}

func (p *planner) due(member Member) bool {
	if restart := p.memory.Requests.RestartedAt; restart != nil && member.Created < restart.Unix() && !p.Now.Before(restart.Time) {
		return true
	}
	maxAge := p.Entry.Strategy.MaxAge
	// An unready member is upstream's to replace. Taking it too would loop where a boot outlasts maxAge.
	if maxAge == 0 || (!member.Ready && !member.SetAside()) {
		return false
	}
	early := ageSpread * float64(checksum.Spread(member.UID)) / math.MaxUint32
	return p.age(member.Sandbox) >= time.Duration(float64(maxAge)*(1-early))
}

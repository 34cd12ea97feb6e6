package rollout

import (
	"cmp"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// These say when a sandbox shows that its revision works.

// probation is 0 once the revision has booted, so the wait is paid once in a rollout.
func (p *pool) probation(template *snapshot.Template) time.Duration {
	rollout := p.record.Rollout
	unproven := rollout != nil && (!rollout.Booted || p.state == record.CheckingRollback)
	if unproven && (template == nil || template.Revision.Unprobed) {
		return diagnosis.ProbationTime
	}
	return 0
}

// availableNew tells the new members that have been Ready for minReadySeconds.
func (p *pool) availableNew(old func(Member) bool) func(Member) bool {
	return func(member Member) bool { return !old(member) && p.available(member.Sandbox, p.live) }
}

// available rounds against the sandbox, because its time of readiness is cut to the second. The sandbox may be nil.
func (p *pool) available(sandbox *snapshot.Sandbox, template *snapshot.Template) bool {
	if sandbox == nil || !sandbox.Ready {
		return false
	}
	wait := max(p.Entry.Strategy.MinReady(), p.probation(template))
	return wait == 0 || p.reached(time.Unix(sandbox.ReadySince+1, 0).Add(wait))
}

// lastGoodClaim returns when the newest good claimed sandbox was made, or 0.
func (p *pool) lastGoodClaim() int64 { return cmp.Or(p.newestGoodClaim(), &snapshot.Sandbox{}).Created }

// newestGoodClaim returns the newest Ready claimed sandbox of the live target, or nil.
// agent-sandbox may take a moment to see a template change, so the marker must agree too.
func (p *pool) newestGoodClaim() (newest *snapshot.Sandbox) {
	after := p.record.Rollout.LiveAt.Unix()
	for _, sandbox := range p.Claimed {
		markedOlder := sandbox.Marker != "" && sandbox.Marker != p.target.Name && sandbox.Marker == p.record.Revision
		if sandbox.Ready && !sandbox.Deleting && sandbox.Created > after && !markedOlder {
			newest, after = sandbox, sandbox.Created
		}
	}
	return newest
}

// noteEdition allows for a template that was another for a moment: what was built meanwhile proves nothing.
func noteEdition(p *pool) {
	if rollout := p.record.Rollout; rollout.Edition != p.live.Edition() {
		rollout.LiveAt, rollout.Edition = p.stamp(), p.live.Edition()
	}
}

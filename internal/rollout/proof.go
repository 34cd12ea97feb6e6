package rollout

import (
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// ProbationTime is how long the first sandbox of a revision without probes must stay Ready.
// A kubelet can report a container that exits at once as Ready for about a second.
const ProbationTime = 3 * time.Second

// onTrial returns the template whose sandboxes are being waited for, or nil.
func (p *pool) onTrial() *snapshot.Template {
	if p.state == Preflight || p.state == CheckingRollback {
		return p.Preflights[p.preflightName()].Template
	}
	return p.live
}

// probation is 0 once the revision has booted, so the wait is paid once in a rollout.
func (p *pool) probation(template *snapshot.Template) time.Duration {
	if rollout := p.record.Rollout; rollout != nil && (!rollout.Booted || p.state == CheckingRollback) && (template == nil || template.Revision.Unprobed) {
		return ProbationTime
	}
	return 0
}

// availableNew tells the new members that have been Ready for minReadySeconds.
func (p *pool) availableNew(old func(Member) bool) func(Member) bool {
	return func(member Member) bool { return !old(member) && member.Ready && p.settled(member.Sandbox, p.live) }
}

// settled rounds against the sandbox, because its time of readiness is cut to the second.
func (p *pool) settled(sandbox *snapshot.Sandbox, template *snapshot.Template) bool {
	wait := max(p.Entry.Strategy.MinReady(), p.probation(template))
	return wait == 0 || p.reached(time.Unix(sandbox.ReadySince+1, 0).Add(wait))
}

// lastGoodClaim returns when the newest good claimed sandbox was made, or 0.
func (p *pool) lastGoodClaim() int64 {
	if sandbox := p.newestGoodClaim(); sandbox != nil {
		return sandbox.Created
	}
	return 0
}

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

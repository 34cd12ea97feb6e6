package plan

import (
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// probation is how long the first sandbox of a revision without probes must stay Ready.
// A kubelet can report a container that exits at once as Ready for about a second.
const probation = 3 * time.Second

// probationOwed is 0 once the revision has booted, so the wait is paid once in a rollout.
func (p *planner) probationOwed() time.Duration {
	if rollout := p.memory.Rollout; p.Unprobed && rollout != nil && !rollout.Booted {
		return probation
	}
	return 0
}

// availableNew tells the new members that have been Ready for minReadySeconds.
func (p *planner) availableNew(old func(Member) bool) func(Member) bool {
	return func(member Member) bool { return !old(member) && member.Ready && p.settled(member.ReadySince) }
}

// settled rounds against the sandbox, because its time of readiness is cut to the second.
func (p *planner) settled(readySince int64) bool {
	wait := max(p.Entry.Strategy.MinReady(), p.probationOwed())
	return wait == 0 || !p.Now.Before(time.Unix(readySince+1, 0).Add(wait))
}

// lastGoodClaim returns when the newest good claimed sandbox was made, or 0.
func (p *planner) lastGoodClaim() int64 {
	if sandbox := p.newestGoodClaim(); sandbox != nil {
		return sandbox.Created
	}
	return 0
}

// newestGoodClaim returns the newest Ready claimed sandbox of the live target, or nil.
// Upstream may take a moment to see a template change, so the marker must agree too.
func (p *planner) newestGoodClaim() (newest *snapshot.Sandbox) {
	after := p.memory.Rollout.LiveAt.Unix()
	for _, sandbox := range p.Claimed {
		if sandbox.Ready && !sandbox.Deleting && sandbox.Created > after && !p.markedOlder(sandbox.Marker) {
			newest, after = sandbox, sandbox.Created
		}
	}
	return newest
}

func (p *planner) markedOlder(marker string) bool {
	return marker != "" && marker != p.target.Name && marker == p.status.Revision
}

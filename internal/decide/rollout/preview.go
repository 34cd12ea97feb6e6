package rollout

import (
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// preview boots a full set of the target beside a blue-green pool, and waits for approval. The pool stays as it is.
// Once the template is the target, switch.go has the sets change places.
type preview struct {
	*pool
	out      *output
	deadline deadline
	members  replacer
	causes   diagnoser
	sides    sidePools
	template templateKeeper
}

func (s preview) run() (record.State, *record.Failure) {
	rollout := s.record.Rollout
	if !s.blueGreen() || s.urgent() {
		return record.Applying, nil
	}
	s.out.say(v1alpha1.PhaseRolling, "%s is next", s.target.Name)
	needsSet, waits := s.needsSet(s.target), s.needsApproval()
	if needsSet && (!rollout.Previewed || !waits) {
		full, failed := s.sides.fill(s.target)
		if failed != nil {
			return record.Failed, failed
		}
		if !full {
			s.template.wantApplied()
			s.members.restoreAll()
			return record.Preview, nil
		}
		rollout.Previewed, rollout.Booted = true, rollout.Booted || s.replicas > 0
	}
	if waits || s.paused() {
		s.awaitApproval(waits)
		return record.Preview, nil
	}
	// `undo` says that the revision which the pool leaves is bad.
	if good := s.record.Good(); needsSet && s.isLive(good) && !s.record.Requests.Undo.IsFor(s.target.Source) {
		s.record.Kept = &record.Kept{Revision: *good}
	}
	return record.Applying, nil
}

func (s preview) awaitApproval(waits bool) {
	if rollout := s.record.Rollout; waits {
		s.out.say(v1alpha1.PhaseWaiting, "%s waits for approval: %s", s.target.Name, command("approve", s.Key))
		s.out.reason = v1alpha1.ReasonAwaitingApproval
		if !rollout.Announced {
			rollout.Announced = true
			notify(s.pool, settings.AwaitingApproval, s.target.Name, "")
		}
	}
	s.template.wantApplied()
	if !s.members.restartLive(s.causes) {
		s.deadline.stop()
		s.members.restoreAll()
	}
}

func (f *facts) blueGreen() bool { return f.ownsTemplate() && f.Entry.Strategy.IsBlueGreen() }

// needsSet reports whether a blue-green pool gets other members with a revision. It does not at its first install.
func (p *pool) needsSet(next *v1alpha1.Revision) bool {
	now := p.record.Applied
	if now == nil {
		now = p.record.Good()
	}
	return p.blueGreen() && p.poolActive() && !p.builds(next) && now != nil && now.Fingerprint != next.Fingerprint
}

// needsApproval is false for a first install, a way back and what has been promoted.
func (p *pool) needsApproval() bool {
	isChange := p.record.Rollout.Kind == record.Update && p.record.LastGood != nil && !p.isLive(p.target)
	return p.blueGreen() && p.Entry.Strategy.BlueGreen.Approval && isChange &&
		!p.record.Requests.Approve.IsFor(p.target.Source) && !gates{p}.skippedBy(p.target)
}

// bindApproval takes the plugin's request, which names the target's digest: a ConfigMap's edit keeps the source and the name.
func bindApproval(p *pool) {
	approve := &p.record.Requests.Approve
	if digest, _, _ := strings.Cut(approve.Value, "@"); p.blueGreen() && digest == p.target.Digest {
		approve.ID = p.target.Source
	}
}

// isStanding reports whether the members of a revision that the pool has left are still Ready in their side pool.
func (p *pool) isStanding(revision *v1alpha1.Revision) bool {
	kept := p.record.Kept
	if kept == nil || !p.blueGreen() || kept.Revision.Digest != revision.Digest {
		return false
	}
	return len(p.sideOf(revision).ready()) > 0
}

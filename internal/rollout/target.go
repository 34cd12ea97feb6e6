package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

// recheckInterval is how often an entry that the API server refuses is put to it again.
const recheckInterval = 15 * time.Second

// findTarget works out which revision the pool is due to be on, or what is in the way of that.
// It is not found until the dry run of a managed entry has been made.
func (p *pool) findTarget() (blocked *blocker, found bool) {
	if blocked := p.blockerOfAnyPool(); blocked != nil {
		return blocked, true
	}
	p.notePromotion()
	if !p.ownsTemplate() {
		if blocked = p.blockerOfWatchedPool(); blocked == nil {
			p.waiting = p.awaitedImage()
		}
		return blocked, true
	}
	if p.guarded() {
		if blocked := p.blockerOfGuardedPool(); blocked != nil {
			return blocked, true
		}
	} else if why := Foreign(p.Entry, p.Pool, p.templates[p.Entry.TemplateName], p.record.Applied); why != "" {
		return &blocker{message: why, invalid: true}, true
	}
	seed := p.seed()
	if p.guarded() {
		p.forgetOtherTemplates()
	}
	next := turn{grant: seed, requests: p.record.Requests}
	if seed == nil {
		next = p.nextTurn()
	}
	if next.grant != nil && p.needsCheck(next.grant) {
		p.reads, p.toCheck = p.reads|ReadObjects|ReadCheck, next.grant
		return nil, false
	}
	p.record.Requests = next.requests
	if why := p.refusal(next.grant); why != "" {
		return &blocker{message: why, invalid: true}, true
	}
	if p.waiting = next.gate; next.gate == nil || next.gate.reason == gatePreviousStage {
		// An image that is on its way says more than that the previous stage has not passed the source's.
		p.waiting = cmp.Or(p.awaitedImage(), next.gate)
	}
	if next.grant == nil {
		return &blocker{message: p.waiting.message}, true
	}
	if held, gate := p.holdTarget(p.Checked.Target); held != nil && seed == nil {
		gate.revision = &v1alpha1.Grant{Source: next.grant.Source, Name: next.grant.Name, Content: p.Checked.Target.Content}
		p.target, p.waiting = held, gate
		return nil, true
	}
	p.target, p.record.Granted = p.Checked.Target, new(*next.grant)
	if p.record.Granted.Content = p.target.Content; seed != nil {
		p.takeSeed()
	}
	return nil, true
}

// refusal says why the revision that has been checked may not go live, if it may not.
func (p *pool) refusal(grant *v1alpha1.Grant) string {
	if grant == nil {
		return ""
	}
	allow := &p.record.Requests.AllowRefusedClaims
	*allow = p.bind(*allow, "allowRefusedClaims", p.spec.AllowRefusedClaims, grant)
	if p.Checked.Refusal != "" || !p.wouldRefuseClaims() || holds(*allow, grant.Source) {
		return p.Checked.Refusal
	}
	return fmt.Sprintf("%s is stopped, because it would refuse %s. Correct the template or, if no such claims will come, run `kubectl sandbox-rollout approve %s -n %s --allow-refused-claims`",
		grant.Name, p.Checked.RefusesClaims, p.Key.Name, p.Key.Namespace)
}

func (p *pool) wouldRefuseClaims() bool {
	return p.Checked.RefusesClaims != "" && p.live != nil && p.live.Revision.Digest != p.Checked.Target.Digest
}

func (p *pool) needsCheck(grant *v1alpha1.Grant) bool {
	return p.Checked.Checksum != CheckedChecksum(p.Entry, grant) || ((p.Checked.Refusal != "" || p.wouldRefuseClaims()) && p.due(p.Checked.At, recheckInterval))
}

// noteEntry records what the entry and the spec say, whatever state the pool is in.
func (p *pool) noteEntry() {
	if p.guarded() && p.blocked == nil {
		p.handBack()
	} else if !p.Entry.OwnsTemplate() && p.Entry.Invalid == "" {
		p.handBack(p.TemplateNames()...)
		p.record.Granted, p.record.Applied = nil, nil
	}
	if p.Pool != nil && p.record.DoneFor != p.Pool.UID && len(p.record.DoneOnce) > 0 {
		if p.record.DoneFor != "" {
			p.record.DoneOnce = nil
		}
		p.record.DoneFor = p.Pool.UID
	}
	p.noteConfig()
	p.noteRequests()
	p.noteWaiting()
	p.noteDeletionPolicy()
}

// resume starts, supersedes, retries or aborts a rollout, and returns the state to go on from.
func (p *pool) resume() State {
	p.noteOwnWrite()
	p.endRestartIfOvertaken()
	rollout, seen := p.record.Rollout, p.Record.Requests
	switch {
	case rollout == nil && p.needsNoRollout():
		if !p.restartIsDue() {
			return Steady
		}
		if p.record.LastGood == nil {
			// The lock stays open throughout, so it has to be known what it is open at.
			p.pass()
		}
		p.startRestart(p.record.Requests.RestartedAt)
	case p.restarting() && rollout.Failure != nil:
		if p.retries(rollout) {
			p.startRestart(new(metav1.NewTime(p.stamp().Add(time.Second))))
		}
	case rollout == nil:
		if p.record.LastGood == nil && p.ownsTemplate() && p.live != nil && p.Pool != nil && !p.builds(p.target) {
			// An adopted pool can go back to what it ran.
			p.record.LastGood = &v1alpha1.Passed{Revision: *p.liveRevision(), At: *p.stamp()}
		}
		p.start()
	case rollout.Target.Fingerprint != p.target.Fingerprint:
		if rollout.Failure == nil {
			p.conclude(v1alpha1.OutcomeSuperseded, "superseded by "+p.target.Name)
		}
		p.start()
	case rollout.Failure != nil && p.waiting != nil && p.waiting != p.promotionGate && (p.waiting.reason == gateWindow || p.waiting.reason == gateFreeze):
	// The revision that waits takes its place, so it is not tried again.
	case rollout.Failure != nil && (p.retries(rollout) || rollout.Target.Digest != p.target.Digest):
		p.start()
	case slices.Contains([]State{Preflight, Waiting, BeforeRoll, Canary}, rollout.State):
		if rollout.Rules != p.Entry.Rules {
			rollout.State, rollout.Canary = p.firstState(rollout.Repair), nil
		}
	}
	p.followPeers()

	rollout = p.record.Rollout
	rollout.Target, rollout.Entry, rollout.Rules = *p.target, p.Entry.OwnChecksum, p.Entry.Rules
	if p.progress == nil {
		p.restartClock()
	}
	if rollout.Failure == nil && fresh(p.spec.Abort, seen.Abort) {
		return p.fail(v1alpha1.Failure{Reason: v1alpha1.ReasonAborted, Message: "the rollout was aborted"})
	}
	if rollout.Failure == nil {
		p.listSteps()
	}
	return rollout.State
}

// needsNoRollout reports whether the pool is on its target, and was never locked for anything else.
// One that is found on its target has nothing to prove.
func (p *pool) needsNoRollout() bool {
	lastGood := p.record.LastGood
	if lastGood == nil && p.wasLocked() {
		return false
	}
	return !p.Record.Locked && (lastGood == nil || lastGood.Revision.Fingerprint == p.target.Fingerprint) && p.on(p.target) && p.peerFailure() == nil
}

func (p *pool) start() { p.begin(nil) }

// begin starts a rollout or, given a time, a restart of the members from before it.
func (p *pool) begin(restart *metav1.Time) {
	record := p.record
	p.stopStep("a new rollout began")
	if good := record.LastGood; good != nil && len(record.History) == 0 {
		// The history keeps its content, for a later undo or diff.
		record.History = []v1alpha1.Outcome{{
			Revision: good.Revision, Outcome: v1alpha1.OutcomeSucceeded, Message: "the pool was found on it", StartedAt: good.At, FinishedAt: good.At,
		}}
	}
	record.Rollouts++
	repair := restart == nil && record.LastGood != nil && record.LastGood.Revision.Fingerprint == p.target.Fingerprint
	record.Rollout = &Rollout{Number: record.Rollouts, Target: *p.target, StartedAt: *p.stamp(), Repair: repair, Restart: restart}
	record.Rollout.State, record.Rollout.Held = p.firstState(repair), p.startsHeld()
	record.Rollout.Recreates = repair && p.managed() && p.Pool == nil
	record.Steps = nil
	if p.restartClock(); !record.Rollout.Held {
		p.notifyOfStart()
	}
}

// firstState skips the preflight for a return to the last good revision.
func (p *pool) firstState(repair bool) State {
	// trackConfig turns the preflight on for a watched pool's restarts.
	tracked := p.restarting() && p.Entry.TrackConfig && !p.Entry.Preflight.Always
	if !repair && (tracked || p.Entry.RunsPreflight(p.Pool != nil)) {
		return Preflight
	}
	return Waiting
}

const historyLength = 10

// conclude puts the rollout in the history. One that finishes after it failed keeps a single entry.
func (p *pool) conclude(outcome, message string) {
	record, rollout := p.record, p.record.Rollout
	history := []v1alpha1.Outcome{{
		Number: rollout.Number, Revision: rollout.Target, Outcome: outcome, Message: message, StartedAt: rollout.StartedAt, FinishedAt: *p.stamp(),
		Restart: rollout.Restart != nil,
	}}
	p.credit(&history[0])
	for _, past := range record.History {
		if past.Number != rollout.Number && len(history) < historyLength {
			history = append(history, past)
		}
	}
	totals := map[string]int{}
	maps.Copy(totals, record.Totals)
	totals[outcome]++
	record.History, record.Totals = history, totals
	switch outcome {
	case v1alpha1.OutcomeSucceeded, v1alpha1.OutcomeRecreated:
		p.notify(settings.Succeeded, rollout.Target.Name, message)
	case v1alpha1.OutcomeFailed, v1alpha1.OutcomeAborted:
		p.notify(settings.Failed, rollout.Target.Name, message)
	}
}

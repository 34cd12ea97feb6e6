package rollout

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

const historyLength = 10

// lifecycle begins, fails and ends rollouts. resume.go says when.
type lifecycle struct {
	*pool
	deadline deadline
	steps    stepRunner
	pins     pinner
}

// start begins a rollout to the target.
func (l lifecycle) start() {
	kind := record.Update
	if l.sameRevision(l.record.Good(), l.target) {
		kind = record.Repair
	}
	if kind == record.Repair && l.managed() && l.Pool == nil {
		kind = record.Recreate
	}
	l.begin(&record.Rollout{Kind: kind})
}

// startRestart begins one that replaces the members from before a time.
func (l lifecycle) startRestart(before *metav1.Time) {
	if l.record.RestartCause == "" {
		tags(l.pins).checkAgain()
	}
	l.begin(&record.Rollout{Kind: record.Restart, RestartBefore: before})
	l.record.Restarted = l.record.Requests.RestartedAt
}

// open puts a rollout to the target in the record.
func (l lifecycle) open(rollout *record.Rollout) {
	l.steps.stop("a new rollout began")
	if good := l.record.LastGood; good != nil && len(l.record.History) == 0 {
		// The history keeps its content, for a later undo or diff.
		l.record.History = []v1alpha1.Outcome{{
			Revision: good.Revision, Outcome: v1alpha1.OutcomeSucceeded, Message: "the pool was found on it",
			StartedAt: good.At, FinishedAt: good.At,
		}}
	}
	l.record.Rollouts++
	rollout.Number, rollout.Target, rollout.StartedAt = l.record.Rollouts, *l.target, *l.stamp()
	l.record.Rollout, l.record.Steps = rollout, nil
}

func (l lifecycle) begin(rollout *record.Rollout) {
	l.open(rollout)
	if l.canWait() && (gates{l.pool}).onStart(l.target) != nil {
		rollout.Start = record.Held
	}
	if l.pins.needsPinning() {
		moveTo(rollout, record.Pinning)
	} else {
		moveTo(rollout, l.leavePinning())
	}
	l.deadline.restart()
}

// leavePinning is for a target that no edit changes any more. It returns the state to go on with.
func (l lifecycle) leavePinning() record.State {
	rollout := l.record.Rollout
	rollout.SwitchesBack = rollout.Kind == record.Update && l.isStanding(l.target)
	// trackConfig renews the members on the revision that is live.
	if rollout.Kind == record.Update || (l.restarting() && l.record.RestartCause == "") {
		rollout.Tags = tags(l.pins).toBoot()
	}
	if rollout.Start != record.Held {
		notifyOfStart(l.pool)
	}
	return l.firstState()
}

// firstState skips the preflight for a return to the last good revision.
func (l lifecycle) firstState() record.State {
	// trackConfig turns the preflight on for a watched pool's restarts.
	tracked := l.restarting() && l.Entry.TrackConfig && !l.Entry.Preflight.Always
	if !l.record.Rollout.Repairs() && !l.record.Rollout.SwitchesBack && (tracked || l.runsPreflight(l.target)) {
		return record.Preflight
	}
	return record.Waiting
}

// fail stops the rollout, and says where the pool goes. The breaker never rolls back: the old revision would look stale too.
func (l lifecycle) fail(why record.Failure) {
	// An invalid entry does not say what it wants, and going back is the default wherever we write the template.
	rollsBack := l.Entry.Strategy.OnFailure == settings.Rollback || (!l.validEntry() && l.record.Applied != nil)
	if rollsBack && why.Reason != v1alpha1.ReasonBreaker && l.record.Rollout.Kind == record.Update {
		why.RollbackTo = l.record.Good()
	}
	l.takeFailure(&why)
}

func (l lifecycle) takeFailure(why *record.Failure) {
	rollout := l.record.Rollout
	rollout.Failure = why
	moveTo(rollout, record.Failed)
	if l.sameRevision(l.record.Previous, &rollout.Target) {
		l.record.Previous = nil
	}
	l.steps.stop("the rollout ended")
	if why.Reason == v1alpha1.ReasonAborted || why.Reason == v1alpha1.ReasonUndone {
		l.conclude(v1alpha1.OutcomeAborted, why.Message)
	} else {
		l.conclude(v1alpha1.OutcomeFailed, why.Message)
	}
	if why.RollbackTo != nil || rollout.LiveAt == nil {
		l.deadline.restart()
	}
}

// succeed ends a rollout that has passed. It is the only way in which the lock of a rollout opens.
func (l lifecycle) succeed() {
	switch l.record.Rollout.Kind {
	case record.Recreate:
		l.conclude(v1alpha1.OutcomeRecreated, "someone had deleted the SandboxWarmPool")
	case record.Restart:
		l.conclude(v1alpha1.OutcomeSucceeded, l.record.RestartCause)
	default:
		l.conclude(v1alpha1.OutcomeSucceeded, "")
	}
	l.record.Rollout, l.record.Progress = nil, nil
	// A restart that was asked for during the rollout is dropped if that has since replaced every member.
	asked := l.record.Requests.RestartedAt
	if asked != nil && len(l.claimable) > 0 && l.count(func(m Member) bool { return m.Created < asked.Unix() }) == 0 {
		l.record.Restarted = asked
	}
	l.pass()
}

// pass makes the target the last good revision.
func (l lifecycle) pass() {
	passed, requests := record.Passed{Revision: *l.target, Source: l.record.Desired, At: *l.stamp()}, &l.record.Requests
	// A target that an earlier release has checked has no Sum.
	passed.Revision.Sum = cmp.Or(passed.Revision.Sum, l.live.Revision.Sum)
	if good := l.record.Good(); good != nil {
		if good.Source == l.target.Source && good.Fingerprint == l.target.Fingerprint {
			passed.At = l.record.LastGood.At
		}
		switch {
		case l.sameRevision(good, l.target):
		case l.sameRevision(l.record.Previous, l.target) || requests.Undo.IsFor(l.target.Source):
			// What the pool has gone back from is no way back.
			l.record.Previous = nil
		default:
			l.record.Previous = good
		}
	}
	l.record.LastGood, l.record.Revision = &passed, l.target.Name
	if l.urgent() {
		requests.Promote.Spent = true
	}
	if requests.SkipAfter.IsFor(requestID(l.target)) {
		requests.SkipAfter.Spent = true
	}
}

// conclude puts the rollout in the history. One that finishes after it failed keeps a single entry.
func (l lifecycle) conclude(outcome, message string) {
	rollout := l.record.Rollout
	ended := v1alpha1.Outcome{
		Number: rollout.Number, Revision: rollout.Target, Outcome: outcome, Message: message,
		StartedAt: rollout.StartedAt, FinishedAt: *l.stamp(), Restart: l.restarting(),
	}
	ended.Revision.Pins = revision.Pins(ended.Revision.Pins).Usual()
	earlier := slices.DeleteFunc(slices.Clone(l.record.History), func(past v1alpha1.Outcome) bool { return past.Number == rollout.Number })
	// The requests stay in the spec, so a later repair or restart of the same revision is not theirs.
	again := len(earlier) > 0 && earlier[0].Outcome == v1alpha1.OutcomeSucceeded && earlier[0].Revision.Digest == rollout.Target.Digest
	switch requests := &l.record.Requests; {
	case rollout.Failure != nil && rollout.Failure.Reason == v1alpha1.ReasonUndone:
		ended.UndoneBy = cmp.Or(requests.Undo.By, "unknown")
	case ended.Restart && requests.PromotesRestart():
		ended.PromotedBy = cmp.Or(requests.SkipAfter.By, "unknown")
	case !again && !ended.Restart:
		l.credit(&ended)
	}
	// One approval is for one switch.
	if approve := &l.record.Requests.Approve; l.blueGreen() && l.Entry.Strategy.BlueGreen.Approval && !ended.Restart {
		approve.Spent = approve.Spent || approve.IsFor(rollout.Target.Source)
	}
	totals := map[string]int{}
	maps.Copy(totals, l.record.Totals)
	totals[outcome]++
	l.record.History, l.record.Totals = trimmed(slices.Insert(earlier, 0, ended)), totals
	switch outcome {
	case v1alpha1.OutcomeSucceeded, v1alpha1.OutcomeRecreated:
		notify(l.pool, settings.Succeeded, rollout.Target.Name, joined(message, skippedBy(ended.PromotedBy)))
	case v1alpha1.OutcomeFailed, v1alpha1.OutcomeAborted:
		notify(l.pool, settings.Failed, rollout.Target.Name, message)
	}
}

// credit adds to a rollout's outcome who asked for it.
func (l lifecycle) credit(outcome *v1alpha1.Outcome) {
	by := func(candidates ...record.Request) string {
		for _, request := range candidates {
			if request.IsFor(requestID(&outcome.Revision)) {
				return cmp.Or(request.By, "unknown")
			}
		}
		return ""
	}
	requests := l.record.Requests
	outcome.PromotedBy, outcome.UndoneBy = by(requests.Promote, requests.SkipAfter), by(requests.Undo)
	if !l.record.Rollout.Repairs() && outcome.UndoneBy == "" {
		outcome.ApprovedBy = by(requests.Approve)
	}
}

// trimmed keeps the newest outcomes and, however old they are, those of the last two revisions that have passed. `undo` needs them.
func trimmed(history []v1alpha1.Outcome) (kept []v1alpha1.Outcome) {
	good := sets.New[string]()
	for i, past := range history {
		passed := past.Outcome == v1alpha1.OutcomeSucceeded && !past.Restart
		needed := passed && len(good) < 2 && !good.Has(past.Revision.Digest)
		if needed {
			good.Insert(past.Revision.Digest)
		}
		if needed || i < historyLength {
			kept = append(kept, past)
		}
	}
	return kept
}

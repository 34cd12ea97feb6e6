package rollout

import (
	"cmp"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// facts is what was observed of one pool, with the questions that this alone answers. No decision changes it.
type facts struct {
	*Observed
	*clock
	templates map[string]*snapshot.Template
	// peers holds the group's pools, this one too.
	peers []*facts

	// spec is the PoolRollout's, with a pause that has outlived an earlier one.
	spec v1alpha1.PoolRolloutSpec
	// live is the template that the pool points at, or would once it exists.
	live *snapshot.Template
	// claimable holds the members that a claim can get. The canaries are apart: they fill no slot, and never count toward the floor.
	claimable, canaries []Member
	replicas            int
}

func newFacts(group *Group, observed *Observed, peers []*facts) *facts {
	f := &facts{
		Observed: observed, clock: &clock{now: group.Now, awakeSince: group.AwakeSince},
		templates: group.Templates, peers: peers, live: group.Templates[observed.LiveName()],
		claimable: make([]Member, 0, len(observed.Members)),
	}
	if f.PoolRollout != nil {
		f.spec = f.PoolRollout.Spec
		// A stored request keeps its meaning.
		f.spec.ReplaceNow = cmp.Or(f.spec.ReplaceNow, f.spec.Promote)
	}
	if pause := f.lostPause(); pause != nil {
		f.spec.Pause, f.spec.PauseReason, f.spec.PauseUntil = true, pause.Reason, pause.Until
	}
	if f.Pool != nil {
		f.replicas = f.Pool.Replicas
	}
	for _, member := range f.Members {
		switch {
		case member.Deleting || member.Lent:
		case member.Canary():
			f.canaries = append(f.canaries, member)
		default:
			f.claimable = append(f.claimable, member)
		}
	}
	return f
}

func (f *facts) validEntry() bool { return f.Entry != nil && f.Entry.Invalid == "" }

// managed reports whether we apply the pool and its template from a valid entry.
func (f *facts) managed() bool { return f.validEntry() && f.Entry.Managed() }

// guarded reports whether the pool's live template is our copy of its team's.
func (f *facts) guarded() bool { return f.validEntry() && f.Entry.Guard != "" }

func (f *facts) ownsTemplate() bool { return f.managed() || f.guarded() }

// replaces is false in the mode Observe.
func (f *facts) replaces() bool { return f.Entry.Mode != settings.Observe }

func (f *facts) namespaceActive() bool { return f.Namespace != nil && !f.Namespace.Deleting }

func (f *facts) poolActive() bool { return f.Pool != nil && !f.Pool.Deleting }

// liveRevision is nil where the template does not exist.
func (f *facts) liveRevision() *v1alpha1.Revision {
	if f.live == nil {
		return nil
	}
	return &f.live.Revision.Revision
}

// builds reports whether the pool's new sandboxes are of the revision.
func (f *facts) builds(revision *v1alpha1.Revision) bool {
	building := f.poolActive() && f.live != nil && !f.live.Deleting
	return building && revision != nil && f.live.Revision.Fingerprint == revision.Fingerprint
}

// sameRevision reports whether going from one to the other needs no rollout. Either may be nil.
// Where we write the template, a change that makes no member stale is checked too: a policy reaches claimed sandboxes at once.
func (f *facts) sameRevision(a, b *v1alpha1.Revision) bool {
	return a != nil && b != nil && a.Fingerprint == b.Fingerprint && (a.Digest == b.Digest || !f.ownsTemplate())
}

// isLive reports whether the pool's template is the revision.
func (f *facts) isLive(revision *v1alpha1.Revision) bool {
	return f.builds(revision) && f.sameRevision(f.liveRevision(), revision)
}

// on reports whether every claim on the pool gets the revision.
func (f *facts) on(revision *v1alpha1.Revision) bool {
	return f.builds(revision) && f.count(staleFor(revision))+len(f.canaries) == 0
}

func staleFor(revision *v1alpha1.Revision) func(Member) bool {
	return func(member Member) bool { return revision == nil || member.Fingerprint != revision.Fingerprint }
}

func (f *facts) count(test func(Member) bool) (n int) {
	for _, member := range f.claimable {
		if test(member) {
			n++
		}
	}
	return n
}

// unfilled counts the slots that agent-sandbox should have refilled.
func (f *facts) unfilled() int {
	empty := f.replicas
	for _, member := range f.Members {
		if !member.SetAside() && !member.Canary() {
			empty--
		}
	}
	return empty
}

// paused holds back template changes, replacements, new steps and the deadline.
func (f *facts) paused() bool {
	until := f.spec.PauseUntil
	return f.spec.Pause && (until == nil || !f.reached(until.Time))
}

// lostPause returns the pause of a PoolRollout that is gone, until the new one has it. Otherwise it returns nil.
func (f *facts) lostPause() *record.Pause {
	pause, object := f.Stored.Pause, f.PoolRollout
	if pause == nil || (object != nil && (object.UID == pause.On || object.Spec.Pause)) {
		return nil
	}
	return pause
}

// abortAsked and retryAsked report whether the spec has a token that has not been acted on. Each acts now or never.
func (f *facts) abortAsked() bool { return isNew(f.spec.Abort, f.Stored.Requests.Abort) }
func (f *facts) retryAsked() bool { return isNew(f.spec.Retry, f.Stored.Requests.Retry) }

func isNew(token, last string) bool { return token != "" && token != last }

// retries reports whether a failed rollout must run again: someone has asked for that, or has edited more of the entry than its size.
func (f *facts) retries(rollout *record.Rollout) bool {
	if rollout.Failure != nil && rollout.Failure.Reason == v1alpha1.ReasonUndone {
		return f.retryAsked()
	}
	// Format 1 stored no checksum of the entry, and format 2 one that covers the size too.
	sameEntry := slices.Contains([]string{f.Entry.RetryChecksum, f.Entry.OwnChecksum, ""}, rollout.Entry)
	return f.retryAsked() || rollout.Rules != f.Entry.Rules || !sameEntry
}

package rollout

import (
	"cmp"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// lock works out what the Secret, the gauge and the status must say.
type lock struct {
	*pool
	hold
	// incoming is what the pool is about to build from, where we are changing that.
	incoming *v1alpha1.Revision
	// withdrawing is true while the side pools lose their members.
	withdrawing bool
}

func (m *machine) lock() lock {
	return lock{m.pool, m.hold, m.out.incoming, m.out.switching || m.out.lettingGo}
}

// closed is the one place that says whether a pool is locked.
func (l lock) closed() bool {
	switch {
	case l.Unreadable != "" || (l.blocker != nil && l.blocker.locks):
		return true
	case l.record.Rollout != nil && !l.restarting():
		// A rollout is in flight, or has failed. Only its success, in verifying.go, removes it.
		return true
	case l.isChanging():
		// The lock closes before we change what the pool builds.
		return true
	case !l.onHold():
		// It is steady, renewing or restarting: resume.go has found the template and every member on the target.
		return false
	case l.state == record.Unknown && (l.openedAt() == "" || l.behindSettings()):
		// It has never been open, or a rollout is due that cannot start yet.
		return true
	}
	// A closed lock stays closed, and an open one stays open while claims still get the same revision.
	return l.wasLocked() || !l.unchanged()
}

// onHold reports whether the pool is in a state that stands in for its rollout's.
func (l lock) onHold() bool {
	return l.state == record.Unknown || l.state == record.Blocked || l.state == record.Finalizing
}

func (l lock) isChanging() bool { return l.incoming != nil && !l.builds(l.incoming) }

// wasLocked reports whether the record or a Secret says so.
func (f *facts) wasLocked() bool {
	return f.Stored.Locked || slices.ContainsFunc(f.Locks, func(secret *snapshot.Lock) bool {
		state, _ := secret.State(f.Key.Name)
		return state.Locked
	})
}

// unchanged reports whether every claim still gets what it got when the lock opened, as far as is known.
func (l lock) unchanged() bool {
	if !l.uniform() {
		return false
	}
	if good := l.record.Good(); good != nil {
		return l.builds(good)
	}
	return l.openedAt() == "" || l.openedAt() == l.live.Revision.Name
}

// uniform reports whether the template and all members are of one revision.
func (l lock) uniform() bool {
	return l.builds(l.liveRevision()) && len(l.canaries) == 0 && l.count(l.isNotLive) == 0
}

// isNotLive reports whether a member was built from another revision than the live one. Until admission has been asked
// about it, the last verdict on its kind stands. A new kind may be a webhook's work, and counts only if asking fails.
func (l lock) isNotLive(m Member) bool {
	live := l.liveRevision().Fingerprint
	if m.Fingerprint != "" {
		return m.Fingerprint != live
	}
	judgedOther := func(kind v1alpha1.MemberKind) bool { return kind.Kind == m.Kind && kind.Fingerprint != live }
	return l.LastError != "" || slices.ContainsFunc(l.Stored.Kinds, judgedOther)
}

// servingRevision names the one revision that every claim gets now, if there is one.
func (l lock) servingRevision() string {
	if !l.uniform() || l.Unreadable != "" || l.Unavailable != "" || l.isChanging() {
		return ""
	}
	live, good, rollout := l.liveRevision(), l.record.Good(), l.record.Rollout
	switch {
	case rollout != nil && rollout.State == record.Canary && l.state != record.Blocked && l.state != record.Finalizing:
		return ""
	case l.sideOf(live).held():
		// The end of a switch names the previous set in the same write.
		return ""
	case l.state == record.Unknown && l.secretState().ServingRevision != live.Name:
		return ""
	case good != nil && good.Name == live.Name && good.Fingerprint != live.Fingerprint:
		// New content under the old name must not pass for the revision that was good.
		return ""
	}
	return live.Name
}

// behindSettings reports whether the settings are known to ask for another revision than the live one.
func (l lock) behindSettings() bool {
	if l.Loading || !l.validEntry() {
		return false
	}
	if !l.ownsTemplate() {
		return l.Entry.Revision != "" && l.live != nil && l.Entry.Revision != l.live.Revision.Name
	}
	source := sources{l.pool}.choose().source
	if source == nil || l.Checked.Checksum != CheckedChecksum(l.Entry, source) || l.Checked.Target == nil {
		return false
	}
	held, _ := gates{l.pool}.heldTarget(l.Checked.Target)
	return !l.builds(cmp.Or(held, l.Checked.Target))
}

// openedAt names the last revision that the lock opened at. A Secret remembers it if the record is lost.
func (l lock) openedAt() string { return cmp.Or(l.record.Revision, l.secretState().Revision) }

func (l lock) secretState() snapshot.LockState {
	for _, secret := range l.Locks {
		if state, whole := secret.State(l.Key.Name); whole {
			return state
		}
	}
	return snapshot.LockState{}
}

func (l lock) targetRevision() string {
	last := cmp.Or(l.Stored.TargetRevision, l.secretState().TargetRevision)
	isUnknown := l.state == record.Unknown
	switch {
	case l.Entry != nil && !l.Entry.Managed() && l.Entry.Revision != "":
		return l.Entry.Revision
	case isUnknown && l.behindSettings():
		return l.Checked.Target.Name
	case l.target == nil:
		return last
	case !l.validEntry() || l.isInvalid() || (isUnknown && l.ownsTemplate()):
		// The target has not been worked out.
		return cmp.Or(last, l.target.Name)
	}
	return l.target.Name
}

// note puts the lock in the record.
func (l lock) note() {
	closed := l.closed()
	l.record.Locked, l.record.Revision, l.record.TargetRevision = closed, l.openedAt(), l.targetRevision()
	if l.record.Revision == "" && !closed {
		l.record.Revision = l.live.Revision.Name
	}
}

// wanted is what the Secret must say.
func (l lock) wanted() snapshot.LockState {
	state := snapshot.LockState{
		Locked: l.closed(), Revision: l.openedAt(), TargetRevision: l.targetRevision(), ServingRevision: l.servingRevision(),
	}
	l.offer(&state)
	return state
}

package rollout

import (
	"cmp"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// lockClosed is the one place that says whether a pool is locked.
func (p *pool) lockClosed() bool {
	switch {
	case p.Unreadable != "" || (p.blocked != nil && p.blocked.locks):
		return true
	case p.record.Rollout != nil && !p.restarting():
		// A rollout is in flight, or has failed. Only its success, in verifying.go, removes it.
		return true
	case p.incoming != nil && !p.builds(p.incoming):
		// The lock closes before we change what the pool builds.
		return true
	case p.state != Unknown && p.state != Blocked && p.state != Finalizing:
		// It is steady, renewing or restarting: resume has found the template and every member on the target.
		return false
	case p.state == Unknown && (p.lockedRevision() == "" || p.behindSettings()):
		// It has never been open, or a rollout is due that cannot start yet.
		return true
	}
	// In the other states an open lock stays open for as long as it is true, and a closed one stays closed.
	return p.wasLocked() || !p.unchanged()
}

// wasLocked reports whether the record or a Secret says so or, for want of a Secret, the status.
func (p *pool) wasLocked() bool {
	return p.Record.Locked || (len(p.Locks) == 0 && p.before.Locked) || slices.ContainsFunc(p.Locks, func(lock *snapshot.Lock) bool {
		state, _ := lock.State(p.Key.Name)
		return state.Locked
	})
}

// unchanged reports whether every claim still gets what it got when the lock opened, as far as is known.
func (p *pool) unchanged() bool {
	live := p.liveRevision()
	if !p.uniform() {
		return false
	}
	switch name := p.lockedRevision(); {
	case p.record.LastGood != nil:
		return p.record.LastGood.Revision.Fingerprint == live.Fingerprint
	case p.before.Memory.Live != nil:
		return p.before.Memory.Live.Revision.Fingerprint == live.Fingerprint
	default:
		return name == "" || name == live.Name
	}
}

// uniform reports whether the template and all members are of one revision. A member
// that admission has yet to be asked about has the benefit of the doubt, unless asking fails.
func (p *pool) uniform() bool {
	live := p.liveRevision()
	return p.builds(live) && len(p.canaries) == 0 && p.count(func(m Member) bool {
		return m.Fingerprint != live.Fingerprint && (m.Fingerprint != "" || p.Failed != nil)
	}) == 0
}

// servingRevision names the one revision that every claim gets now, if there is one.
func (p *pool) servingRevision() string {
	if !p.uniform() || p.Unreadable != "" || p.Unavailable != "" || (p.incoming != nil && !p.builds(p.incoming)) {
		return ""
	}
	live, good := p.liveRevision(), p.record.LastGood
	switch {
	case p.record.Rollout != nil && p.record.Rollout.State == Canary && p.state != Blocked && p.state != Finalizing:
		return ""
	case p.state == Unknown && p.secretState().ServingRevision != live.Name:
		return ""
	case good != nil && good.Revision.Name == live.Name && good.Revision.Fingerprint != live.Fingerprint:
		// New content under the old name must not pass for the revision that was good.
		return ""
	}
	return live.Name
}

// behindSettings reports whether the settings are known to ask for another revision than the live one.
func (p *pool) behindSettings() bool {
	if p.Loading || p.Entry == nil || p.Entry.Invalid != "" {
		return false
	}
	if !p.ownsTemplate() {
		return p.Entry.Revision != "" && p.live != nil && p.Entry.Revision != p.live.Revision.Name
	}
	grant := p.nextTurn().grant
	if grant == nil || p.Checked.Checksum != CheckedChecksum(p.Entry, grant) || p.Checked.Target == nil {
		return false
	}
	held, _ := p.holdTarget(p.Checked.Target)
	return !p.builds(cmp.Or(held, p.Checked.Target))
}

func (p *pool) liveRevision() *v1alpha1.Revision {
	if p.live == nil {
		return nil
	}
	return &p.live.Revision.Revision
}

// lockedRevision names the last revision that the lock opened at. A Secret remembers it if the record is lost.
func (p *pool) lockedRevision() string {
	return cmp.Or(p.record.Revision, p.secretState().Revision)
}

func (p *pool) secretState() snapshot.LockState {
	for _, lock := range p.Locks {
		if state, whole := lock.State(p.Key.Name); whole {
			return state
		}
	}
	return snapshot.LockState{}
}

func (p *pool) decideLock() {
	p.locked = p.lockClosed()
	if p.state == Unknown {
		return
	}
	p.record.Locked, p.record.Revision = p.locked, p.lockedRevision()
	if p.record.Revision == "" && !p.locked {
		p.record.Revision = p.live.Revision.Name
	}
}

// lockState is what the Secret must say.
func (p *pool) lockState() snapshot.LockState {
	state := snapshot.LockState{Locked: p.locked, Revision: p.lockedRevision(), TargetRevision: cmp.Or(p.before.TargetRevision, p.secretState().TargetRevision)}
	state.ServingRevision = p.servingRevision()
	invalid := p.Entry == nil || p.Entry.Invalid != "" || (p.blocked != nil && p.blocked.invalid)
	switch {
	case p.Entry != nil && !p.Entry.Managed() && p.Entry.Revision != "":
		state.TargetRevision = p.Entry.Revision
	case state.TargetRevision != "" && (invalid || (p.state == Unknown && p.ownsTemplate() && !p.behindSettings())):
	case p.state == Unknown && p.behindSettings():
		state.TargetRevision = p.Checked.Target.Name
	case p.target != nil:
		state.TargetRevision = p.target.Name
	}
	return state
}

// shownLocked reports whether the Secret and the gauge are seen to say locked already.
func (p *pool) shownLocked() bool {
	for _, secret := range p.lockSecrets() {
		if state, whole := p.stateIn(secret); !whole || !state.Locked || state.ServingRevision != "" {
			return false
		}
	}
	return p.GaugeRaised
}

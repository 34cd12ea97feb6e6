package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// lockCheckInterval is how often a Secret that cannot be the lock is read again. It is not watched.
const lockCheckInterval = 5 * time.Second

// LockSecret is a Secret that serves as a lock: one that we made, or a user's that we annotate.
type LockSecret struct {
	Name string
	Own  bool
}

// WantedLock returns the Secret that an entry asks for.
func WantedLock(entry *settings.Pool) LockSecret {
	return LockSecret{Name: cmp.Or(entry.Lock.SecretName, entry.Name+snapshot.LockSuffix), Own: entry.Lock.SecretName == ""}
}

func secretOf(lock *snapshot.Lock) LockSecret { return LockSecret{lock.Name, lock.Own} }

func (f *facts) lockIn(secret LockSecret) *snapshot.Lock {
	for _, lock := range f.Locks {
		if secretOf(lock) == secret {
			return lock
		}
	}
	return nil
}

// stateIn returns what a Secret says about the pool, and whether it exists and all its parts agree.
func (f *facts) stateIn(secret LockSecret) (state snapshot.LockState, whole bool) {
	if lock := f.lockIn(secret); lock != nil {
		return lock.State(f.Key.Name)
	}
	return state, false
}

// needsNewLock reports whether the entry asks for a Secret that is no lock yet. An invalid entry moves no lock.
func (f *facts) needsNewLock() bool {
	if f.Entry == nil || !f.namespaceActive() {
		return false
	}
	return f.lockIn(WantedLock(f.Entry)) == nil && (f.validEntry() || len(f.Locks) == 0)
}

// needsLockCheck reports whether that Secret has to be read before anything is decided.
func (f *facts) needsLockCheck() bool {
	if !f.needsNewLock() || f.Read&ReadLock != 0 {
		return false
	}
	return f.LockCheck.Secret != WantedLock(f.Entry) || f.due(f.LockCheck.At, lockCheckInterval) || f.lockRefusal() == ""
}

// lockRefusal says why the Secret that should become the lock cannot, if it cannot.
func (f *facts) lockRefusal() string {
	if !f.needsNewLock() {
		return ""
	}
	secret, found := f.LockCheck.Secret, f.LockCheck.Found
	switch name := f.Key.Namespace + "/" + secret.Name; {
	case !secret.Own && found == nil:
		return fmt.Sprintf("%s.lock.secretName: Secret %s does not exist: create it, or drop the setting to get a lock of our own",
			f.Entry.Path, name)
	case !secret.Own && found.Own:
		return fmt.Sprintf("%s.lock.secretName: Secret %s is a lock that we made: name a Secret of yours, or drop the setting",
			f.Entry.Path, name)
	case secret.Own && found != nil && !found.Own:
		return fmt.Sprintf("%s: Secret %s is someone else's: delete it, or name it in lock.secretName to have it annotated",
			f.Entry.Path, name)
	}
	return ""
}

// lockSecrets returns the Secrets to keep true.
func lockSecrets(p *pool) (secrets []LockSecret) {
	if p.state != record.Unknown && p.needsNewLock() && p.lockRefusal() == "" {
		secrets = append(secrets, WantedLock(p.Entry))
	}
	for _, lock := range p.Locks {
		if !letsGoOf(p, secretOf(lock)) {
			secrets = append(secrets, secretOf(lock))
		}
	}
	return secrets
}

// letsGoOf reports whether a Secret stops being the pool's lock. Without our marks it
// reads as open, so one that the entry no longer names stays until the pool is open.
func letsGoOf(p *pool, secret LockSecret) bool {
	return (p.state == record.Steady || p.state == record.Renewing) && !p.record.Locked && secret != WantedLock(p.Entry)
}

// shownLocked reports whether the Secret and the gauge are seen to say locked already.
func shownLocked(p *pool) bool {
	for _, secret := range lockSecrets(p) {
		if state, whole := p.stateIn(secret); !whole || !state.Locked || state.ServingRevision != "" {
			return false
		}
	}
	return p.GaugeRaised
}

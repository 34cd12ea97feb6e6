package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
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

func (p *pool) lockIn(secret LockSecret) *snapshot.Lock {
	for _, lock := range p.Locks {
		if secretOf(lock) == secret {
			return lock
		}
	}
	return nil
}

// stateIn returns what a Secret says about the pool, and whether it exists and all its parts agree.
func (p *pool) stateIn(secret LockSecret) (state snapshot.LockState, whole bool) {
	if lock := p.lockIn(secret); lock != nil {
		return lock.State(p.Key.Name)
	}
	return state, false
}

// needsNewLock reports whether the entry asks for a Secret that is no lock yet. An invalid entry moves no lock.
func (p *pool) needsNewLock() bool {
	return p.Entry != nil && p.namespaceActive() && p.lockIn(WantedLock(p.Entry)) == nil && (p.Entry.Invalid == "" || len(p.Locks) == 0)
}

// needsLockCheck reports whether that Secret has to be read before anything is decided.
func (p *pool) needsLockCheck() bool {
	if !p.needsNewLock() || p.Read&ReadLock != 0 {
		return false
	}
	return p.LockCheck.Secret != WantedLock(p.Entry) || p.due(p.LockCheck.At, lockCheckInterval) || p.lockRefusal() == ""
}

// lockRefusal says why the Secret that should become the lock cannot, if it cannot.
func (p *pool) lockRefusal() string {
	if !p.needsNewLock() {
		return ""
	}
	secret, found := p.LockCheck.Secret, p.LockCheck.Found
	switch name := p.Key.Namespace + "/" + secret.Name; {
	case !secret.Own && found == nil:
		return fmt.Sprintf("%s.lock.secretName: Secret %s does not exist: create it, or drop the setting to get a lock of our own", p.Entry.Path, name)
	case !secret.Own && found.Own:
		return fmt.Sprintf("%s.lock.secretName: Secret %s is a lock that we made: name a Secret of yours, or drop the setting", p.Entry.Path, name)
	case secret.Own && found != nil && !found.Own:
		return fmt.Sprintf("%s: Secret %s is someone else's: delete it, or name it in lock.secretName to have it annotated", p.Entry.Path, name)
	}
	return ""
}

// lockSecrets returns the Secrets to keep true.
func (p *pool) lockSecrets() []LockSecret {
	var secrets []LockSecret
	if p.state != Unknown && p.needsNewLock() && p.lockRefusal() == "" {
		secrets = append(secrets, WantedLock(p.Entry))
	}
	for _, lock := range p.Locks {
		if !p.letsGoOf(secretOf(lock)) {
			secrets = append(secrets, secretOf(lock))
		}
	}
	return secrets
}

// letsGoOf reports whether a Secret stops being the pool's lock. Without our marks it
// reads as open, so one that the entry no longer names stays until the pool is open.
func (p *pool) letsGoOf(secret LockSecret) bool {
	return (p.state == Steady || p.state == Renewing) && !p.locked && secret != WantedLock(p.Entry)
}

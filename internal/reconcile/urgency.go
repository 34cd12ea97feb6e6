package reconcile

import (
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
)

type urgency int

// urgency says whether a pool needs a look, and how soon.
func (r *run) urgency(t *task) urgency {
	status, planned := &t.in.Rollout.Status, &t.plan
	memory := &status.Memory
	if t.mayLie() {
		return urgencyLockIsWrong
	}
	switch {
	case plan.Resting(memory.Setback, r.now):
		return urgencyNone
	case memory.Setback != nil:
		return urgencyWrites
	case t.unread == entryUnread && !status.Locked:
		return urgencyNewSettings
	case t.unread != nothingUnread:
		return urgencyWrites
	case planned.Again || (status.Locked && !planned.Lock.Locked):
		return urgencyOpening
	}

	change := plan.Compare(status, &planned.Status)
	lockDiffers := memory.LockRefusal == "" && (t.in.Lock == nil || *t.in.Lock != planned.Lock || len(r.locks[t.key]) > 1)
	switch {
	case change == plan.Decided, lockDiffers, planned.Any(), planned.Template != nil, planned.Pool != nil,
		r.preflightDiffers(t), t.in.Rollout.Gated != t.in.Entry.Lock.BlockClaims, t.reserved != reservation(t.in.Allowance, planned.Demand),
		planned.Diagnose != nil && (planned.Status.Memory.Progress.Cause == nil || r.every(3, t.key)),
		memory.LockRefusal != "" && r.every(3, t.key),
		memory.Checked != nil && memory.Checked.Refusal != "" && r.every(11, t.key):
		return urgencyWrites
	case change == plan.Recounted && plan.RecountDue(status, r.now):
		return urgencyRecount
	}
	t.status = &planned.Status
	return urgencyNone
}

const (
	urgencyLockIsWrong urgency = iota
	urgencyNewSettings
	urgencyOpening
	urgencyWrites
	urgencyRecount
	urgencyNone
)

// mayLie reports whether the lock is open, or damaged, although it may have to be closed.
func (t *task) mayLie() bool {
	lock, status := t.in.Lock, &t.in.Rollout.Status
	if status.Phase == "" || t.in.LockRefusal != "" || (lock != nil && lock.Locked) {
		return false
	}
	return t.unread == clusterUnread || (status.Locked && lock == nil) || (t.unread == nothingUnread && t.plan.Lock.Locked)
}

func (r *run) preflightDiffers(t *task) bool {
	existing, wanted := r.preflights[t.key], t.plan.Preflight
	if wanted == "" {
		return len(existing) > 0
	}
	at := key{Namespace: t.key.Namespace, Name: wanted}
	return len(existing) != 1 || r.pools[at] == nil || r.templates[at] == nil
}

// every is true for one second in n, a different one for each pool. It paces the
// reads of what we do not watch, without a memory of the last.
func (v *view) every(n int64, pool key) bool {
	return (v.now.Unix()+int64(checksum.Spread(pool.String())))%n == 0
}

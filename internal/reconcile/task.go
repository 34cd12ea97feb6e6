package reconcile

import (
	"cmp"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// task is one pool in one run.
type task struct {
	key key
	// in and plan come from the snapshots. Where those cannot answer, unread says so and plan is empty.
	in     plan.Input
	plan   plan.Plan
	unread unread
	// reserved is the pool's line in the ledger, and status the best that is known for its series.
	reserved int
	status   *v1alpha1.PoolRolloutStatus
}

// unread says what has to be read before a pool can be planned.
type unread int

const (
	nothingUnread unread = iota
	// entryUnread is new settings, which are safe to act on late: the template has not changed yet.
	entryUnread
	// clusterUnread is a new template or kind of member, behind a lock that may be open.
	clusterUnread
)

type urgency int

const (
	urgencyLockIsWrong urgency = iota
	urgencyNewSettings
	urgencyOpening
	urgencyWrites
	urgencyRecount
	urgencyNone
)

func sortedKeys[Value any](byKey map[key]Value) []key {
	return slices.SortedFunc(maps.Keys(byKey), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

// tasks plans every pool from the snapshots.
func (r *run) tasks() (tasks []*task, homeless []*settings.Pool) {
	reserved := r.ledgerRow()
	for _, pool := range sortedKeys(r.entries) {
		if namespace := r.namespaces[pool.Namespace]; namespace == nil || namespace.Deleting {
			homeless = append(homeless, r.entries[pool])
			continue
		}
		t := &task{key: pool, reserved: reserved[pool.String()]}
		t.in, t.unread = r.recall(r.entries[pool])
		t.in.Allowance.Size = t.reserved
		r.replan(t)
		tasks = append(tasks, t)
	}
	return tasks, homeless
}

func (r *run) replan(t *task) {
	t.status = &t.in.Rollout.Status
	if t.unread == nothingUnread {
		// Should the planner panic, the pool is left for a look, which reports it.
		t.unread = entryUnread
		defer r.contain(t.key)
		t.plan, t.unread = plan.Pool(t.in), nothingUnread
	}
}

// contain keeps a bug that one pool sets off from stopping the others.
func (r *Reconciler) contain(pool key) {
	if cause := recover(); cause != nil {
		r.Log.Error("bug: please report this", "pool", pool.String(), "panic", cause, "stack", string(debug.Stack()))
	}
}

// recall builds a pool's input from the snapshots, and from what its status remembers of full objects.
func (v *view) recall(entry *settings.Pool) (plan.Input, unread) {
	pool := entry.Key()
	in := plan.Input{
		Now: v.now, Entry: entry, Unavailable: v.Unavailable,
		Rollout: v.rollout(pool), Pool: v.pools[pool], Peers: v.peers[v.templateOf(entry)],
		Templates: map[string]*plan.Template{},
	}
	status := &in.Rollout.Status
	memory := &status.Memory
	in.Turn, in.LockRefusal, in.Lock = v.turn(&in), memory.LockRefusal, stateOf(v.lockRow(entry), entry.Name)

	result := nothingUnread
	if memory.Settings != entry.Checksum {
		result = entryUnread
	}
	if in.Turn.Grant != nil && v.Unavailable == "" {
		if memory.Checked == nil || memory.Checked.Checksum != checkedChecksum(&in) {
			result = entryUnread
		} else {
			in.Checked = memory.Checked
		}
	}

	template := key{Namespace: pool.Namespace, Name: in.LiveName()}
	in.Claimed = v.claimed[template]
	if row := v.templates[template]; row != nil {
		if memory.Live == nil {
			return in, entryUnread
		}
		if memory.Live.Version != plan.Version(row) {
			return in, clusterUnread
		}
		in.Templates[row.Name] = &plan.Template{Row: row, Revision: memory.Live.Revision}
	}
	if result == nothingUnread && memory.JudgedAgainst != in.JudgedAgainst() {
		result = clusterUnread
	}

	verdicts := make(map[string]string, len(status.Members))
	for _, kind := range status.Members {
		verdicts[kind.Kind] = kind.Fingerprint
	}
	in.Members = make([]plan.Member, len(v.members[pool]))
	for i, row := range v.members[pool] {
		in.Members[i] = plan.Member{Sandbox: row, Fingerprint: verdicts[row.Kind]}
		if in.Members[i].Fingerprint == "" && !row.Deleting && !row.Lent {
			return in, clusterUnread
		}
	}
	if rollout := memory.Rollout; rollout != nil && rollout.NeedsPreflight {
		in.Preflight = preflightSandbox(v.members[key{Namespace: pool.Namespace, Name: plan.PreflightName(pool.Name, rollout)}])
	}
	return in, result
}

func preflightSandbox(rows []*snapshot.Sandbox) *snapshot.Sandbox {
	var oldest *snapshot.Sandbox
	for _, row := range rows {
		if !row.Deleting && (oldest == nil || row.Created < oldest.Created) {
			oldest = row
		}
	}
	return oldest
}

// urgency says whether a pool needs a look, and how soon.
func (r *run) urgency(t *task) urgency {
	status, planned := &t.in.Rollout.Status, &t.plan
	memory := &status.Memory
	if t.mayLie() {
		return urgencyLockIsWrong
	}
	if memory.Setback != nil {
		if r.now.Before(memory.Setback.RetryAt.Time) {
			return urgencyNone
		}
		return urgencyWrites
	}
	switch {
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
// reads of what we do not watch, without a memory of the last. n must be odd, because the batch binary ticks every other second.
func (v *view) every(n int64, pool key) bool {
	return (v.now.Unix()+int64(checksum.Spread(pool.String())))%n == 0
}

func (r *run) series(tasks []*task, homeless []*settings.Pool) []plan.Sample {
	samples := make([]plan.Sample, 0, 8*len(tasks)+1)
	for _, t := range tasks {
		status := t.status
		if status.Phase == "" {
			status = &v1alpha1.PoolRolloutStatus{Phase: v1alpha1.PhaseWaiting, Locked: t.in.Lock != nil && t.in.Lock.Locked}
		}
		samples = append(samples, plan.Series(t.key, status)...)
	}
	for _, entry := range homeless {
		samples = append(samples, plan.Series(entry.Key(), &v1alpha1.PoolRolloutStatus{Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.ReasonInvalidSettings, Locked: true})...)
	}
	return append(samples, plan.Sample{Name: plan.MetricPrefix + "settings_problems", Labels: map[string]string{}, Value: float64(len(r.Settings.Problems))})
}

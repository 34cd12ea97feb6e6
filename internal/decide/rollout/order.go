package rollout

import (
	"maps"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// maxMoves keeps one big pool from holding a worker, and what was observed from growing old.
const maxMoves = 50

// decision puts the writes in their order, and says which reads they rest on.
func (m *machine) decision(group []*machine) Decision {
	out, lock := m.out, m.lock().wanted()
	d := Decision{
		State: m.state, Request: out.request, Paused: m.paused(), Close: m.closings(lock),
		Source: out.toCheck, Pins: out.pins, Config: out.config, Booted: out.booted,
		Idle: out.idle, Unready: out.unready, Unbuilt: out.unbuilt,
	}
	view := newView(m, lock)
	// A pool that we have never said anything about has no lock to keep true.
	if m.state != record.Unknown || len(m.Locks) > 0 || view.hasStatus() || m.BackingOff || m.Unreadable != "" {
		d.Lock = &lock
	}

	switch {
	case m.state == record.Unknown:
		d.Status = view.unknownStatus()
		for _, closing := range d.Close {
			// It may be this very write that fails, and the status must say so all the same.
			if !m.BackingOff {
				d.Actions = append(d.Actions, closing)
			}
		}
		if d.Status != nil && m.namespaceActive() && (m.Entry != nil || m.PoolRollout != nil) {
			d.Actions = append(d.Actions, view.save(d.Status)...)
		}
	case out.lettingGo:
		d.Actions = slices.Concat(m.withdrawOffers(), m.beforeRecord(), m.afterStatus())
		if len(out.moves)+len(out.sides) == 0 && out.removal == nil {
			d.Actions = append(d.Actions, m.lastActions(view)...)
		}
		out.reads |= ReadObjects | ReadMembers
	case !m.namespaceActive():
		d.Status, d.Actions = view.status(), out.moves
	default:
		d.Status, d.Step = view.status(), m.steps.running(m.copies)
		d.AwaitsGauge = m.holdBackWrites(group) || out.awaitsGauge
		d.Actions = slices.Concat(m.lockAndRecord(lock), view.save(d.Status), m.afterStatus())
	}
	if len(out.moves) > maxMoves && !out.switching {
		d.Request.InFlight = max(d.Request.InFlight, m.count(Member.SetAside))
		d.Request.Want = max(d.Request.Want, d.Request.InFlight)
	}
	d.Reads, d.Next = (out.reads|readsFor(d.Actions))&^(m.Read&^repeatable), m.next
	if d.Reads != 0 {
		d.Actions = nil
	}
	return d
}

// closings returns the writes that make the Secrets say no more than is true. They rest on no read.
func (m *machine) closings(lock snapshot.LockState) (closings []SetLock) {
	for _, secret := range m.Locks {
		state, whole := secret.State(m.Key.Name)
		closed := lock
		if whole && state.Locked && !lock.Locked {
			// Opening takes live reads. A servingRevision that is no longer true cannot wait for those.
			closed = state
		}
		if !whole || state.ServingRevision != lock.ServingRevision {
			closed.ServingRevision = ""
		}
		saysSo := whole && state.Locked && state.ServingRevision == closed.ServingRevision
		if closed.Locked && !saysSo {
			closings = append(closings, SetLock{Secret: secretOf(secret), State: closed})
		}
	}
	return closings
}

// withdrawOffers takes the side pools out of the locks that are about to go, because those go last.
func (m *machine) withdrawOffers() (actions []Action) {
	for _, secret := range m.Locks {
		if state, _ := secret.State(m.Key.Name); state.PreviewPool+state.PreviousPool != "" {
			state.PreviewPool, state.PreviewRevision, state.PreviousPool, state.PreviousRevision = "", "", "", ""
			state.Locked, state.ServingRevision = true, ""
			actions = append(actions, SetLock{Secret: secretOf(secret), State: state})
		}
	}
	return actions
}

// holdBackWrites drops the write of the template or the pool until every lock that it concerns is seen to be closed.
// It reports whether it has dropped one.
func (m *machine) holdBackWrites(group []*machine) (dropped bool) {
	out := m.out
	if out.template != nil && !mayWriteTemplate(m, group) {
		out.template, dropped = nil, true
	}
	repoints := out.pool != nil && (m.Pool == nil || m.Pool.Template != out.pool.Template)
	if repoints && !shownLocked(m.pool) {
		out.pool, dropped = nil, true
	}
	return dropped
}

// lockAndRecord closes the lock before anything else, and opens it only once the record says why.
func (m *machine) lockAndRecord(lock snapshot.LockState) []Action {
	var locks []Action
	for _, secret := range lockSecrets(m.pool) {
		state, whole := m.stateIn(secret)
		newlyServing := lock.ServingRevision != "" && (!whole || lock.ServingRevision != state.ServingRevision)
		if !whole || state != lock {
			locks = append(locks, SetLock{Secret: secret, State: lock, NeedsLiveRead: !lock.Locked || newlyServing})
		}
	}
	for _, former := range m.Locks {
		if letsGoOf(m.pool, secretOf(former)) {
			locks = append(locks, RemoveLock{secretOf(former)})
		}
	}
	saves := m.beforeRecord()
	if change := m.recordChange(); change != Unchanged {
		saves = append(saves, SaveRecord{m.record, change})
	}
	if lock.Locked {
		return slices.Concat(locks, saves)
	}
	return slices.Concat(saves, locks)
}

func (p *pool) recordChange() RecordChange {
	if p.RecordStored && record.Same(p.Stored, p.record) {
		return Unchanged
	}
	before, after := *p.Stored, *p.record
	before.Progress, after.Progress = withoutTimes(before.Progress), withoutTimes(after.Progress)
	if p.RecordStored && record.Same(&before, &after) {
		return ChangedCounts
	}
	before.Seen, after.Seen = record.Seen{}, record.Seen{}
	if p.RecordStored && record.Same(&before, &after) {
		return ChangedSeen
	}
	return ChangedDecision
}

// withoutTimes leaves out what changes with each member that is replaced.
func withoutTimes(progress *record.Progress) *record.Progress {
	if progress == nil {
		return nil
	}
	return &record.Progress{Stopped: progress.Stopped, Stuck: progress.Stuck, Cause: progress.Cause, FailedPods: progress.FailedPods}
}

// beforeRecord returns the writes that the new record would no longer remember.
func (m *machine) beforeRecord() []Action {
	actions := m.template.handBackActions()
	if !m.namespaceActive() {
		return actions
	}
	for _, save := range m.out.copies {
		actions = append(actions, save)
	}
	actions = append(actions, m.out.repins...)
	for _, step := range m.out.stopped {
		actions = append(actions, StopStep{step.ID, step.ObjectUID})
	}
	return append(actions, m.out.settles...)
}

func (m *machine) afterStatus() (actions []Action) {
	out := m.out
	// No sandbox of the last good revision is built before it has its own objects again.
	for _, object := range m.record.Objects {
		if object.State == record.ObjectRestoring {
			actions = append(actions, SettleObject{object})
		}
	}
	if out.template != nil {
		actions = append(actions, WriteTemplate{*out.template, undoesEdit(m.facts, out.template)})
	}
	if out.pool != nil {
		actions = append(actions, *out.pool)
	}
	wanted := out.throwaway
	for _, name := range slices.Sorted(maps.Keys(m.Preflights)) {
		if name != wanted.Name {
			actions = append(actions, DeletePreflight{name})
		}
	}
	actions = slices.Concat(actions, out.sides, out.moves[:min(len(out.moves), maxMoves)])
	// A preflight takes the share of the members that have just been put back.
	if wanted.Name != "" && len(out.moves) <= maxMoves {
		withClaim := m.Entry.Preflight.Claim != nil && wanted.SideReplicas == 0
		if !m.Preflights[wanted.Name].complete(withClaim) {
			actions = append(actions, wanted)
		}
	}
	if m.PoolRollout != nil && !out.lettingGo {
		actions = append(actions, m.pauseActions()...)
	}
	if out.removal != nil {
		actions = append(actions, out.removal)
	}
	if m.Read&ReadCause != 0 && out.unready != nil && m.troubledBy(diagnosis.Quota) {
		actions = append(actions, RetryQuota{})
	}
	return actions
}

// pauseActions keep the spec true to the pause. A PoolRollout from Git is not ours to tidy.
func (m *machine) pauseActions() []Action {
	switch {
	case m.paused() && m.lostPause() != nil:
		return []Action{SetPause{m.lostPause()}}
	case !m.paused() && m.PoolRollout.Ours && (m.spec.PauseUntil != nil || m.spec.PauseReason != ""):
		return []Action{SetPause{}}
	}
	return nil
}

// lastActions take our marks away, once nothing else is left to do. The record goes last, because it remembers what is.
func (m *machine) lastActions(view view) (actions []Action) {
	for _, secret := range m.Locks {
		actions = append(actions, RemoveLock{secretOf(secret)})
	}
	switch object := m.PoolRollout; {
	case object == nil || !m.namespaceActive():
	case object.Ours:
		actions = append(actions, DeleteRollout{})
	case object.Gated || view.hasStatus():
		actions = append(actions, SaveStatus{Status: &v1alpha1.PoolRolloutStatus{}})
	}
	return append(actions, Forget{})
}

// readsFor returns the live reads that actions rest on. A write to a member needs none: it is refused if the member has changed.
func readsFor(actions []Action) (reads Reads) {
	for _, action := range actions {
		switch action := action.(type) {
		case SetLock:
			if action.NeedsLiveRead {
				reads |= ReadObjects | ReadMembers
			}
		case SaveRecord:
			if action.Change == ChangedDecision {
				reads |= ReadObjects
			}
		case WriteTemplate, WritePool, RetireTemplate, HandBackTemplate, HandBackPool:
			reads |= ReadObjects
		}
	}
	return reads
}

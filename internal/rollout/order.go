package rollout

import (
	"maps"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// maxMoves keeps one big pool from holding a worker, and what was observed from growing old.
const maxMoves = 50

// effects are the writes that the states have asked for.
type effects struct {
	template *v1alpha1.Revision
	pool     *WritePool
	// retire holds the templates to delete, and leftTemplates those that the pool no longer writes.
	retire, leftTemplates []string
	handsBackPool         bool
	preflightWanted       string
	preflightOf           *v1alpha1.Revision
	// sideReplicas is set where that is a canary's side pool.
	sideReplicas int
	awaitsGauge  bool
	moves        []Action
	// stopped holds the steps whose objects are to be deleted.
	stopped []*Step
	// settles holds what the stored record has decided about applied objects.
	settles []Action
	// removal is EmptyPool or DeletePool.
	removal Action
	fate    fate

	toCheck *v1alpha1.Grant
	unready *snapshot.Sandbox
	unbuilt *snapshot.Template
}

func (p *pool) move(verb Verb, members ...Member) {
	for _, member := range members {
		p.moves = append(p.moves, MoveMember{verb, member.Sandbox})
	}
}

// decision puts the writes in their order, and says which reads they rest on.
func (p *pool) decision() Decision {
	p.stopLeftover()
	p.settleObjects()
	d := Decision{State: p.state, Request: p.request, Grant: p.toCheck, Unready: p.unready, Unbuilt: p.unbuilt, Paused: p.gated()}
	lock := p.lockState()
	for _, existing := range p.Locks {
		state, whole := existing.State(p.Key.Name)
		closed := lock
		if whole && state.Locked && !lock.Locked {
			// Opening takes live reads. A servingRevision that is no longer true cannot wait for those.
			closed = state
		}
		if !whole || state.ServingRevision != lock.ServingRevision {
			closed.ServingRevision = ""
		}
		if closed.Locked && (!whole || !state.Locked || state.ServingRevision != closed.ServingRevision) {
			d.Close = append(d.Close, SetLock{Secret: secretOf(existing), State: closed})
		}
	}
	// A pool that we have never said anything about has no lock to keep true.
	if p.state != Unknown || len(p.Locks) > 0 || p.before.Phase != "" || p.BackingOff || p.Unreadable != "" {
		d.Lock = &lock
	}

	switch {
	case p.state == Unknown:
		for _, closing := range d.Close {
			// It may be this very write that fails, and the status must say so all the same.
			if !p.BackingOff {
				d.Actions = append(d.Actions, closing)
			}
		}
		if d.Status = p.unknownStatus(); d.Status != nil && p.namespaceActive() && (p.Entry != nil || p.Rollout != nil) {
			d.Actions = append(d.Actions, p.statusActions(d.Status)...)
		}
	case p.lettingGo():
		if d.Actions = slices.Concat(p.beforeRecord(), p.afterStatus()); len(p.moves) == 0 && p.removal == nil {
			d.Actions = append(d.Actions, p.lastActions()...)
		}
		p.reads |= ReadObjects | ReadMembers
	case !p.namespaceActive():
		d.Status, d.Actions = p.status(), p.moves
	default:
		d.Status, d.Step = p.status(), p.runningStep()
		d.Actions = p.actions(lock, d.Status)
		d.AwaitsGauge = p.awaitsGauge || (p.template != nil && !p.mayWriteTemplate()) || (p.pool != nil && !p.mayWritePool())
	}
	if len(p.moves) > maxMoves {
		d.Request.InFlight = max(d.Request.InFlight, p.count(Member.SetAside))
		d.Request.Want = max(d.Request.Want, d.Request.InFlight)
	}
	d.Reads, d.Next = (p.reads|readsFor(d.Actions))&^p.Read, p.next
	if d.Reads != 0 {
		d.Actions = nil
	}
	return d
}

// actions closes the lock before anything else, and opens it only once the record says why.
func (p *pool) actions(lock snapshot.LockState, status *v1alpha1.PoolRolloutStatus) []Action {
	var locks, record []Action
	for _, secret := range p.lockSecrets() {
		if state, whole := p.stateIn(secret); !whole || state != lock {
			locks = append(locks, SetLock{secret, lock, !lock.Locked || (lock.ServingRevision != "" && (!whole || lock.ServingRevision != state.ServingRevision))})
		}
	}
	for _, former := range p.Locks {
		if p.letsGoOf(secretOf(former)) {
			locks = append(locks, RemoveLock{secretOf(former)})
		}
	}
	if record = p.beforeRecord(); p.recordChanged() {
		record = append(record, SaveRecord{p.record})
	}
	if lock.Locked {
		return slices.Concat(locks, record, p.statusActions(status), p.afterStatus())
	}
	return slices.Concat(record, locks, p.statusActions(status), p.afterStatus())
}

func (p *pool) recordChanged() bool { return !p.RecordStored || !same(p.Record, p.record) }

// beforeRecord returns the writes that the new record would no longer remember.
func (p *pool) beforeRecord() (actions []Action) {
	actions = p.handBackActions()
	if !p.namespaceActive() {
		return actions
	}
	for _, step := range p.stopped {
		actions = append(actions, StopStep{step.ID, step.ObjectUID})
	}
	return append(actions, p.settles...)
}

func (p *pool) afterStatus() (actions []Action) {
	// No sandbox of the last good revision is built before it has its own objects again.
	actions = p.restores()
	if p.template != nil && p.mayWriteTemplate() {
		actions = append(actions, WriteTemplate{*p.template, p.undoesEdit()})
	}
	if p.pool != nil && p.mayWritePool() {
		actions = append(actions, *p.pool)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Preflights)) {
		if name != p.preflightWanted {
			actions = append(actions, DeletePreflight{name})
		}
	}
	actions = append(actions, p.moves[:min(len(p.moves), maxMoves)]...)
	// A preflight takes the share of the members that have just been put back.
	if name := p.preflightWanted; name != "" && len(p.moves) <= maxMoves && !p.Preflights[name].complete(p.Entry.Preflight.Claim != nil && p.sideReplicas == 0) {
		actions = append(actions, CreatePreflight{name, *p.preflightOf, p.sideReplicas})
	}
	if pause := p.lostPause(); pause != nil && p.Rollout != nil && p.gated() && !p.lettingGo() {
		actions = append(actions, SetPause{pause})
	} else if p.pauseIsOver() && !p.lettingGo() {
		actions = append(actions, SetPause{})
	}
	if p.removal != nil {
		actions = append(actions, p.removal)
	}
	if p.Read&ReadCause != 0 && p.unready != nil && p.blockedByQuota() {
		actions = append(actions, RetryQuota{})
	}
	return actions
}

// readsFor returns the live reads that actions rest on. A write to a member needs none: it is refused if the member has changed.
func readsFor(actions []Action) (reads Reads) {
	for _, action := range actions {
		switch action := action.(type) {
		case SetLock:
			if action.Vouches {
				reads |= ReadObjects | ReadMembers
			}
		case SaveRecord, WriteTemplate, WritePool, RetireTemplate, HandBackTemplate, HandBackPool:
			reads |= ReadObjects
		}
	}
	return reads
}

package rollout

import (
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Decision is what to do about one pool.
type Decision struct {
	State record.State
	// Lock is what the Secret, the gauge and the status must say. It is nil where there is nothing to say.
	Lock *snapshot.LockState
	// Status is the whole of it, whether or not it is written. It is nil where the last one stands.
	Status *v1alpha1.PoolRolloutStatus

	// Reads must be made, and the group decided again, before any action but Close.
	Reads Reads
	// Source and Pins are for ReadCheck, and Booted for ReadImages.
	Source *record.Source
	Pins   revision.Pins
	Booted *snapshot.Sandbox
	// Config is for ReadConfig, and has all that the pool is to be told of. Its keys are those of Observed.Config.
	Config map[string]revision.Reference
	// Unready is for ReadCause or, where agent-sandbox has built no Sandbox, Unbuilt is the template.
	Unready *snapshot.Sandbox
	Unbuilt *snapshot.Template
	// Idle is for ReadOutage. It is nil where the pool has no member at all.
	Idle *snapshot.Sandbox

	// Close closes the Secrets that are open and must not be. It rests on no read, and never waits.
	Close []SetLock
	// Actions are made in order, and stop at the first that fails: each rests on the ones before it.
	Actions []Action
	// Step runs once they have been made.
	Step *RunningStep
	// Request is the pool's request for a share of maxConcurrentReplacements, after the actions.
	Request fleet.Request

	// Paused is for the work on claimed sandboxes, which is decided apart.
	Paused bool
	// Next is when time alone changes the decision, if it does.
	Next time.Time
	// AwaitsGauge is true when a write waits for the hook to raise a gauge.
	AwaitsGauge bool
}

// RunningStep is a step's attempt, with its definition.
type RunningStep struct {
	record.Step
	Definition settings.Step
	// SidePool is the canary's, and LastRevision names the last good revision.
	SidePool, LastRevision string
	// Content and Pins are the target's, and LastImages are those of the last good revision.
	Content, LastImages string
	Pins                revision.Pins
}

// Action is one of the types below.
type Action interface{ action() }

type (
	// SetLock makes a Secret say a state.
	SetLock struct {
		Secret LockSecret
		State  snapshot.LockState
		// NeedsLiveRead is true where it says more about what claims get than the Secret did.
		NeedsLiveRead bool
	}
	// RemoveLock deletes a lock of our own, or takes the pool off a user's Secret.
	RemoveLock struct{ Secret LockSecret }
	// SaveRecord stores the record, after the contents that it refers to.
	SaveRecord struct {
		Record *record.Record
		Change RecordChange
	}
	// SaveStatus writes the PoolRollout, and creates it if need be.
	SaveStatus struct {
		Status *v1alpha1.PoolRolloutStatus
		// Gated labels it for the claim gate.
		Gated bool
		// CountsOnly can be put off: nothing rests on it.
		CountsOnly bool
		Event      *Event
	}
	// WriteTemplate replaces the spec of a template of ours, unless that has changed since it was observed.
	WriteTemplate struct {
		Revision v1alpha1.Revision
		// Undoes is true where someone else has edited or deleted it.
		Undoes bool
	}
	// Repin gives a template of ours other pins, unless it has changed since it was observed. It stays the same revision.
	Repin struct {
		Template *snapshot.Template
		Pins     revision.Pins
	}
	// SaveCopy makes a pin's copy from its original.
	SaveCopy struct {
		Pin v1alpha1.Pin
		// Retry is the PoolRollout's token.
		Retry string
	}
	// DeleteCopy deletes the standby copy of a Secret that has been revoked.
	DeleteCopy struct{ Pin v1alpha1.Pin }
	// HandBackTemplate takes our labels, annotations and field ownership off a template.
	HandBackTemplate struct{ Name string }
	// HandBackPool takes them off the SandboxWarmPool.
	HandBackPool struct{}
	// RetireTemplate marks a template of ours for deletion once nothing uses it.
	RetireTemplate struct{ Name string }
	// WritePool sets the fields of a SandboxWarmPool that its entry has.
	WritePool struct {
		Template string
		// Replicas is nil where an autoscaler owns it.
		Replicas    *int
		GracePeriod int
		// Undoes is true where someone else has edited or deleted it.
		Undoes bool
	}
	// CreatePreflight makes a throwaway template and pool of a revision, and the entry's claim if it has one.
	CreatePreflight struct {
		Name     string
		Revision v1alpha1.Revision
		// SideReplicas makes it a canary's side pool of that size. Claims get its sandboxes, so they are the revision exactly.
		SideReplicas int
		// Pull lists the images that the node must not take from its cache.
		Pull []string
	}
	// DeletePreflight deletes them. The template stays for as long as a claimed sandbox uses it.
	DeletePreflight struct{ Name string }
	// WriteSidePool makes or sizes one of blue-green's. Held points it at no template, so that agent-sandbox builds nothing for it.
	WriteSidePool struct {
		Name string
		// Revision is nil where the pool is only emptied.
		Revision             *v1alpha1.Revision
		Replicas             int
		Held, WritesTemplate bool
	}
	// DeleteSidePool deletes one that is empty, and retires its template.
	DeleteSidePool struct{ Name string }
	// TransferMember gives a member to another pool, unless it has changed since it was observed.
	TransferMember struct {
		Sandbox      *snapshot.Sandbox
		To, Template string
		Aside        bool
	}
	// HoldSlot fills one more of the pool's slots for the time of a switch, with a Sandbox that has no Pod.
	HoldSlot struct{ Live *snapshot.Template }
	// StopStep deletes the Job or AnalysisRun of a step.
	StopStep struct{ ID, ObjectUID string }
	// SettleObject keeps, restores or deletes an object of an `apply` step, as its state says.
	SettleObject struct{ record.AppliedObject }
	// MoveMember writes a Sandbox, unless it has changed since it was observed.
	MoveMember struct {
		Verb    Verb
		Sandbox *snapshot.Sandbox
	}
	// SetPause writes the pause of a PoolRollout that was deleted into the new one. With none, it takes
	// a pause whose time is over out of the spec, so that the next one does not inherit that time.
	SetPause struct{ Pause *record.Pause }
	// RetryQuota has agent-sandbox retry the Pods that a quota refused.
	RetryQuota struct{}
	// EmptyPool scales the SandboxWarmPool to 0.
	EmptyPool struct{}
	// DeletePool deletes it.
	DeletePool struct{}
	// DeleteRollout deletes the PoolRollout.
	DeleteRollout struct{}
	// Forget deletes the record and the contents.
	Forget struct{}
)

func (SetLock) action()          {}
func (RemoveLock) action()       {}
func (SaveRecord) action()       {}
func (SaveStatus) action()       {}
func (WriteTemplate) action()    {}
func (Repin) action()            {}
func (SaveCopy) action()         {}
func (DeleteCopy) action()       {}
func (RetireTemplate) action()   {}
func (HandBackTemplate) action() {}
func (HandBackPool) action()     {}
func (WritePool) action()        {}
func (CreatePreflight) action()  {}
func (DeletePreflight) action()  {}
func (WriteSidePool) action()    {}
func (DeleteSidePool) action()   {}
func (TransferMember) action()   {}
func (HoldSlot) action()         {}
func (StopStep) action()         {}
func (SettleObject) action()     {}
func (MoveMember) action()       {}
func (SetPause) action()         {}
func (RetryQuota) action()       {}
func (EmptyPool) action()        {}
func (DeletePool) action()       {}
func (DeleteRollout) action()    {}
func (Forget) action()           {}

// MayBeOvertaken reports whether the write says anything about what claims get. The other queue
// may have learnt better since the decision, so the group is decided once more just before it.
func (s SetLock) MayBeOvertaken() bool { return s.NeedsLiveRead || s.State.ServingRevision != "" }

// RecordChange says how much of a record is new.
type RecordChange int

// The changes, smallest first.
const (
	Unchanged RecordChange = iota
	// ChangedCounts is only the progress of a roll. Its write can be put off, because the next decision finds the same.
	ChangedCounts
	// ChangedSeen is any part of record.Seen.
	ChangedSeen
	ChangedDecision
)

// Verb is a write to a Sandbox, worded for an error message.
type Verb string

// The verbs.
const (
	SetAside Verb = "setting aside"
	PutBack  Verb = "putting back"
	Delete   Verb = "deleting"
	// Join moves a member of a canary's side pool into the real one.
	Join Verb = "moving"
	// Lend adds a finalizer, and takes away a label that claims insist on.
	Lend Verb = "lending"
	// DeleteLent ends its Pod, while the finalizer keeps its slot empty.
	DeleteLent Verb = "stopping"
	// Release removes the finalizer.
	Release Verb = "releasing"
)

// Event is recorded on the PoolRollout once its status is written.
type Event struct {
	Warning         bool
	Reason, Message string
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Memory holds a copy of the pool's record for the plugin, and what the operator can work out again.
// The record itself is in a ControllerRevision. Release v0.1.0 had none, and kept its decisions here.
type Memory struct {
	// Settings is the checksum of the entry, with its template, that this status answers.
	Settings string `json:"settings,omitempty"`
	// Source identifies the content of a guarded pool's source template that this status answers.
	Source string `json:"source,omitempty"`
	// Shard is that of the operator which wrote this status. The default one has no name.
	Shard string `json:"shard,omitempty"`
	// Checked is the API server's verdict on a managed entry.
	Checked *Checked `json:"checked,omitempty"`
	// Live is the template that the pool points at, as last read.
	Live *LiveTemplate `json:"live,omitempty"`
	// JudgedAgainst is no longer written.
	JudgedAgainst string `json:"judgedAgainst,omitempty"`
	PoolUID       string `json:"poolUID,omitempty"`
	// LockRefusal says why the Secret that should be the lock cannot be.
	LockRefusal string `json:"lockRefusal,omitempty"`
	// DeletionPolicy is set while the pool is managed, for the day that its entry is gone.
	DeletionPolicy string `json:"deletionPolicy,omitempty"`

	// Granted is the template of the settings that a managed pool is due to be on.
	Granted *Grant `json:"granted,omitempty"`
	// Applied is what we last wrote to the template. Edits by hand are undone to it.
	Applied *Revision `json:"applied,omitempty"`
	// Awaits is what the template is about to become.
	Awaits *Revision `json:"awaits,omitempty"`
	// Passed is the last good revision.
	Passed *Passed `json:"passed,omitempty"`
	// LiveSince is when the template last changed what it builds.
	LiveSince *metav1.Time `json:"liveSince,omitempty"`

	// Rollout is the one in flight, or Failed.
	Rollout  *Rollout    `json:"rollout,omitempty"`
	Progress *Progress   `json:"progress,omitempty"`
	Step     *ActiveStep `json:"step,omitempty"`
	// DoneOnce lists the `once` Jobs that have completed.
	DoneOnce []string `json:"doneOnce,omitempty"`
	Requests Requests `json:"requests,omitempty"`

	// Rollouts counts those begun, and Totals those ended, by outcome.
	Rollouts int            `json:"rollouts,omitempty"`
	Totals   map[string]int `json:"totals,omitempty"`
	// Setback is the last request that failed, while it is being retried.
	Setback *Setback `json:"setback,omitempty"`
	// WrittenAt is no longer written.
	WrittenAt *metav1.Time `json:"writtenAt,omitempty"`
}

// Checked is the result of a strict dry run of a managed entry.
type Checked struct {
	// Checksum covers the entry and the granted template.
	Checksum string    `json:"checksum"`
	Target   *Revision `json:"target,omitempty"`
	Refusal  string    `json:"refusal,omitempty"`
	// RefusesClaims says which of the pool's claims the target would refuse.
	RefusesClaims string `json:"refusesClaims,omitempty"`
}

// LiveTemplate is a template that was read in full.
type LiveTemplate struct {
	// Version changes with the template's UID, generation and revision annotation.
	Version  string   `json:"version"`
	Revision Revision `json:"revision"`
}

// Grant is a template of the settings on its way through a chain of pools.
type Grant struct {
	Source string `json:"source"`
	Name   string `json:"name"`
	// Content is a ControllerRevision that holds the source, should the settings have moved on.
	Content string `json:"content"`
	// Since is when the first pool was given this template. A pool never follows the previous stage to an older one.
	Since metav1.MicroTime `json:"since"`
}

// Passed is a revision that the lock opened at.
type Passed struct {
	Revision Revision    `json:"revision"`
	At       metav1.Time `json:"at"`
	Grant    *Grant      `json:"grant,omitempty"`
}

// Rollout is one attempt to bring a pool to a target.
type Rollout struct {
	Number    int         `json:"number"`
	Target    Revision    `json:"target"`
	StartedAt metav1.Time `json:"startedAt"`
	// Rules covers the strategy and the steps. Editing them retries a failure.
	Rules string `json:"rules"`
	// Repair is a return to the last good revision, which needs no checks.
	Repair bool `json:"repair,omitempty"`
	// Restart is one that replaces the members with the same revision, while the lock is open.
	Restart bool `json:"restart,omitempty"`
	// CheckingRollback is true while a sandbox of the last good revision has yet to boot.
	CheckingRollback bool `json:"checkingRollback,omitempty"`
	// Held is true while it waits for a window, or for a freeze to end.
	Held bool `json:"held,omitempty"`
	// NeedsPreflight is true until the preflight has passed.
	NeedsPreflight bool `json:"needsPreflight,omitempty"`
	// Booted is true once a sandbox of the target has been seen to work.
	Booted bool `json:"booted,omitempty"`
	// Cleared is true once the preflight and beforeRoll have passed.
	Cleared bool `json:"cleared,omitempty"`
	// LiveAt is when the rollout began to replace members.
	LiveAt *metav1.Time `json:"liveAt,omitempty"`
	// Proven is true once every member is replaced and the revision works.
	Proven bool `json:"proven,omitempty"`
	// Probes counts the new members that looked stale and were replaced to make sure.
	Probes  int      `json:"probes,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
}

// Failure is why a rollout stopped.
type Failure struct {
	Reason     string    `json:"reason"`
	Message    string    `json:"message"`
	RollbackTo *Revision `json:"rollbackTo,omitempty"`
	// KeptUntil is how long the preflight's Pod stays, so that its log can be read.
	KeptUntil *metav1.Time `json:"keptUntil,omitempty"`
	// Log is no longer written, and is erased where it is found.
	Log string `json:"log,omitempty"`
}

// Progress is the clock of a rollout or a renewal.
type Progress struct {
	At metav1.Time `json:"at"`
	// Stopped is true while the pool waits for something other than its own sandboxes.
	Stopped bool `json:"stopped,omitempty"`
	// FewestOld and MostNew are the best counts so far. Beating one is progress.
	FewestOld int `json:"fewestOld,omitempty"`
	MostNew   int `json:"mostNew,omitempty"`
	// Stuck pools give way to others under maxConcurrentReplacements.
	Stuck bool   `json:"stuck,omitempty"`
	Cause *Cause `json:"cause,omitempty"`
	// LastCause is the last one since At that was more than a slow start.
	LastCause *Cause `json:"lastCause,omitempty"`
	// FailedPods is set once a new sandbox has lost its Pod, until the next progress.
	FailedPods *FailedPods `json:"failedPods,omitempty"`
}

// FailedPods counts the Pods that have failed in a row: each was created after the one before it had failed.
type FailedPods struct {
	Count int `json:"count"`
	// Exited leaves out those that the cluster took away.
	Exited int `json:"exited,omitempty"`
	// FirstAt and LastAt are when the first and the last were seen to have failed.
	FirstAt metav1.Time `json:"firstAt"`
	LastAt  metav1.Time `json:"lastAt"`
	// Last is what became of the last one.
	Last Cause `json:"last"`
}

// Cause is why a sandbox is not Ready.
type Cause struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Pod is the one that it is about, if there is one.
	Pod *PodIdentity `json:"pod,omitempty"`
	// Log is the end of a container's log. It is never stored: not everyone who may read a status may read logs.
	Log string `json:"-"`
}

// PodIdentity tells apart the Pods that one Sandbox has had, which share its name.
type PodIdentity struct {
	UID       string      `json:"uid"`
	CreatedAt metav1.Time `json:"createdAt"`
}

// Requests records what became of the spec's values.
type Requests struct {
	Approve            Named  `json:"approve,omitempty"`
	Promote            Named  `json:"promote,omitempty"`
	SkipAfter          Named  `json:"skipAfter,omitempty"`
	Undo               Named  `json:"undo,omitempty"`
	AllowRefusedClaims Named  `json:"allowRefusedClaims,omitempty"`
	Abort              string `json:"abort,omitempty"`
	Retry              string `json:"retry,omitempty"`
	Restart            string `json:"restart,omitempty"`
	// RestartedAt is when the last restart was asked for.
	RestartedAt *metav1.Time `json:"restartedAt,omitempty"`
}

// Named ties a revision's name to the content that bore it when it was asked for.
type Named struct {
	Value string `json:"value,omitempty"`
	ID    string `json:"id,omitempty"`
	// Spent is true once that content has rolled out.
	Spent bool `json:"spent,omitempty"`
	// By is the user who asked, if that is known.
	By string `json:"by,omitempty"`
}

// Setback is a request that failed, and when it is retried.
type Setback struct {
	Message string      `json:"message"`
	RetryAt metav1.Time `json:"retryAt"`
}

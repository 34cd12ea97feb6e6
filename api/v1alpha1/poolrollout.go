package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// PoolRollout reports on the SandboxWarmPool of the same name, and takes requests to steer its rollout.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="module=sandbox-rollout"
// +kubebuilder:metadata:annotations="argocd.argoproj.io/sync-options=Delete=false,Prune=false"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Health",type=string,JSONPath=`.status.health.status`
// +kubebuilder:printcolumn:name="Locked",type=boolean,JSONPath=`.status.locked`
// +kubebuilder:printcolumn:name="Serving",type=string,JSONPath=`.status.servingRevision`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.revision`,priority=1
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.status.targetRevision`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Updated",type=integer,JSONPath=`.status.updatedReplicas`
// +kubebuilder:printcolumn:name="Stale",type=integer,JSONPath=`.status.staleReplicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
type PoolRollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec PoolRolloutSpec `json:"spec,omitempty"`
	// Status defaults to an unobserved one, which kstatus takes for in progress.
	// +kubebuilder:default={observedGeneration: 0}
	Status PoolRolloutStatus `json:"status,omitempty"`
}

// PoolRolloutList is a list of PoolRollouts.
//
// +kubebuilder:object:root=true
type PoolRolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PoolRollout `json:"items"`
}

// PoolRolloutSpec holds only what a person asks for.
//
// +kubebuilder:validation:XValidation:rule="!has(self.promote) || (has(oldSelf.promote) && self.promote == oldSelf.promote)",message="promote takes no new value: write skipAfter for what the command promote does, or replaceNow for promote --now"
type PoolRolloutSpec struct {
	// Pause stops template changes, replacements, new steps and the deadline. The lock still closes.
	Pause bool `json:"pause,omitempty"`
	// PauseReason tells others why the pool is paused.
	// +kubebuilder:validation:MaxLength=253
	PauseReason string `json:"pauseReason,omitempty"`
	// PauseUntil is when the pause ends by itself.
	PauseUntil *metav1.Time `json:"pauseUntil,omitempty"`
	// Approve names the one revision that may pass `after.approval` or `blueGreen.approval`.
	// +kubebuilder:validation:MaxLength=253
	Approve string `json:"approve,omitempty"`
	// AllowRefusedClaims names the one revision that may go live although it would refuse claims like those that the pool is serving.
	// +kubebuilder:validation:MaxLength=253
	AllowRefusedClaims string `json:"allowRefusedClaims,omitempty"`
	// ReplaceNow is `promote --now`. It names the one revision that waits for nothing, and deletes the old members at once.
	// +kubebuilder:validation:MaxLength=253
	ReplaceNow string `json:"replaceNow,omitempty"`
	// Promote is a stored request from before `replaceNow`, and means the same. It takes no new value.
	// +kubebuilder:validation:MaxLength=253
	Promote string `json:"promote,omitempty"`
	// SkipAfter is `promote`. It names the one revision or restart that skips `after`, windows, freezes and the canary.
	// The pool stays full.
	// +kubebuilder:validation:MaxLength=253
	SkipAfter string `json:"skipAfter,omitempty"`
	// Undo is set by the plugin's `undo`. The pool goes back to a revision that it has passed, with no soak, approval or window.
	// +kubebuilder:validation:MaxLength=253
	Undo string `json:"undo,omitempty"`
	// Abort fails the rollout in flight. Each new value, such as the time, asks once.
	// +kubebuilder:validation:MaxLength=253
	Abort string `json:"abort,omitempty"`
	// Retry starts a failed rollout again. Each new value asks once.
	// +kubebuilder:validation:MaxLength=253
	Retry string `json:"retry,omitempty"`
	// Restart replaces every member with the lock open, after the pool's preflight and steps. Each new value asks once.
	// +kubebuilder:validation:MaxLength=253
	Restart string `json:"restart,omitempty"`
	// RequestedBy is the user who made the request in `requestedFor`. An admission policy refuses any name but the user's own.
	// +kubebuilder:validation:MaxLength=1024
	RequestedBy string `json:"requestedBy,omitempty"`
	// RequestedFor is that request, such as `approve=rev-2`. Any other request is recorded as made by an unknown user.
	// +kubebuilder:validation:MaxLength=300
	RequestedFor string `json:"requestedFor,omitempty"`
}

// Phase is where a pool stands.
type Phase string

// The phases.
const (
	PhaseSteady    Phase = "Steady"
	PhaseWaiting   Phase = "Waiting"
	PhasePreflight Phase = "Preflight"
	PhaseCanary    Phase = "Canary"
	PhaseRolling   Phase = "Rolling"
	PhaseVerifying Phase = "Verifying"
	PhasePaused    Phase = "Paused"
	PhaseFailed    Phase = "Failed"
)

// The kstatus conditions.
const (
	ConditionReady       = "Ready"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
)

// ConditionAvailable is true while a new claim would be served.
const ConditionAvailable = "Available"

// Why a pool is not Available, besides ReasonClaimRefused.
const (
	ReasonNoPool        = "NoPool"
	ReasonNoTemplate    = "NoTemplate"
	ReasonNoReadyMember = "NoReadyMember"
)

// Why a pool is Failed.
const (
	ReasonInvalidSettings  = "InvalidSettings"
	ReasonDoesNotBoot      = "DoesNotBoot"
	ReasonClaimRefused     = "ClaimRefused"
	ReasonCopyRefused      = "CopyRefused"
	ReasonDeadlineExceeded = "ProgressDeadlineExceeded"
	ReasonStepFailed       = "StepFailed"
	ReasonCanaryFailed     = "CanaryFailed"
	ReasonInconclusive     = "Inconclusive"
	ReasonAborted          = "Aborted"
	ReasonUndone           = "Undone"
	ReasonBreaker          = "Breaker"
	ReasonPeerFailed       = "PeerFailed"
	ReasonPromotionFailed  = "PromotionFailed"
)

// Why a pool is Waiting, where a person should know.
const (
	// ReasonPendingDeletion is a pool that has left the settings and will be deleted.
	ReasonPendingDeletion = "PendingDeletion"
	// ReasonAwaitingApproval is a revision that nothing but `approve` holds back.
	ReasonAwaitingApproval = "AwaitingApproval"
	// ReasonOutsideWindow and ReasonFrozen are a rollout that starts by itself later.
	ReasonOutsideWindow = "OutsideWindow"
	ReasonFrozen        = "Frozen"
)

// PoolRolloutStatus is what the module last saw and decided.
type PoolRolloutStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Phase is Steady, Waiting, Preflight, Canary, Rolling, Verifying, Paused or Failed.
	Phase Phase `json:"phase,omitempty"`
	// Reason says in one word why the phase is Failed or, where a person should know, Waiting.
	Reason string `json:"reason,omitempty"`
	// Message says what is happening or, in agent-sandbox's or the kubelet's words, what is wrong.
	Message string `json:"message,omitempty"`
	// Locked mirrors the lock.
	// +optional
	Locked bool `json:"locked"`
	// Revision is the last one that the lock opened at.
	Revision string `json:"revision,omitempty"`
	// TargetRevision is the one that the pool is due to be on.
	TargetRevision string `json:"targetRevision,omitempty"`
	// ServingRevision is the one that every claim gets now. It is empty while the members are mixed or unknown.
	ServingRevision string `json:"servingRevision,omitempty"`
	// Preview holds blue-green's full set of the target, before the switch.
	Preview *SidePool `json:"preview,omitempty"`
	// Previous holds the old set after the switch, for keepPrevious.
	Previous *SidePool `json:"previous,omitempty"`
	// Rollout is the one in flight, or Failed.
	Rollout *RolloutStatus `json:"rollout,omitempty"`
	// LastGood is the revision that the pool would go back to.
	LastGood *LastGood `json:"lastGood,omitempty"`
	// Applying is true while the pool's template has yet to become what it is due to be.
	Applying bool `json:"applying,omitempty"`
	// RefusesClaims is a revision that is stopped, because it would refuse claims like those that the pool is serving.
	RefusesClaims *RevisionRef `json:"refusesClaims,omitempty"`
	// Requests says what has become of those in the spec.
	Requests RequestsStatus `json:"requests,omitempty"`
	// Pending is a revision that waits to become the target.
	Pending *Pending `json:"pending,omitempty"`
	// Promotion is the last image of the previous stage that was written to Git or Argo CD.
	Promotion *Promotion `json:"promotion,omitempty"`
	// DeletionPolicy is set while the pool is managed.
	DeletionPolicy string `json:"deletionPolicy,omitempty"`
	// DeleteAt is when the pool will be deleted, unless its entry returns to the settings.
	DeleteAt *metav1.Time `json:"deleteAt,omitempty"`

	// Replicas is the size that the pool asks for.
	// +optional
	Replicas int `json:"replicas"`
	// UpdatedReplicas counts the members built from the target.
	// +optional
	UpdatedReplicas int `json:"updatedReplicas"`
	// StaleReplicas counts the other members.
	// +optional
	StaleReplicas int `json:"staleReplicas"`
	// ReadyReplicas counts the Ready members, those set aside included.
	// +optional
	ReadyReplicas int `json:"readyReplicas"`
	// SetAsideReplicas counts the members that serve claims without filling a slot.
	SetAsideReplicas int `json:"setAsideReplicas,omitempty"`
	// Floor is the number of Ready members that no deletion of ours goes below.
	Floor int `json:"floor,omitempty"`
	// OutdatedClaims counts the pool's claims whose sandbox runs an older revision, or one that is unknown.
	OutdatedClaims int `json:"outdatedClaims,omitempty"`
	// Claimed says more about those.
	Claimed ClaimedStatus `json:"claimed,omitempty"`
	// RefusedClaims counts the claims on the pool that agent-sandbox refuses.
	RefusedClaims int `json:"refusedClaims,omitempty"`
	// Claims counts those that have a sandbox now.
	Claims int `json:"claims,omitempty"`
	// ColdClaims counts the claims that have a sandbox now, and had to wait for its boot.
	ColdClaims int `json:"coldClaims,omitempty"`
	// RecentClaims counts the last 20 claims on the live revision, as far as they are of the last half hour.
	// +optional
	RecentClaims Arm `json:"recentClaims,omitzero"`
	// Canary is there from the first stage of a canary until the rollout has succeeded or is replaced.
	Canary *CanaryStatus `json:"canary,omitempty"`
	// Members counts the members by what they were built from.
	Members []MemberKind `json:"members,omitempty"`
	// BlockClaimsUntil shuts the claim gate. It is renewed while needed, so the gate opens by itself without us.
	BlockClaimsUntil *metav1.Time `json:"blockClaimsUntil,omitempty"`

	Health Health `json:"health,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Checks are the steps that the next revision has to pass.
	Checks []Check `json:"checks,omitempty"`
	// Steps are those of the latest rollout, in order.
	Steps []StepStatus `json:"steps,omitempty"`
	// PreflightPod names the Pod of a failed preflight, for as long as that is kept for its log.
	PreflightPod string `json:"preflightPod,omitempty"`
	// History holds the last ten rollouts, newest first.
	History []Outcome `json:"history,omitempty"`

	// Rollouts counts those that have begun.
	Rollouts int `json:"rollouts,omitempty"`
	// Totals counts those that have ended, by outcome.
	Totals map[string]int `json:"totals,omitempty"`

	// Observed identifies the inputs that this status answers.
	Observed Inputs `json:"observed,omitempty"`
	// Shard is that of the operator which wrote this status. The default one has no name.
	Shard string `json:"shard,omitempty"`
	// OperatorNamespace is where that operator runs.
	OperatorNamespace string `json:"operatorNamespace,omitempty"`
	// LastError is why the operator cannot read or write the pool's objects, while it tries again.
	LastError string `json:"lastError,omitempty"`
	// Memory is where earlier releases kept part of a pool's record. It is read once, at the upgrade, and never written.
	// +kubebuilder:pruning:PreserveUnknownFields
	Memory *runtime.RawExtension `json:"memory,omitempty"`
}

// ClaimedStatus is about the claimed sandboxes that are not on the current revision.
type ClaimedStatus struct {
	// Unknown counts those that match no revision which the pool remembers.
	Unknown int `json:"unknown,omitempty"`
	// NotUpdated counts the suspended ones that `claimed.updateSuspended` has to skip.
	NotUpdated int `json:"notUpdated,omitempty"`
	// Message says why one of them is skipped, or why a claim cannot be labelled.
	Message string `json:"message,omitempty"`
	// AlertAt is when the first of them has been outdated for `claimed.alertAfter`.
	AlertAt *metav1.Time `json:"alertAt,omitempty"`
}

// RevisionRef is what a request needs to name a revision.
type RevisionRef struct {
	Revision string `json:"revision"`
	// ID names the content, where two share a name.
	ID string `json:"id"`
}

// Pending is a revision that is not the pool's target yet.
type Pending struct {
	Revision string `json:"revision"`
	// ID names the content, for `approve` and `promote` where two share a name.
	ID string `json:"id"`
	// Content is the ID of the ControllerRevision that holds its template.
	Content string `json:"content,omitempty"`
	// Pins say which ConfigMaps, Secrets and images it would boot from.
	Pins []Pin `json:"pins,omitempty"`
	// Changes names the ConfigMaps' keys and the digests in which it differs from the last good revision.
	Changes string `json:"changes,omitempty"`
	// Until is when the soak or the freeze ends, or the window opens.
	Until *metav1.Time `json:"until,omitempty"`
	// NeedsApproval is true while only `approve` or the soak holds it back.
	NeedsApproval bool `json:"needsApproval,omitempty"`
}

// Promotion is an image on its way to the pool's template.
type Promotion struct {
	// Image is the one that the previous stage has passed.
	Image string `json:"image"`
	// Commit is that of the branch which has the image.
	Commit string `json:"commit,omitempty"`
	// PullRequest is the URL of the pull request.
	PullRequest string `json:"pullRequest,omitempty"`
	// Arrived is true once the pool's template has had the image.
	Arrived bool `json:"arrived,omitempty"`
}

// MemberKind counts members that were built alike.
type MemberKind struct {
	// Kind joins agent-sandbox's hashes and the name servers that it injected.
	Kind        string `json:"kind"`
	Fingerprint string `json:"fingerprint"`
	Revision    string `json:"revision"`
	Stale       bool   `json:"stale,omitempty"`
	Count       int    `json:"count"`
	Ready       int    `json:"ready"`
}

// HealthStatus is ordered Healthy < Progressing < Unknown < Unhealthy.
type HealthStatus string

// The health statuses, best first.
const (
	Healthy     HealthStatus = "Healthy"
	Progressing HealthStatus = "Progressing"
	Unknown     HealthStatus = "Unknown"
	Unhealthy   HealthStatus = "Unhealthy"
)

// Health says whether claims are served, in any phase. It is the worst of the issues.
type Health struct {
	Status HealthStatus `json:"status,omitempty"`
	Issues []string     `json:"issues,omitempty"`
}

// How a rollout ended.
const (
	OutcomeSucceeded  = "Succeeded"
	OutcomeFailed     = "Failed"
	OutcomeAborted    = "Aborted"
	OutcomeSuperseded = "Superseded"
	// OutcomeRecreated is a managed pool that was filled again after someone had deleted it.
	OutcomeRecreated = "Recreated"
)

// Outcome is a rollout that has ended.
type Outcome struct {
	// Number counts the pool's rollouts from 1. The revision that a running pool was found on has 0.
	Number   int      `json:"number"`
	Revision Revision `json:"revision"`
	// Outcome is Succeeded, Failed, Aborted, Superseded or Recreated.
	Outcome    string      `json:"outcome"`
	Message    string      `json:"message,omitempty"`
	StartedAt  metav1.Time `json:"startedAt"`
	FinishedAt metav1.Time `json:"finishedAt"`
	// Restart is true for one that replaced the members with the same revision.
	Restart bool `json:"restart,omitempty"`
	// ApprovedBy is the user who approved it, or `unknown`. It is empty where nobody did.
	ApprovedBy string `json:"approvedBy,omitempty"`
	// PromotedBy is the user who promoted it, or `unknown`.
	PromotedBy string `json:"promotedBy,omitempty"`
	// UndoneBy is the user whose `undo` went back to it, or `unknown`.
	UndoneBy string `json:"undoneBy,omitempty"`
}

// Revision identifies a template's content.
type Revision struct {
	Name string `json:"name"`
	// Template is the name of the SandboxTemplate.
	Template string `json:"template"`
	// Fingerprint covers what a member is built from. Members of another fingerprint are stale.
	Fingerprint string `json:"fingerprint"`
	// Digest covers the whole template, its policies and its name included.
	Digest string `json:"digest"`
	// Content is the ID of the ControllerRevision that holds it.
	Content string `json:"content"`
	// Source identifies the template in the settings, before a pool's overrides.
	Source string `json:"source,omitempty"`
	// Sum covers the Pod spec and the volumes, by which a claimed sandbox is recognised.
	Sum string `json:"sum,omitempty"`
	// UnpinnedSum is that of a sandbox which was built before an image was pinned as it was found.
	UnpinnedSum string `json:"unpinnedSum,omitempty"`
	// Images lists those of its containers as the team spells them, with a space between them.
	Images string `json:"images,omitempty"`
	// Pins say which ConfigMaps, Secrets and images it boots from.
	Pins []Pin `json:"pins,omitempty"`
	// Changes names the ConfigMaps' keys and the digests in which it differs from the last good revision.
	Changes string `json:"changes,omitempty"`
}

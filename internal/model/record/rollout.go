package record

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// State is where a pool stands. Those from Pinning to Failed are a rollout's, and are stored with it.
// Package rollout has the table of what leads to what.
type State string

// The states.
const (
	// Unknown: something could not be read or written. Nothing changes, but the lock may close.
	Unknown State = "Unknown"
	// Blocked: the entry is invalid, or something that the pool needs is missing.
	Blocked State = "Blocked"
	// Finalizing: the pool has left the settings.
	Finalizing State = "Finalizing"

	// Steady: every member is on the target.
	Steady State = "Steady"
	// Renewing: so they are, but some have reached maxAge.
	Renewing State = "Renewing"

	// Pinning: the target's ConfigMaps and Secrets are copied, once the edits have ceased.
	Pinning State = "Pinning"
	// Preflight: a throwaway sandbox of the target boots, and is checked.
	Preflight State = "Preflight"
	// Waiting: the rollout needs a window, or the end of a freeze or a pause.
	Waiting State = "Waiting"
	// BeforeRoll: the beforeRoll steps run.
	BeforeRoll State = "BeforeRoll"
	// Canary: a share of the claims gets the target, if the entry asks for that.
	Canary State = "Canary"
	// Preview: a full set of the target boots beside a blue-green pool, and waits for approval.
	Preview State = "Preview"
	// Applying: the template and the pool are written.
	Applying State = "Applying"
	// Rolling: stale members are replaced.
	Rolling State = "Rolling"
	// Verifying: the verify steps run.
	Verifying State = "Verifying"
	// CheckingRollback: the rollout has failed, and a throwaway sandbox shows that the last good revision still boots.
	CheckingRollback State = "CheckingRollback"
	// RollingBack: the pool goes back to that revision.
	RollingBack State = "RollingBack"
	// Failed: it has gone back, or has halted.
	Failed State = "Failed"
)

// Kind says what a rollout is for.
type Kind string

// The kinds of rollout.
const (
	// Update brings a new revision.
	Update Kind = ""
	// Repair is a return to the last good revision, which needs no checks.
	Repair Kind = "Repair"
	// Recreate is the repair of a managed pool that someone has deleted.
	Recreate Kind = "Recreate"
	// Restart replaces the members with the same revision. Every claim gets that throughout, so the lock stays open.
	Restart Kind = "Restart"
)

// Start says whether a rollout has had its window.
type Start string

// The values of Start.
const (
	// Started needs no window any more.
	Started Start = ""
	// Held has waited from the beginning, and no receiver has been told of it.
	Held Start = "Held"
	// HeldAgain had started, and was stopped before it had touched the pool.
	HeldAgain Start = "HeldAgain"
)

// Rollout is one attempt to bring a pool to a target.
type Rollout struct {
	Number    int               `json:"number"`
	Kind      Kind              `json:"kind,omitempty"`
	State     State             `json:"state"`
	Start     Start             `json:"start,omitempty"`
	Target    v1alpha1.Revision `json:"target"`
	StartedAt metav1.Time       `json:"startedAt"`
	// Entry and Rules are the entry's checksums.
	Entry string `json:"entry,omitempty"`
	Rules string `json:"rules"`
	// RestartBefore is the time of creation before which a Restart replaces a member.
	RestartBefore *metav1.Time `json:"restart,omitempty"`
	Canary        *CanaryRun   `json:"canary,omitempty"`
	// Tags lists the images that the preflight boots without a digest, to see what their tags point at.
	Tags []string `json:"tags,omitempty"`
	// RollbackChecked is true once the last good revision has been seen to boot again.
	RollbackChecked bool `json:"rollbackChecked,omitempty"`
	// Booted is true once a sandbox of the target has been seen to work.
	Booted bool `json:"booted,omitempty"`
	// Previewed is true once a full set of it has been Ready, and Announced once the wait for approval has had its notice.
	Previewed bool `json:"previewed,omitempty"`
	Announced bool `json:"announced,omitempty"`
	// SwitchesBack is true where the target's old members are still Ready in their side pool, so that it needs no preflight.
	SwitchesBack bool `json:"switchesBack,omitempty"`
	// LiveAt is since when the template, in that edition, has built the target.
	LiveAt  *metav1.Time `json:"liveAt,omitempty"`
	Edition string       `json:"edition,omitempty"`
	// Probes counts the new members that looked stale and were replaced to make sure.
	Probes  int      `json:"probes,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
}

// Repairs reports whether the rollout is a return to the last good revision.
func (r *Rollout) Repairs() bool { return r.Kind == Repair || r.Kind == Recreate }

// RollbackTo returns where a failure takes the pool, or nil.
func (r *Rollout) RollbackTo() *v1alpha1.Revision {
	if r.Failure == nil {
		return nil
	}
	return r.Failure.RollbackTo
}

func (r *Rollout) valid() bool {
	switch r.State {
	case Pinning, Preflight, Waiting, BeforeRoll, Canary, Preview, Applying:
		return r.Failure == nil
	case Rolling, Verifying:
		return r.Failure == nil && r.LiveAt != nil
	case CheckingRollback, RollingBack, Failed:
		return r.Failure != nil
	}
	return false
}

// Failure is why a rollout stopped.
type Failure struct {
	Reason     string             `json:"reason"`
	Message    string             `json:"message"`
	RollbackTo *v1alpha1.Revision `json:"rollbackTo,omitempty"`
	// KeptUntil is how long the preflight's Pod stays, so that its log can be read.
	KeptUntil *metav1.Time `json:"keptUntil,omitempty"`
}

// CanaryRun is the stored part of a canary.
type CanaryRun struct {
	CanaryCounts
	// Since is when the first stage began.
	Since metav1.Time `json:"since"`
	// Stage is an index of the entry's. StartedAt is nil until it has begun.
	Stage     int          `json:"stage"`
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// ClockAt is where its timeout counts from. It is nil while the pool is paused or blocked.
	ClockAt *metav1.Time `json:"clockAt,omitempty"`
	// EnoughAt is when it had minClaims.
	EnoughAt *metav1.Time `json:"enoughAt,omitempty"`
	// Joined counts its members. Each is stored before it joins, so a crash can lose one but never add one.
	Joined int `json:"joined,omitempty"`
	// Earlier counts the canary claims of the stages before it.
	Earlier int `json:"earlier,omitempty"`
}

// CanaryCounts is what a canary has seen.
type CanaryCounts struct {
	// SidePool builds the canary members. Its template has its name.
	SidePool string `json:"sidePool"`
	// Attempt counts the stages that have begun, and Served the warm claims in the last of them.
	Attempt int          `json:"attempt,omitempty"`
	Served  int          `json:"served,omitempty"`
	Canary  v1alpha1.Arm `json:"canary"`
	Stable  v1alpha1.Arm `json:"stable"`
	// CanaryFailures and StableFailures name the first sandboxes that have failed, so that a restart can tell them from new ones.
	// Each lists short hashes of UIDs, with a space after each.
	CanaryFailures string `json:"canaryFailures,omitempty"`
	StableFailures string `json:"stableFailures,omitempty"`
}

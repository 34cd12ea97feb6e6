// Package plan makes every decision, as pure functions of the settings, what was
// observed, and the time. It imports no client, no hook runtime and no clock.
//
// A decision that must survive a crash goes into the status in one run, and is
// acted on in the next. That also puts the gauge, which the runtime sets after
// a run, ahead of the template.
package plan

import (
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// Input is all that is known about one pool.
type Input struct {
	Now   time.Time
	Entry *settings.Pool
	// LockRefusal says why the Secret that should be the lock cannot be.
	LockRefusal string
	// Unavailable says why agent-sandbox cannot be asked at all.
	Unavailable string

	// Rollout is never nil, and empty before the PoolRollout exists.
	Rollout *snapshot.Rollout
	// Turn is the result of Promote, and Checked the API server's verdict on the content that it grants.
	Turn    Turn
	Checked *v1alpha1.Checked

	Pool *snapshot.Pool
	// Templates holds those that exist among the one that the pool points at and the ones that it may move to.
	Templates map[string]*Template
	// Members includes those being deleted, which still hold their slots.
	Members []Member
	// Claimed holds the claimed sandboxes of the pool's template.
	Claimed []*snapshot.Sandbox
	// Lock is nil where there is none, or its parts disagree.
	Lock *snapshot.LockState
	// Peers are the pools that use the same template. This one may be among them.
	Peers []Peer
	// Preflight is the sandbox of the rollout's own preflight, once there is one.
	Preflight *snapshot.Sandbox
	// Unprobed says that a container of the preflight sandbox, or else of the live template, is Ready as soon as it starts.
	// Snapshots do not know, so a plan from them only asks for a look too soon.
	Unprobed bool
	// Cause answers Plan.Diagnose. Until it does, the last one stands.
	Cause *v1alpha1.Cause
	// Allowance is how many replacements the pool may have in flight.
	Allowance Allowance
}

// Template is a live SandboxTemplate.
type Template struct {
	Row      *snapshot.Template
	Revision v1alpha1.Revision
}

// Member is a Sandbox of the pool, with the revision that it was built from.
type Member struct {
	*snapshot.Sandbox
	Fingerprint string
}

// Peer is another pool on the same template.
type Peer struct {
	Name   string
	Status *v1alpha1.PoolRolloutStatus
}

// Plan is what to write for one pool, in the order of its fields.
type Plan struct {
	Lock snapshot.LockState
	// Retire is a template that the pool is about to leave.
	Retire string
	// DropStep is a step whose Job or AnalysisRun must stop.
	DropStep *v1alpha1.ActiveStep
	Status   v1alpha1.PoolRolloutStatus

	Template *v1alpha1.Revision
	Pool     *PoolSpec
	// Preflight names the throwaway template and pool that should exist. Any other must go.
	Preflight string
	Moves

	// Diagnose is a sandbox whose Pod should be read.
	Diagnose *snapshot.Sandbox
	// Nudge asks to retry the Pods that a quota refused.
	Nudge bool
	// Demand is the pool's claim on maxConcurrentReplacements, after these writes.
	Demand Demand
	// UsesPeers is true when the plan would be unsafe on an old view of the peers.
	UsesPeers bool
	// Again is true when the next step needs nothing but this status to be stored.
	Again bool
}

// PoolSpec is the part of a SandboxWarmPool that we set.
type PoolSpec struct {
	Template string
	// Replicas is nil where an autoscaler owns it.
	Replicas    *int
	GracePeriod int
}

// Moves are the writes to Sandboxes.
type Moves struct {
	// Restore puts a member back in its slot.
	Restore  []Member
	Delete   []Member
	SetAside []Member
	// Lend deletes a member but keeps its slot empty, and Release lets the pool refill it.
	Lend    []Member
	Release []Member
}

// Any reports whether there is a write to make.
func (m Moves) Any() bool {
	return len(m.Restore)+len(m.Delete)+len(m.SetAside)+len(m.Lend)+len(m.Release) > 0
}

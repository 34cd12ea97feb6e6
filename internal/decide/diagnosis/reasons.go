// Package diagnosis says why a sandbox is not Ready, and how long that may go on before it counts against its revision.
package diagnosis

import (
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// The reasons of a record.Cause.
const (
	Starting      = "Starting"
	BadImage      = "BadImage"
	PullFailing   = "PullFailing"
	Crashing      = "Crashing"
	CrashLoop     = "CrashLoop"
	ProbeFailing  = "ProbeFailing"
	Unschedulable = "Unschedulable"
	MissingObject = "MissingObject"
	Quota         = "Quota"
	Refused       = "Refused"
	InvalidPod    = "InvalidPod"
	NoReplacement = "NoReplacement"
	Gated         = "Gated"
	// Disrupted is a Pod that is being evicted, preempted or deleted. agent-sandbox makes another.
	Disrupted = "Disrupted"
	// PodLost is one that its node has ended. It stays, so its Sandbox has to be replaced.
	PodLost = "PodLost"
	// Exited is a container that has exited and is not restarted. Its Sandbox has to be replaced too.
	Exited = "Exited"
	// Recreated is a Pod that has failed under failedPodPolicy: Recreate. agent-sandbox makes another.
	Recreated = "Recreated"
)

// What is missing may be on its way in the same sync, and a registry may be down for a moment.
// Other causes get the whole deadline: a node may be added, or a quota raised.
var patience = map[string]time.Duration{
	BadImage:      0,
	CrashLoop:     0,
	Exited:        0,
	InvalidPod:    0,
	MissingObject: 30 * time.Second,
	Refused:       30 * time.Second,
	PullFailing:   2 * time.Minute,
}

// Patience returns the age of a sandbox at which a cause fails its revision, if it does so before the deadline.
func Patience(cause *record.Cause) (age time.Duration, final bool) {
	age, final = patience[cause.Reason]
	return age, final
}

// ProbationTime is how long the first sandbox of a revision without probes must stay Ready.
// A kubelet can report a container that exits at once as Ready for about a second.
const ProbationTime = 3 * time.Second

package plan

import (
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// Why a sandbox is not Ready.
const (
	CauseStarting      = "Starting"
	CauseBadImage      = "BadImage"
	CausePullFailing   = "PullFailing"
	CauseCrashing      = "Crashing"
	CauseCrashLoop     = "CrashLoop"
	CauseProbeFailing  = "ProbeFailing"
	CauseUnschedulable = "Unschedulable"
	CauseMissingObject = "MissingObject"
	CauseQuota         = "Quota"
	CauseRefused       = "Refused"
	CauseInvalidPod    = "InvalidPod"
	CauseNoReplacement = "NoReplacement"
)

// patience is the age of a sandbox at which a cause is final. What is missing may
// be on its way in the same sync, and a registry may be down for a moment. Other
// causes get the whole deadline: a node may be added, or a quota raised.
var patience = map[string]time.Duration{
	CauseBadImage:      0,
	CauseCrashLoop:     0,
	CauseInvalidPod:    0,
	CauseMissingObject: 30 * time.Second,
	CauseRefused:       30 * time.Second,
	CausePullFailing:   2 * time.Minute,
}

// quietStart is how long a sandbox that shows no trouble may take before its Pod is read.
const quietStart = 10 * time.Second

func (p *planner) oldestUnready(old func(Member) bool) *snapshot.Sandbox {
	var oldest *snapshot.Sandbox
	for _, member := range p.members {
		if old(member) || member.Ready {
			continue
		}
		if oldest == nil || (member.Troubled && !oldest.Troubled) || (member.Troubled == oldest.Troubled && member.Created < oldest.Created) {
			oldest = member.Sandbox
		}
	}
	return oldest
}

// diagnose asks why a sandbox is not Ready, once that is worth a read, and returns what is known.
func (p *planner) diagnose(sandbox *snapshot.Sandbox) *v1alpha1.Cause {
	progress := p.memory.Progress
	switch {
	case sandbox == nil:
		// A replacement that never came has no sandbox to ask.
		if progress.Cause != nil && (progress.Cause.Reason != CauseNoReplacement || p.unfilled() <= 0) {
			progress.Cause = nil
		}
		return nil
	case !sandbox.Troubled && p.age(sandbox) < min(quietStart, p.Entry.Strategy.Deadline()/2):
		// Upstream replaces an unready member now and then. The last cause still holds.
		return nil
	}
	p.out.Diagnose = sandbox
	if p.Cause != nil {
		progress.Cause = p.Cause
	}
	p.out.Nudge = progress.Cause != nil && progress.Cause.Reason == CauseQuota
	return progress.Cause
}

func (p *planner) certain(cause *v1alpha1.Cause) bool {
	if cause == nil || p.paused() {
		return false
	}
	wait, final := patience[cause.Reason]
	return final && p.age(p.out.Diagnose) >= wait
}

// trouble returns the cause, unless that is only a slow start.
func trouble(progress *v1alpha1.Progress) *v1alpha1.Cause {
	if progress == nil || progress.Cause == nil || progress.Cause.Reason == CauseStarting {
		return nil
	}
	return progress.Cause
}

func (p *planner) needsRoom() bool {
	cause := trouble(p.memory.Progress)
	return cause != nil && (cause.Reason == CauseQuota || cause.Reason == CauseNoReplacement)
}

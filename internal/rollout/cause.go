package rollout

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

func (p *pool) oldestUnready(old func(Member) bool) *snapshot.Sandbox {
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

// diagnoseInterval is how often the Pod of a sandbox that is not Ready is read. Pods are not watched.
const diagnoseInterval = 3 * time.Second

// diagnose asks why a sandbox is not Ready, once that is worth a read. It returns the cause that was found for this very sandbox, or nil.
func (p *pool) diagnose(sandbox *snapshot.Sandbox) *v1alpha1.Cause {
	progress := p.progress
	switch {
	case sandbox == nil:
		// A replacement that never came has no sandbox to ask.
		if progress.Cause != nil && (progress.Cause.Reason != CauseNoReplacement || p.unfilled() <= 0) {
			progress.Cause = nil
		}
		return nil
	case !sandbox.Troubled && !p.olderThan(sandbox, min(quietStart, p.Entry.Strategy.Deadline()/2)):
		// agent-sandbox replaces an unready member now and then. The last cause still holds.
		return nil
	}
	if p.unready = sandbox; p.due(p.Diagnosis.At, diagnoseInterval) {
		p.reads |= ReadCause
	}
	if p.Diagnosis.SandboxUID != sandbox.UID || p.Diagnosis.Cause == nil {
		return nil
	}
	progress.Cause = p.Diagnosis.Cause
	return progress.Cause
}

// certain reports whether a cause is reason enough to fail the rollout.
func (p *pool) certain(cause *v1alpha1.Cause, sandbox *snapshot.Sandbox) bool {
	if cause == nil || p.gated() {
		return false
	}
	wait, final := patience[cause.Reason]
	return final && p.olderThan(sandbox, wait)
}

// trouble returns the cause, unless that is only a slow start.
func trouble(progress *v1alpha1.Progress) *v1alpha1.Cause {
	if progress == nil || progress.Cause == nil || progress.Cause.Reason == CauseStarting {
		return nil
	}
	return progress.Cause
}

func (p *pool) blockedByQuota() bool {
	cause := trouble(p.progress)
	return cause != nil && cause.Reason == CauseQuota
}

func (p *pool) needsRoom() bool {
	cause := trouble(p.progress)
	return cause != nil && (cause.Reason == CauseQuota || cause.Reason == CauseNoReplacement)
}

// LiveTemplateDoesNotBoot tells a watched pool whose refills are broken. It does not wait for a verdict, because they are already.
func LiveTemplateDoesNotBoot(status *v1alpha1.PoolRolloutStatus) bool {
	rollout, cause := status.Memory.Rollout, trouble(status.Memory.Progress)
	if rollout == nil || rollout.Target.Source != "" {
		return false
	}
	if failure := rollout.Failure; failure != nil {
		return failure.Reason == v1alpha1.ReasonDoesNotBoot || (failure.Reason == v1alpha1.ReasonDeadlineExceeded && !rollout.Booted)
	}
	return cause != nil && !rollout.Booted && cause.Reason != CauseProbeFailing && cause.Reason != CauseNoReplacement
}

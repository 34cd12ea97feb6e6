package rollout

import (
	"cmp"
	"slices"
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
	CauseGated         = "Gated"
	// CauseDisrupted is a Pod that is being evicted, preempted or deleted. agent-sandbox makes another.
	CauseDisrupted = "Disrupted"
	// CausePodLost is one that its node has ended. It stays, so its Sandbox has to be replaced.
	CausePodLost = "PodLost"
	// CauseExited is a container that has exited and is not restarted. Its Sandbox has to be replaced too.
	CauseExited = "Exited"
	// CauseRecreated is a Pod that has failed under failedPodPolicy: Recreate. agent-sandbox makes another.
	CauseRecreated = "Recreated"
)

// patience is the age of a sandbox at which a cause is final. What is missing may
// be on its way in the same sync, and a registry may be down for a moment. Other
// causes get the whole deadline: a node may be added, or a quota raised.
var patience = map[string]time.Duration{
	CauseBadImage:      0,
	CauseCrashLoop:     0,
	CauseExited:        0,
	CauseInvalidPod:    0,
	CauseMissingObject: 30 * time.Second,
	CauseRefused:       30 * time.Second,
	CausePullFailing:   2 * time.Minute,
}

// Patience returns the age of a sandbox at which a cause fails its revision, if it does so before the deadline.
func Patience(cause *v1alpha1.Cause) (age time.Duration, final bool) {
	age, final = patience[cause.Reason]
	return age, final
}

// quietStart is how long a sandbox that shows no trouble may take before its Pod is read.
const quietStart = 10 * time.Second

func (p *pool) oldestUnready(old func(Member) bool) *snapshot.Sandbox {
	var oldest *snapshot.Sandbox
	for _, member := range p.members {
		if !old(member) && !member.Ready {
			oldest = firstToDiagnose(oldest, member.Sandbox)
		}
	}
	return oldest
}

// firstToDiagnose prefers a sandbox that shows trouble, and then the older one. The first argument may be nil.
func firstToDiagnose(a, b *snapshot.Sandbox) *snapshot.Sandbox {
	if a == nil || (b.Troubled && !a.Troubled) || (b.Troubled == a.Troubled && b.Created < a.Created) {
		return b
	}
	return a
}

// diagnoseInterval is how often the Pod of a sandbox that is not Ready is read. Pods are not watched.
const diagnoseInterval = 3 * time.Second

// unbuiltAfter is how long agent-sandbox may take to create a Sandbox before the API server is asked whether it would take one.
const unbuiltAfter = 5 * time.Second

// diagnoseMembers finds out what keeps new members from being Ready, and reports whether that is reason enough to fail.
func (p *pool) diagnoseMembers(old func(Member) bool) (cause *v1alpha1.Cause, certain bool) {
	var unbuilt *snapshot.Template
	if p.unfilled() > 0 {
		unbuilt = p.live
	}
	return p.diagnose(p.oldestUnready(old), unbuilt)
}

func (p *pool) diagnosePreflight(objects PreflightObjects) (cause *v1alpha1.Cause, certain bool) {
	switch sandbox := objects.Sandbox; {
	case sandbox == nil:
		return p.diagnose(nil, objects.Template)
	case !sandbox.Ready:
		return p.diagnose(sandbox, nil)
	}
	return p.diagnose(nil, nil)
}

// diagnose asks about a sandbox that is not Ready or else a template that nothing is built from, once that is worth a read.
func (p *pool) diagnose(sandbox *snapshot.Sandbox, unbuilt *snapshot.Template) (cause *v1alpha1.Cause, certain bool) {
	progress := p.progress
	if progress.LastCause == nil && !p.awaitsSurvivor() {
		// There has been progress since the last trouble.
		progress.FailedPods = nil
	}
	var uid string
	var since time.Time
	switch {
	case sandbox != nil && (sandbox.Troubled || sandbox.Canary() || p.olderThan(sandbox, min(quietStart, p.Entry.Strategy.Deadline()/2))):
		p.unready, uid, since = sandbox, sandbox.UID, time.Unix(sandbox.Created, 0)
	case sandbox == nil && unbuilt != nil && p.reached(progress.At.Add(min(unbuiltAfter, p.Entry.Strategy.Deadline()/2))):
		p.unbuilt, uid, since = unbuilt, unbuilt.UID, progress.At.Time
	case sandbox == nil && unbuilt == nil:
		progress.Cause = nil
		fallthrough
	default:
		// agent-sandbox replaces an unready member now and then. The last cause still holds.
		return nil, false
	}
	// A canary member that is not Ready is deleted at once, so there is no later chance to ask.
	lastChance := sandbox != nil && sandbox.Canary() && p.Diagnosis.UID != uid
	if lastChance || p.due(p.Diagnosis.At, diagnoseInterval) {
		p.reads |= ReadCause
	}
	if p.Diagnosis.UID != uid || p.Diagnosis.Cause == nil {
		return nil, false
	}
	cause = new(*p.Diagnosis.Cause)
	cause.Log = ""
	p.countFailedPod(cause)
	wait, final := Patience(cause)
	if p.podsKeepExiting() && (p.exited(cause) || mayBeBooting(cause)) {
		cause, wait, final = p.causeOfExits(), 0, true
	} else if p.exited(cause) {
		final = false
	}
	progress.Cause = cause
	progress.LastCause = cmp.Or(trouble(progress), progress.LastCause)
	return cause, final && !p.gated() && p.reached(since.Add(wait))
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
	return cause != nil && !rollout.Booted && !slices.Contains([]string{CauseProbeFailing, CauseNoReplacement, CauseGated, CauseDisrupted, CausePodLost}, cause.Reason)
}

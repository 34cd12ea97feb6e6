package rollout

import (
	"cmp"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

const (
	// quietStart is how long a sandbox that shows no trouble may take before its Pod is read.
	quietStart = 10 * time.Second
	// diagnoseInterval is how often the Pod of a sandbox that is not Ready is read. Pods are not watched.
	diagnoseInterval = 3 * time.Second
	// unbuiltAfter is how long agent-sandbox may take to create a Sandbox before the API server is asked whether it would take one.
	unbuiltAfter = 5 * time.Second
)

// diagnoser finds out what keeps new sandboxes from being Ready, and notes it in the progress.
// Its methods return a failure where that is reason enough for one.
type diagnoser struct {
	*pool
	out *output
}

func (d diagnoser) ofMembers(old func(Member) bool) *record.Failure {
	var unready *snapshot.Sandbox
	for _, member := range d.claimable {
		if !old(member) && !member.Ready {
			unready = firstToDiagnose(unready, member.Sandbox)
		}
	}
	if d.unfilled() > 0 {
		return d.of(unready, d.live)
	}
	return d.of(unready, nil)
}

// firstToDiagnose prefers a sandbox that shows trouble, and then the older one. The first argument may be nil.
// The name breaks a tie, so that the decision after a read asks about the same one.
func firstToDiagnose(a, b *snapshot.Sandbox) *snapshot.Sandbox {
	if a == nil || (b.Troubled && !a.Troubled) {
		return b
	}
	if b.Troubled == a.Troubled && cmp.Or(cmp.Compare(b.Created, a.Created), cmp.Compare(b.Name, a.Name)) < 0 {
		return b
	}
	return a
}

// of asks about a sandbox that is not Ready or else a template that nothing is built from, once that is worth a read.
func (d diagnoser) of(sandbox *snapshot.Sandbox, unbuilt *snapshot.Template) *record.Failure {
	progress, half := d.record.Progress, d.Entry.Strategy.Deadline()/2
	if progress.LastCause == nil && !d.awaitsSurvivor() {
		// There has been progress since the last trouble.
		progress.FailedPods = nil
	}
	var uid string
	var since time.Time
	switch {
	case sandbox != nil && (sandbox.Troubled || sandbox.Canary() || d.olderThan(sandbox, min(quietStart, half))):
		d.out.unready, uid, since = sandbox, sandbox.UID, time.Unix(sandbox.Created, 0)
	case sandbox == nil && unbuilt != nil && d.reached(progress.At.Add(min(unbuiltAfter, half))):
		d.out.unbuilt, uid, since = unbuilt, unbuilt.UID, progress.At.Time
	case sandbox == nil && unbuilt == nil:
		progress.Cause = nil
		return nil
	default:
		// agent-sandbox replaces an unready member now and then. The last cause still holds.
		return nil
	}
	// A canary member that is not Ready is deleted at once, so there is no later chance to ask.
	lastChance := sandbox != nil && sandbox.Canary() && d.Diagnosis.UID != uid
	if lastChance || d.due(d.Diagnosis.At, diagnoseInterval) {
		d.out.reads |= ReadCause
	}
	if d.Diagnosis.UID != uid || d.Diagnosis.Cause == nil {
		return nil
	}
	return d.judge(*d.Diagnosis.Cause, since)
}

// judge takes in the cause of a sandbox, or of the lack of one, that has lasted since a time.
func (d diagnoser) judge(found record.Cause, since time.Time) *record.Failure {
	found.Log, found.Message = "", revision.TeamsNames(found.Message)
	cause, progress := &found, d.record.Progress
	d.countFailedPod(cause)
	wait, final := diagnosis.Patience(cause)
	mayBeBooting := cause.Reason == diagnosis.Starting || cause.Reason == diagnosis.ProbeFailing
	if d.podsKeepExiting() && (d.exited(cause) || mayBeBooting) {
		cause, wait, final = d.causeOfExits(), 0, true
	} else if d.exited(cause) {
		final = false
	}
	progress.Cause = cause
	progress.LastCause = cmp.Or(d.trouble(), progress.LastCause)
	if final && !d.paused() && d.reached(since.Add(wait)) {
		return failure(v1alpha1.ReasonDoesNotBoot, "%s", cause.Message)
	}
	return nil
}

package rollout

import (
	"fmt"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// One Pod that fails says nothing about its revision: it is replaced, and the deadline starts again.
const (
	// maxFailedPods is how many may fail in a row, with no progress between them.
	maxFailedPods = 3
	// replaceBackOff is the least age at which a sandbox is replaced after that, so that a pool which cannot fail does not spin.
	replaceBackOff = 30 * time.Second
)

// exited tells a Pod that has failed by itself, where another of its revision may do better.
func (d diagnoser) exited(cause *record.Cause) bool {
	switch cause.Reason {
	case diagnosis.Exited, diagnosis.Recreated:
		return true
	case diagnosis.CrashLoop:
		// A sandbox of the revision that is being built has been seen to work.
		rollout := d.record.Rollout
		return rollout == nil || rollout.Booted || d.state == record.CheckingRollback || d.state == record.RollingBack
	case diagnosis.Crashing, diagnosis.ProbeFailing:
		// A canary member has been Ready, and gets no time to recover.
		return d.out.unready != nil && d.out.unready.Canary()
	}
	return false
}

// countFailedPod counts each Pod once. Those that fail together, as on one node, count as one.
func (d diagnoser) countFailedPod(cause *record.Cause) {
	progress, exited := d.record.Progress, d.exited(cause)
	takenAway := cause.Reason == diagnosis.PodLost || cause.Reason == diagnosis.Disrupted
	if cause.Pod == nil || (!exited && !takenAway) {
		return
	}
	pods := record.FailedPods{FirstAt: *d.stamp()}
	if before := progress.FailedPods; before != nil {
		if cause.Pod.CreatedAt.Before(&before.LastAt) || record.Same(before.Last.Pod, cause.Pod) {
			return
		}
		pods = *before
	}
	pods.Count, pods.LastAt, pods.Last = pods.Count+1, *d.stamp(), *cause
	if exited {
		pods.Exited++
	}
	if pods.Count < maxFailedPods {
		progress.At = *d.stamp()
	}
	progress.FailedPods = &pods
}

func (d diagnoser) podsKeepExiting() bool {
	pods := d.record.Progress.FailedPods
	return pods != nil && pods.Exited >= maxFailedPods
}

// awaitsSurvivor is true after a new member has exited, until another has lived for longer or has served a claim.
// Pods that all exit after a minute could otherwise pass, by being Ready at the same moment.
func (d diagnoser) awaitsSurvivor() bool {
	pods := d.record.Progress.FailedPods
	hasExited := pods != nil && pods.Exited > 0 && pods.Last.Pod != nil
	if d.state != record.Rolling || d.replicas == 0 || !hasExited || d.lastGoodClaim() >= pods.LastAt.Unix() {
		return false
	}
	lived := min(pods.LastAt.Sub(pods.Last.Pod.CreatedAt.Time)+time.Second, d.Entry.Strategy.Deadline()/2)
	return d.count(func(m Member) bool { return !d.old(m) && m.Ready && d.olderThan(m.Sandbox, lived) }) == 0
}

func (d diagnoser) causeOfExits() *record.Cause {
	pods := d.record.Progress.FailedPods
	message := fmt.Sprintf("%d Pods in a row have failed: %s", pods.Count, pods.Last.Message)
	return &record.Cause{Reason: diagnosis.CrashLoop, Message: message}
}

// found returns what was last read about the sandbox that this decision has found unready, or nil.
func (d diagnoser) found() *record.Cause {
	if d.out.unready == nil || d.Diagnosis.UID != d.out.unready.UID {
		return nil
	}
	return d.Diagnosis.Cause
}

// replaceLostPod deletes a new sandbox whose Pod will not recover, so that the revision gets another try.
func (d diagnoser) replaceLostPod() {
	cause, sandbox := d.found(), d.out.unready
	if cause == nil || sandbox.Canary() || d.paused() || !d.replaces() {
		return
	}
	lost := cause.Reason == diagnosis.PodLost || (d.exited(cause) && cause.Reason != diagnosis.Recreated)
	if lost && (!d.podsKeepExiting() || d.olderThan(sandbox, replaceBackOff)) {
		d.out.move(Delete, Member{Sandbox: sandbox})
	}
}

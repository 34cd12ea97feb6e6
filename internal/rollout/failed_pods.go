package rollout

import (
	"fmt"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// One Pod that fails says nothing about its revision: it is replaced, and the deadline starts again.
const (
	// maxFailedPods is how many may fail in a row, with no progress between them.
	maxFailedPods = 3
	// replaceBackOff is the least age at which a sandbox is replaced after that, so that a pool which cannot fail does not spin.
	replaceBackOff = 30 * time.Second
)

// hasWorked reports whether a sandbox of the revision that is being built has ever been seen to work.
func (p *pool) hasWorked() bool {
	rollout := p.record.Rollout
	return rollout == nil || rollout.Booted || p.state == CheckingRollback || p.state == RollingBack
}

// exited tells a Pod that has failed by itself, where another of its revision may do better.
func (p *pool) exited(cause *v1alpha1.Cause) bool {
	switch cause.Reason {
	case CauseExited, CauseRecreated:
		return true
	case CauseCrashLoop:
		return p.hasWorked()
	case CauseCrashing, CauseProbeFailing:
		// A canary member has been Ready, and gets no time to recover.
		return p.unready != nil && p.unready.Canary()
	}
	return false
}

func mayBeBooting(cause *v1alpha1.Cause) bool {
	return cause.Reason == CauseStarting || cause.Reason == CauseProbeFailing
}

// countFailedPod counts each Pod once. Those that fail together, as on one node, count as one.
func (p *pool) countFailedPod(cause *v1alpha1.Cause) {
	exited := p.exited(cause)
	if cause.Pod == nil || (!exited && cause.Reason != CausePodLost && cause.Reason != CauseDisrupted) {
		return
	}
	failed := v1alpha1.FailedPods{FirstAt: *p.stamp()}
	if before := p.progress.FailedPods; before != nil {
		if cause.Pod.CreatedAt.Before(&before.LastAt) || same(before.Last.Pod, cause.Pod) {
			return
		}
		failed = *before
	}
	failed.Count, failed.LastAt, failed.Last = failed.Count+1, *p.stamp(), *cause
	if exited {
		failed.Exited++
	}
	if failed.Count < maxFailedPods {
		p.progress.At = *p.stamp()
	}
	p.progress.FailedPods = &failed
}

func (p *pool) podsKeepExiting() bool {
	return p.progress.FailedPods != nil && p.progress.FailedPods.Exited >= maxFailedPods
}

// awaitsSurvivor is true after a new member has exited, until another has lived for longer or has served a claim.
// Pods that all exit after a minute could otherwise pass, by being Ready at the same moment.
func (p *pool) awaitsSurvivor() bool {
	failed := p.progress.FailedPods
	if p.state != Rolling || p.replicas == 0 || failed == nil || failed.Exited == 0 || failed.Last.Pod == nil {
		return false
	}
	if p.lastGoodClaim() >= failed.LastAt.Unix() {
		return false
	}
	lived := min(failed.LastAt.Sub(failed.Last.Pod.CreatedAt.Time)+time.Second, p.Entry.Strategy.Deadline()/2)
	return p.count(func(m Member) bool { return !p.old(m) && m.Ready && p.olderThan(m.Sandbox, lived) }) == 0
}

func (p *pool) causeOfExits() *v1alpha1.Cause {
	failed := p.progress.FailedPods
	return &v1alpha1.Cause{Reason: CauseCrashLoop, Message: fmt.Sprintf("%d Pods in a row have failed: %s", failed.Count, failed.Last.Message)}
}

// replaceLostPod deletes a new sandbox whose Pod will not recover, so that the revision gets another try.
func (p *pool) replaceLostPod() {
	cause := p.Diagnosis.Cause
	if p.unready == nil || p.unready.Canary() || p.Diagnosis.UID != p.unready.UID || cause == nil || p.gated() || !p.replaces() {
		return
	}
	lost := cause.Reason == CausePodLost || (p.exited(cause) && cause.Reason != CauseRecreated)
	if lost && (!p.podsKeepExiting() || p.olderThan(p.unready, replaceBackOff)) {
		p.move(Delete, Member{Sandbox: p.unready})
	}
}

package rollout

import (
	"slices"
	"strings"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/fleet"
)

// known reports whether enough has been observed to decide.
func (p *pool) known() bool {
	return !p.Loading && p.Unreadable == "" && !p.BackingOff && p.missingReads() == 0
}

func (p *pool) missingReads() (reads Reads) {
	if p.needsLockCheck() {
		reads |= ReadLock
	}
	// The member may be of a template that the cache does not have yet.
	if p.count(func(m Member) bool { return m.Fingerprint == "" }) > 0 {
		reads |= ReadObjects | ReadAdmission
	}
	return reads
}

// unknown changes nothing. A step that is running goes on, and so does the deadline.
func (p *pool) unknown() State {
	if !p.Loading && p.Unreadable == "" && !p.BackingOff {
		p.reads |= p.missingReads()
	}
	inFlight := p.count(Member.SetAside) + len(p.Preflights)
	p.request = fleet.Request{InFlight: inFlight, Want: inFlight, Priority: fleet.PriorityHalted}
	return Unknown
}

// unknownStatus is the last status, with the lock as it is now and what has gone wrong. It is nil if there is no news.
func (p *pool) unknownStatus() *v1alpha1.PoolRolloutStatus {
	trouble := p.Failed
	if p.Unreadable != "" {
		trouble = &v1alpha1.Setback{Message: p.Unreadable}
		trouble.RetryAt.Time = time.Unix(0, 0)
	}
	if !p.BackingOff && p.Unreadable == "" && (!p.locked || p.before.Locked || p.before.Phase == "") {
		return nil
	}
	status := p.before.DeepCopy()
	if earlier := status.Memory.Setback; earlier != nil {
		status.Message = strings.TrimSuffix(strings.TrimSuffix(status.Message, earlier.Message), "; ")
		status.Health.Issues = slices.DeleteFunc(status.Health.Issues, func(issue string) bool { return issue == earlier.Message })
	}
	if status.Phase == "" || (p.locked && status.Phase == v1alpha1.PhaseSteady) {
		status.Phase, status.Message = v1alpha1.PhaseWaiting, ""
	}
	// It is a whole status that says when the lock has opened.
	if state := p.lockState(); state.Locked {
		status.Locked, status.Revision, status.TargetRevision = true, state.Revision, state.TargetRevision
	}
	if status.Memory.Setback = trouble; trouble != nil {
		status.Message = strings.TrimPrefix(status.Message+"; "+trouble.Message, "; ")
		status.Health = v1alpha1.Health{Status: worse(status.Health.Status, v1alpha1.Unknown), Issues: append(status.Health.Issues, trouble.Message)}
	}
	p.setConditions(status)
	return status
}

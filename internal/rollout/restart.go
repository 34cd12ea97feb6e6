package rollout

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// A restart is a rollout of the revision that the pool is on already. It goes through the same
// states, and can fail. Every claim gets that revision throughout, so the lock stays open.

func (p *pool) restarting() bool { return p.record.Rollout != nil && p.record.Rollout.Restart != nil }

// old tells the members that the rollout is to replace.
func (p *pool) old(member Member) bool {
	if p.restarting() {
		return member.Created < p.record.Rollout.Restart.Unix()
	}
	return member.Fingerprint != p.target.Fingerprint
}

func (p *pool) askForRestart(cause string) {
	// Creation times are whole seconds, so the line is drawn at the next one.
	at := p.stamp().Add(time.Second)
	if last := p.record.Requests.RestartedAt; last != nil && !at.After(last.Time) {
		at = last.Add(time.Second)
	}
	p.record.Requests.RestartedAt, p.record.RestartCause = new(metav1.NewTime(at)), cause
}

func (p *pool) restartIsDue() bool { return !p.record.Requests.RestartedAt.Equal(p.record.Restarted) }

func (p *pool) startRestart(before *metav1.Time) {
	p.begin(before)
	p.record.Restarted = p.record.Requests.RestartedAt
}

// endRestartIfOvertaken ends a restart for an abort, another restart or a real rollout. There is nothing to go back to.
func (p *pool) endRestartIfOvertaken() {
	if p.restarting() && (p.aborts() || p.restartIsDue() || !p.needsNoRollout()) {
		p.endRestart()
	}
}

func (p *pool) endRestart() {
	switch {
	case p.record.Rollout.Failure != nil:
	case p.aborts():
		p.conclude(v1alpha1.OutcomeAborted, "the restart was aborted")
	default:
		p.conclude(v1alpha1.OutcomeSuperseded, "superseded by "+p.target.Name)
	}
	p.stopStep("the restart ended")
	p.record.Rollout, p.progress = nil, nil
}

// skipRestartIfDone drops a restart that was asked for during a rollout which has since replaced every member.
func (p *pool) skipRestartIfDone() {
	if asked := p.record.Requests.RestartedAt; asked != nil && len(p.members) > 0 && p.count(func(m Member) bool { return m.Created < asked.Unix() }) == 0 {
		p.record.Restarted = asked
	}
}

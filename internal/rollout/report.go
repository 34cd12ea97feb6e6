package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
)

// report is what the states have to say about the pool.
type report struct {
	phase           v1alpha1.Phase
	reason, message string
	health          v1alpha1.Health
	// stalled is true while a rollout waits for other pools.
	stalled bool
}

// counted is "1 member" or "2 members".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (r *report) say(phase v1alpha1.Phase, format string, args ...any) {
	r.phase, r.message = phase, fmt.Sprintf(format, args...)
}

func (r *report) sayFailed(reason, format string, args ...any) {
	r.say(v1alpha1.PhaseFailed, format, args...)
	r.reason = reason
}

func (r *report) note(status v1alpha1.HealthStatus, issue string) {
	r.health = v1alpha1.Health{Status: worse(r.health.Status, status), Issues: append(r.health.Issues, issue)}
}

func worse(a, b v1alpha1.HealthStatus) v1alpha1.HealthStatus {
	order := []v1alpha1.HealthStatus{v1alpha1.Healthy, v1alpha1.Progressing, v1alpha1.Unknown, v1alpha1.Unhealthy}
	return order[max(0, slices.Index(order, a), slices.Index(order, b))]
}

// completeReport adds what is said in any state.
func (p *pool) completeReport(status *v1alpha1.PoolRolloutStatus) report {
	said := p.report
	failed := said.phase == v1alpha1.PhaseFailed
	if cause := trouble(p.progress); cause != nil && !failed {
		said.message += "; " + cause.Message
		said.note(v1alpha1.Unhealthy, cause.Message)
	}
	if p.restarting() && !failed && p.state != Finalizing {
		if said.message = "restarting: " + said.message; p.record.RestartCause != "" {
			said.message += "; " + p.record.RestartCause
		}
		said.note(v1alpha1.Progressing, "the pool is restarting")
	}
	if gate := p.gateOnWork(); gate != nil && !failed && p.state != Finalizing {
		said.say(v1alpha1.PhasePaused, "%s: %s", gate.message, said.message)
	}
	switch {
	case said.phase == v1alpha1.PhasePaused:
		said.reason = ""
	case p.waiting == nil || said.phase != v1alpha1.PhaseWaiting:
	case p.waiting.reason == gateApproval:
		said.reason = v1alpha1.ReasonAwaitingApproval
	case p.waiting.reason == gateWindow || p.waiting.reason == gateFreeze:
		said.reason = string(p.waiting.reason)
	}
	if p.Failed != nil {
		said.message += "; " + p.Failed.Message
		said.note(v1alpha1.Unknown, p.Failed.Message)
	}
	switch {
	case failed:
		said.note(v1alpha1.Unhealthy, clip.To(p.message, maxMessage))
	case status.Locked:
		said.note(v1alpha1.Progressing, "the pool is locked")
	case status.Pending != nil:
		said.note(v1alpha1.Progressing, status.Pending.Revision+" waits for its turn")
	}
	for _, issue := range p.Promoted.Application.Issues {
		said.note(p.Promoted.Application.Status, issue)
	}
	if status.ReadyReplicas < status.Floor {
		said.note(v1alpha1.Progressing, "fewer members are Ready than the floor")
	}
	said.health.Status = cmp.Or(said.health.Status, v1alpha1.Healthy)
	return said
}

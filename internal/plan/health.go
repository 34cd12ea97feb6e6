package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

var severity = []v1alpha1.HealthStatus{v1alpha1.Healthy, v1alpha1.Progressing, v1alpha1.Unknown, v1alpha1.Unhealthy}

type issue struct {
	status v1alpha1.HealthStatus
	text   string
}

func (p *planner) note(status v1alpha1.HealthStatus, text string) {
	p.issues = append(p.issues, issue{status, text})
}

func (p *planner) setHealth() {
	status := p.status
	switch {
	case status.Phase == v1alpha1.PhaseFailed:
		p.note(v1alpha1.Unhealthy, status.Message)
	case status.Locked:
		p.note(v1alpha1.Progressing, "the pool is locked")
	case status.Pending != nil:
		p.note(v1alpha1.Progressing, status.Pending.Revision+" waits for its turn")
	}
	if status.ReadyReplicas < status.Floor {
		p.note(v1alpha1.Progressing, "fewer members are Ready than the floor")
	}
	status.Health = v1alpha1.Health{Status: v1alpha1.Healthy}
	for _, issue := range p.issues {
		status.Health.Issues = append(status.Health.Issues, issue.text)
		if slices.Index(severity, issue.status) > slices.Index(severity, status.Health.Status) {
			status.Health.Status = issue.status
		}
	}
}

func (p *planner) setConditions() {
	status := p.status
	stalled := status.Phase == v1alpha1.PhaseFailed
	reconciling := !stalled && (status.Locked || status.Pending != nil || p.memory.Awaits != nil)
	set := func(conditionType string, holds bool) {
		condition := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionFalse, Reason: cmp.Or(status.Reason, string(status.Phase)),
			ObservedGeneration: status.ObservedGeneration, LastTransitionTime: *p.stamp(),
		}
		if holds {
			condition.Status, condition.Message = metav1.ConditionTrue, status.Message
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	set(v1alpha1.ConditionReady, !stalled && !reconciling)
	set(v1alpha1.ConditionReconciling, reconciling)
	set(v1alpha1.ConditionStalled, stalled)
}

package rollout

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// describe sets the phase and the message: what the state has said, and what is said in any state.
func (v view) describe(status *v1alpha1.PoolRolloutStatus) {
	said := v.out.report
	failed := said.phase == v1alpha1.PhaseFailed
	goesOn := !failed && v.state != record.Finalizing
	if cause := v.trouble(); cause != nil && !failed {
		said.add("%s", cause.Message)
	}
	if v.restarting() && goesOn {
		said.message = strings.TrimSuffix("restarting: "+said.message+"; "+v.record.RestartCause, "; ")
	}
	switch {
	case v.paused() && goesOn:
		said.say(v1alpha1.PhasePaused, "%s: %s", v.describePause(), said.message)
		said.reason = ""
	case v.waiting == nil || said.phase != v1alpha1.PhaseWaiting || v.state == record.Preview:
	case v.waiting.reason == gateApproval:
		said.reason = v1alpha1.ReasonAwaitingApproval
	case v.waiting.onCalendar():
		said.reason = string(v.waiting.reason)
	}
	if v.LastError != "" {
		said.add("%s", v.LastError)
	}
	if missing := v.Offer.Missing; len(missing) > 0 {
		said.add("`after` names %s, and there is no such pool in the settings: correct %s, or no new revision gets here",
			some(missing), v.Entry.PathOf("after"))
	}
	if until := v.record.PartsUntil; until != nil && v.Entry != nil {
		said.add("the pool's %s has gone, and its rules hold until %s", v.Catalog.Lost, spelled(until.Time))
	}
	v.describeRefusedClaims(status, &said)
	status.Phase, status.Reason = said.phase, said.reason
	status.Message = clip.To(clip.Line(said.message), maxMessage)
}

func (v view) describePause() string {
	text := "paused"
	if until := v.spec.PauseUntil; until != nil {
		text += " until " + spelled(until.Time)
	}
	if reason := v.spec.PauseReason; reason != "" {
		text += " (" + clip.Line(reason) + ")"
	}
	return text
}

// describeRefusedClaims counts them, and names the first.
func (v view) describeRefusedClaims(status *v1alpha1.PoolRolloutStatus, said *report) {
	refused := slices.DeleteFunc(slices.Clone(v.Claims), func(claim *snapshot.Claim) bool { return claim.Refusal == "" || claim.Deleting })
	status.RefusedClaims = len(refused)
	if len(refused) == 0 {
		return
	}
	first := slices.MinFunc(refused, func(a, b *snapshot.Claim) int { return cmp.Compare(a.Name, b.Name) })
	said.add("agent-sandbox refuses %s, such as %s (%s): correct the template, or what makes the claims",
		counted(len(refused), "claim"), first.Name, first.Refusal)
}

func (v view) setConditions(status *v1alpha1.PoolRolloutStatus) {
	stalled := status.Phase == v1alpha1.PhaseFailed
	changing := status.Locked || status.Rollout != nil || status.Applying || v.state == record.Finalizing
	awaiting := status.Pending != nil || (v.Entry != nil && v.Entry.AwaitsImage != "")
	reconciling := !stalled && (changing || awaiting)
	set := func(conditionType string, holds bool) {
		condition := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionFalse, Reason: cmp.Or(status.Reason, string(status.Phase)),
			ObservedGeneration: status.ObservedGeneration, LastTransitionTime: *v.stamp(),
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

func (v view) setAvailable(status *v1alpha1.PoolRolloutStatus) {
	condition := metav1.Condition{
		Type: v1alpha1.ConditionAvailable, Status: metav1.ConditionTrue, Reason: "Serving",
		ObservedGeneration: status.ObservedGeneration, LastTransitionTime: *v.stamp(),
	}
	if outage := v.out.outage; outage.reason != "" {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, outage.reason, clip.To(outage.message, maxMessage)
	}
	meta.SetStatusCondition(&status.Conditions, condition)
}

// unknownStatus is the last status, with the lock as it is now and what has gone wrong. It is nil if there is no news.
func (v view) unknownStatus() *v1alpha1.PoolRolloutStatus {
	newlyLocked := v.lock.Locked && !v.shown.Locked && v.hasStatus()
	if !v.BackingOff && v.Unreadable == "" && !newlyLocked {
		return nil
	}
	status := v.shown.DeepCopy()
	if earlier := status.LastError; earlier != "" {
		status.Message = strings.TrimSuffix(strings.TrimSuffix(status.Message, earlier), "; ")
		status.Health.Issues = slices.DeleteFunc(status.Health.Issues, func(issue string) bool { return issue == earlier })
	}
	if status.Phase == "" || (v.lock.Locked && status.Phase == v1alpha1.PhaseSteady) {
		status.Phase, status.Message = v1alpha1.PhaseWaiting, ""
	}
	// It is a whole status that says when the lock has opened.
	if v.lock.Locked {
		status.Locked, status.Revision, status.TargetRevision = true, v.lock.Revision, v.lock.TargetRevision
		status.ServingRevision = v.lock.ServingRevision
	}
	status.LastError = cmp.Or(v.Unreadable, v.LastError)
	if status.LastError != "" {
		status.Message = strings.TrimPrefix(status.Message+"; "+status.LastError, "; ")
		status.Health.Status = worse(status.Health.Status, v1alpha1.Unknown)
		status.Health.Issues = append(status.Health.Issues, status.LastError)
	}
	v.setConditions(status)
	return status
}

package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

const (
	maxMessage = 4096
	maxKinds   = 32
)

// status reports what was decided. It decides nothing itself.
func (p *pool) status() *v1alpha1.PoolRolloutStatus {
	lock := p.lockState()
	status := &v1alpha1.PoolRolloutStatus{
		ObservedGeneration: 1, Locked: lock.Locked, Revision: lock.Revision, TargetRevision: lock.TargetRevision,
		Pending: p.pending(), Canary: p.canaryStatus(), Promotion: p.promotionStatus(), DeleteAt: p.record.Deletion.At,
		Steps: p.record.Steps, History: p.record.History, Memory: p.memory(), Conditions: slices.Clone(p.before.Conditions),
	}
	if p.Rollout != nil {
		status.ObservedGeneration = p.Rollout.Generation
	}
	status.PreflightPod = p.keptPod()
	p.countMembers(status)
	claimed := cmp.Or(p.ClaimedReport, &ClaimedReport{p.before.OutdatedClaims, p.before.Claimed})
	status.OutdatedClaims, status.Claimed = claimed.Outdated, claimed.Status
	var refused *snapshot.Claim
	status.RefusedClaims, refused = p.refusedClaims()
	said := p.completeReport(status)
	if refused != nil {
		issue := fmt.Sprintf("agent-sandbox refuses %s, such as %s (%s): correct the template, or what makes the claims", counted(status.RefusedClaims, "claim"), refused.Name, refused.Refusal)
		said.message += "; " + issue
		said.note(v1alpha1.Unhealthy, issue)
	}
	status.Phase, status.Reason, status.Message, status.Health = said.phase, said.reason, clip.To(clip.Line(said.message), maxMessage), said.health
	status.BlockClaimsUntil = p.claimGate(status)
	p.setConditions(status)
	return status
}

// memory adds to the record's copy what the status answers, and the caches.
func (p *pool) memory() v1alpha1.Memory {
	memory, was := p.record.memory(), p.before.Memory.Live
	memory.Progress, memory.Live, memory.LiveSince, memory.LockRefusal = p.progress, was, p.before.Memory.LiveSince, p.lockRefusal()
	if memory.Setback, memory.Shard = p.Failed, p.Shard; p.Entry != nil {
		memory.Settings = p.Entry.Checksum
	}
	if p.guarded() {
		memory.Source = p.Entry.Source.ID
	}
	if p.ownsTemplate() && p.Checked.Checksum != "" {
		memory.Checked = &p.Checked.Checked
	}
	if p.Pool != nil {
		memory.PoolUID = p.Pool.UID
	}
	if p.live != nil {
		memory.Live = &v1alpha1.LiveTemplate{Version: p.live.Edition(), Revision: *p.liveRevision()}
		if was != nil && was.Revision.Fingerprint != p.live.Revision.Fingerprint {
			memory.LiveSince = p.stamp()
		}
	}
	// A change that is held back is awaited too.
	awaited := cmp.Or(p.incoming, p.goal)
	if p.ownsTemplate() && (p.state == Steady || p.state == Renewing || p.state == Applying) {
		awaited = p.target
	}
	if awaited != nil && (p.Pool == nil || p.live == nil || p.live.Revision.Digest != awaited.Digest) {
		memory.Awaits = awaited
	}
	return memory
}

func (p *pool) countMembers(status *v1alpha1.PoolRolloutStatus) {
	status.Replicas, status.Floor = p.replicas, p.replicas
	if p.Entry != nil {
		_, unavailable := p.Entry.Strategy.Window(p.replicas)
		status.Floor -= unavailable
	}
	stale := staleFor(p.target)
	var kinds []v1alpha1.MemberKind
	index := map[string]int{}
	for _, member := range p.members {
		i, ok := index[member.Kind]
		if !ok {
			i, index[member.Kind] = len(kinds), len(kinds)
			kinds = append(kinds, v1alpha1.MemberKind{Kind: member.Kind, Fingerprint: member.Fingerprint, Revision: p.nameOf(member, status), Stale: stale(member)})
		}
		if kinds[i].Count++; stale(member) {
			status.StaleReplicas++
		} else {
			status.UpdatedReplicas++
		}
		if member.Ready {
			kinds[i].Ready++
			status.ReadyReplicas++
		}
		if member.SetAside() {
			status.SetAsideReplicas++
		}
	}
	// A pool that claims have emptied should not need its kind judged again.
	if len(kinds) == 0 {
		for _, kind := range p.before.Members {
			if p.target != nil && kind.Fingerprint == p.target.Fingerprint {
				kind.Count, kind.Ready, kind.Stale = 0, 0, false
				kinds = append(kinds, kind)
			}
		}
	}
	slices.SortFunc(kinds, func(a, b v1alpha1.MemberKind) int { return cmp.Compare(a.Kind, b.Kind) })
	status.Members = kinds[:min(len(kinds), maxKinds)]
}

func (p *pool) nameOf(member Member, status *v1alpha1.PoolRolloutStatus) string {
	for _, known := range append([]*v1alpha1.Revision{p.target}, Revisions(status)...) {
		if known != nil && known.Fingerprint == member.Fingerprint {
			return known.Name
		}
	}
	return revision.Name("", member.Marker, member.Fingerprint)
}

func (p *pool) setConditions(status *v1alpha1.PoolRolloutStatus) {
	stalled := status.Phase == v1alpha1.PhaseFailed
	reconciling := !stalled && (status.Locked || status.Memory.Rollout != nil || status.Pending != nil || status.Memory.Awaits != nil || status.DeleteAt != nil ||
		(p.Entry != nil && p.Entry.AwaitsImage != ""))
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

// statusActions returns the write of a status, if it says anything new.
func (p *pool) statusActions(status *v1alpha1.PoolRolloutStatus) []Action {
	labelled := p.Rollout != nil && p.Rollout.Gated == p.blocksClaims() && !p.Rollout.HasReport
	if labelled && same(p.before, status) {
		return nil
	}
	save := SaveStatus{Status: status, Gated: p.blocksClaims(), CountsOnly: labelled && same(withoutCounts(p.before), withoutCounts(status))}
	if p.before.Phase != status.Phase || p.before.Reason != status.Reason {
		save.Event = &Event{Warning: status.Phase == v1alpha1.PhaseFailed, Reason: string(status.Phase), Message: clip.To(status.Message, 1000)}
		if status.Phase == v1alpha1.PhaseWaiting && status.Reason != "" {
			save.Event.Warning, save.Event.Reason = status.Reason == v1alpha1.ReasonPendingDeletion, status.Reason
		}
	}
	return []Action{save}
}

// withoutCounts returns a shallow copy that lacks what changes with each claim and boot.
func withoutCounts(status *v1alpha1.PoolRolloutStatus) *v1alpha1.PoolRolloutStatus {
	kept := *status
	kept.Message, kept.Health, kept.Conditions = "", v1alpha1.Health{}, nil
	kept.Replicas, kept.UpdatedReplicas, kept.StaleReplicas, kept.ReadyReplicas = 0, 0, 0, 0
	kept.SetAsideReplicas, kept.Floor, kept.OutdatedClaims, kept.RefusedClaims = 0, 0, 0, 0
	kept.Claimed, kept.Members = v1alpha1.ClaimedStatus{}, slices.Clone(kept.Members)
	if canary := kept.Canary; canary != nil {
		kept.Canary = &v1alpha1.CanaryStatus{Stage: canary.Stage}
	}
	for i := range kept.Members {
		kept.Members[i].Count, kept.Members[i].Ready = 0, 0
	}
	if progress := kept.Memory.Progress; progress != nil {
		kept.Memory.Progress = &v1alpha1.Progress{Stopped: progress.Stopped, Stuck: progress.Stuck, Cause: progress.Cause, FailedPods: progress.FailedPods}
	}
	return &kept
}

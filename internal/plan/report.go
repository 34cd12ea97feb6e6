package plan

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

const (
	// GateLease is how long the claim gate stays shut without word from us.
	GateLease  = time.Minute
	maxKinds   = 32
	maxMessage = 4096
)

var severity = []v1alpha1.HealthStatus{v1alpha1.Healthy, v1alpha1.Progressing, v1alpha1.Unknown, v1alpha1.Unhealthy}

type issue struct {
	status v1alpha1.HealthStatus
	text   string
}

func (p *planner) note(status v1alpha1.HealthStatus, text string) {
	p.issues = append(p.issues, issue{status, text})
}

// report completes the status and the lock from what was decided.
func (p *planner) report() {
	status := p.status
	status.ObservedGeneration = p.Rollout.Generation
	switch {
	case !p.Entry.Managed() && p.Entry.Revision != "":
		status.TargetRevision = p.Entry.Revision
	case p.target != nil && (status.Reason != v1alpha1.ReasonInvalidSettings || status.TargetRevision == ""):
		status.TargetRevision = p.target.Name
	}
	if cause := trouble(p.memory.Progress); cause != nil && status.Phase != v1alpha1.PhaseFailed {
		status.Message += "; " + cause.Message
		p.note(v1alpha1.Unhealthy, cause.Message)
	}
	if p.paused() && status.Phase != v1alpha1.PhaseFailed {
		p.say(v1alpha1.PhasePaused, "paused: %s", status.Message)
	}
	if setback := p.memory.Setback; setback != nil {
		p.note(v1alpha1.Unknown, setback.Message)
		status.Message += "; " + setback.Message
	}
	status.Message = clip.To(status.Message, maxMessage)

	p.countMembers()
	p.countClaims()
	p.setGate()
	p.setHealth()
	p.setConditions()
	p.out.Lock = snapshot.LockState{Locked: status.Locked, Revision: status.Revision, TargetRevision: status.TargetRevision}
}

func (p *planner) countMembers() {
	status := p.status
	_, unavailable := p.Entry.Strategy.Window(p.replicas)
	status.Replicas, status.Floor = p.replicas, p.replicas-unavailable
	status.UpdatedReplicas, status.StaleReplicas, status.ReadyReplicas, status.SetAsideReplicas = 0, 0, 0, 0

	stale := staleFor(p.target)
	var kinds []v1alpha1.MemberKind
	index := map[string]int{}
	for _, member := range p.members {
		i, ok := index[member.Kind]
		if !ok {
			i, index[member.Kind] = len(kinds), len(kinds)
			kinds = append(kinds, v1alpha1.MemberKind{Kind: member.Kind, Fingerprint: member.Fingerprint, Revision: p.nameOf(member), Stale: stale(member)})
		}
		kinds[i].Count++
		if kinds[i].Stale {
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
		for _, kind := range status.Members {
			if p.target != nil && kind.Fingerprint == p.target.Fingerprint {
				kind.Count, kind.Ready, kind.Stale = 0, 0, false
				kinds = append(kinds, kind)
			}
		}
	}
	slices.SortFunc(kinds, func(a, b v1alpha1.MemberKind) int { return cmp.Compare(a.Kind, b.Kind) })
	status.Members = kinds[:min(len(kinds), maxKinds)]
	p.memory.JudgedAgainst = p.JudgedAgainst()
}

// JudgedAgainst changes whenever the verdicts on the kinds of member may no longer hold.
func (in Input) JudgedAgainst() string {
	var live, target string
	if template := in.Templates[in.LiveName()]; template != nil {
		live = template.Revision.Fingerprint
	}
	if revision := in.Target(); revision != nil {
		target = revision.Fingerprint
	}
	return live + "/" + target
}

func (p *planner) nameOf(member Member) string {
	for _, known := range append([]*v1alpha1.Revision{p.target}, Revisions(p.status)...) {
		if known != nil && known.Fingerprint == member.Fingerprint {
			return known.Name
		}
	}
	return revision.Name("", member.Marker, member.Fingerprint)
}

// Revisions returns every revision that a status refers to.
func Revisions(status *v1alpha1.PoolRolloutStatus) []*v1alpha1.Revision {
	memory := &status.Memory
	all := []*v1alpha1.Revision{memory.Applied, memory.Awaits}
	if memory.Checked != nil {
		all = append(all, memory.Checked.Target)
	}
	if memory.Passed != nil {
		all = append(all, &memory.Passed.Revision)
	}
	if rollout := memory.Rollout; rollout != nil {
		all = append(all, &rollout.Target)
		if rollout.Failure != nil {
			all = append(all, rollout.Failure.RollbackTo)
		}
	}
	for i := range status.History {
		all = append(all, &status.History[i].Revision)
	}
	return slices.DeleteFunc(all, func(r *v1alpha1.Revision) bool { return r == nil })
}

func (p *planner) countClaims() {
	p.status.OutdatedClaims = 0
	if p.live == nil {
		return
	}
	for _, sandbox := range p.Claimed {
		if Outdated(sandbox, p.status) {
			p.status.OutdatedClaims++
		}
	}
}

// Outdated reports whether a claimed sandbox runs something older than the live
// template. A claim erases the hashes, so only its marker and its age can tell.
func Outdated(sandbox *snapshot.Sandbox, status *v1alpha1.PoolRolloutStatus) bool {
	if sandbox.Deleting || status.Memory.Live == nil {
		return false
	}
	live, since := status.Memory.Live.Revision, status.Memory.LiveSince
	if sandbox.Template != live.Template {
		return true
	}
	older := since != nil && sandbox.Created < since.Unix()
	if sandbox.Marker == "" || (sandbox.Marker == live.Name && !older) {
		return older
	}
	// The marker settles it, unless another content bore the same name, or the name is not from the marker.
	for _, known := range Revisions(status) {
		if known.Name == sandbox.Marker && known.Fingerprint != live.Fingerprint {
			return older || sandbox.Marker != live.Name
		}
	}
	return sandbox.Marker != live.Name && (older || since == nil)
}

func (p *planner) setGate() {
	status, rollout := p.status, p.memory.Rollout
	if !p.Entry.Lock.BlockClaims || rollout == nil || status.StaleReplicas == 0 ||
		status.Phase == v1alpha1.PhaseFailed || status.Phase == v1alpha1.PhaseWaiting {
		status.BlockClaimsUntil = nil
	} else if until := status.BlockClaimsUntil; until == nil || until.Sub(p.Now) < GateLease*2/3 {
		status.BlockClaimsUntil = new(metav1.NewTime(p.stamp().Add(GateLease)))
	}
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

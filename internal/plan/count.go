package plan

import (
	"cmp"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

const maxKinds = 32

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

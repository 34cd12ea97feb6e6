// Package claimed says which revision each claimed sandbox runs, and what is to be done about the outdated ones.
// The operator and the plugin share it, so they agree. It uses no client and no clock.
package claimed

import (
	"cmp"
	"slices"
	"unique"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// State is how a claimed sandbox compares with its pool's live template.
type State string

// The states.
const (
	Current  State = "Current"
	Outdated State = "Outdated"
	// Canary runs the revision that is on trial, and is on its way to being live.
	Canary State = "Canary"
	// Unknown matches no revision that is known. It is never taken for current.
	Unknown State = "Unknown"
)

// Verdict has no revision where the state is Unknown.
type Verdict struct {
	State    State
	Revision string
}

// Behind reports whether the sandbox counts among the pool's outdated claims.
func (v Verdict) Behind() bool { return v.State == Outdated || v.State == Unknown }

// Judge knows one pool's revisions.
type Judge struct {
	live  *revision.Template
	adder *revision.Adder
	// admission holds what a mutating webhook adds to a Sum, as the current members show it. It always has 0.
	admission []revision.Sum
	older     map[revision.Sum]string
	// onTrial is 0 unless a canary or a preview may have had claims.
	onTrial revision.Sum
}

// NewJudge takes the live template, which is nil if it is gone, the status, which is empty where there is no operator, and the members.
func NewJudge(live *revision.Template, status *v1alpha1.PoolRolloutStatus, members []*snapshot.Sandbox) *Judge {
	j := &Judge{live: live, admission: []revision.Sum{0}, older: map[revision.Sum]string{}}
	if live == nil {
		return j
	}
	j.adder = live.Adder()
	// Where several have one content, the newest name stands.
	for _, known := range slices.Backward(status.Revisions()) {
		j.older[revision.ParseSum(known.Sum)] = known.Name
		j.older[revision.ParseSum(cmp.Or(known.UnpinnedSum, known.Sum))] = known.Name
	}
	if next := status.Rollout; next != nil && !next.Failed && (status.Canary != nil || status.Preview != nil) {
		j.onTrial = revision.ParseSum(next.Target.Sum)
	}
	ofMembers := revision.Judge{Live: live, Earlier: status.Members}
	seen := sets.New[unique.Handle[revision.Built]]()
	for _, member := range members {
		if seen.Has(member.Built) {
			continue
		}
		seen.Insert(member.Built)
		built := member.Built.Value()
		if fingerprint, _ := ofMembers.Fingerprint(built); fingerprint == live.Fingerprint && built.Sum.String() != live.UnpinnedSum {
			j.admission = append(j.admission, built.Sum-revision.ParseSum(live.Sum))
		}
	}
	return j
}

// Of judges a claim's sandbox.
func (j *Judge) Of(claim *snapshot.Claim, sandbox *snapshot.Sandbox) Verdict {
	if j.live == nil {
		return Verdict{State: Unknown}
	}
	own := sandbox.Sum - j.adder.Of(claim.Adds)
	matches := func(sum string) bool { return slices.Contains(j.admission, own-revision.ParseSum(sum)) }
	if matches(j.live.Sum) || matches(cmp.Or(j.live.UnpinnedSum, j.live.Sum)) {
		return Verdict{Current, j.live.Name}
	}
	for _, added := range j.admission {
		if name, known := j.older[own-added]; known && own-added == j.onTrial {
			return Verdict{Canary, name}
		} else if known {
			return Verdict{Outdated, name}
		}
	}
	// The content is not the current one, so a marker can only name an older revision.
	if marker := sandbox.Marker; marker != "" && marker != clip.Line(revision.Marker(j.live.Builds)) {
		return Verdict{Outdated, revision.Name(marker, "", "")}
	}
	return Verdict{State: Unknown}
}

// Recognizes reports whether a sandbox is exactly what one of the pool's revisions builds for its claim, before admission.
func (j *Judge) Recognizes(claim *snapshot.Claim, sandbox *snapshot.Sandbox) bool {
	if j.live == nil {
		return false
	}
	_, known := j.older[sandbox.Sum-j.adder.Of(claim.Adds)]
	return known
}

// mutated reports whether admission has changed any of the current members.
func (j *Judge) mutated() bool {
	return slices.ContainsFunc(j.admission, func(added revision.Sum) bool { return added != 0 })
}

// Runs reports whether a claim has a sandbox to judge. That may be nil.
func Runs(claim *snapshot.Claim, sandbox *snapshot.Sandbox) bool {
	return sandbox != nil && sandbox.Claimed && !sandbox.Deleting && !claim.Deleting
}

package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// requests are the spec's tokens that are new in this run. Each acts now or never.
type requests struct{ abort, retry bool }

func (p *planner) readRequests() {
	spec, seen := p.Rollout.Spec, &p.memory.Requests
	fresh := func(token string, last *string) bool {
		isNew := token != "" && token != *last
		*last = token
		return isNew
	}
	p.asked = requests{abort: fresh(spec.Abort, &seen.Abort), retry: fresh(spec.Retry, &seen.Retry)}
	if fresh(spec.Restart, &seen.Restart) {
		// Creation times are whole seconds, so the line is drawn at the next one.
		seen.RestartedAt = new(metav1.NewTime(p.stamp().Add(time.Second)))
	}
	switch {
	case !p.Entry.Managed():
		if p.live != nil {
			seen.Promote = bind(seen.Promote, spec.Promote, named{p.live.Revision.Name, p.live.Revision.Fingerprint})
		}
	case p.Entry.Invalid == "":
		seen.Approve, seen.Promote = p.Turn.Approve, p.Turn.Promote
	}
}

type named struct{ name, id string }

// bind ties a request to the first content that bears its name. Content that
// takes the name later is another revision, and needs a request of its own.
func bind(bound v1alpha1.Named, value string, candidates ...named) v1alpha1.Named {
	if bound.Value != value {
		bound = v1alpha1.Named{Value: value}
	}
	for _, candidate := range candidates {
		if bound.ID == "" && value != "" && (value == candidate.name || value == candidate.id) {
			bound.ID = candidate.id
		}
	}
	return bound
}

// urgent reports whether the target was promoted with --now.
func (p *planner) urgent() bool {
	promote := p.memory.Requests.Promote
	return p.target != nil && promote.ID != "" && !promote.Spent && (promote.ID == p.target.Source || promote.ID == p.target.Fingerprint)
}

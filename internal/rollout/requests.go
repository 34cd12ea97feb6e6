package rollout

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// fresh reports whether a token of the spec has not been acted on. Each acts now or never.
func fresh(token, last string) bool { return token != "" && token != last }

// noteRequests marks the spec's tokens as seen. It keeps the last of each when the
// spec has none, so that a PoolRollout which is deleted and made again asks nothing twice.
func (p *pool) noteRequests() {
	seen := &p.record.Requests
	if fresh(p.spec.Restart, seen.Restart) {
		// Creation times are whole seconds, so the line is drawn at the next one.
		seen.RestartedAt = new(metav1.NewTime(p.stamp().Add(time.Second)))
	}
	seen.Abort, seen.Retry, seen.Restart = cmp.Or(p.spec.Abort, seen.Abort), cmp.Or(p.spec.Retry, seen.Retry), cmp.Or(p.spec.Restart, seen.Restart)
	if live := p.liveRevision(); !p.Entry.Managed() && live != nil {
		seen.Promote = p.bind(seen.Promote, p.spec.Promote, &v1alpha1.Grant{Name: live.Name, Source: live.Fingerprint})
	}
	if p.spec.Approve != "" || p.spec.Promote != "" {
		p.record.RequestsOn = p.Rollout.UID
	}
}

// boundRequests returns the requests, with `approve` and `promote` tied to the candidates that they name.
func (p *pool) boundRequests(candidates ...*v1alpha1.Grant) v1alpha1.Requests {
	requests := p.record.Requests
	requests.Approve, requests.Promote = p.bind(requests.Approve, p.spec.Approve, candidates...), p.bind(requests.Promote, p.spec.Promote, candidates...)
	return requests
}

// bind ties a request to the first content that bears its name. Content that
// takes the name later is another revision, and needs a request of its own.
func (p *pool) bind(bound v1alpha1.Named, value string, candidates ...*v1alpha1.Grant) v1alpha1.Named {
	// A request that went with its PoolRollout was not withdrawn.
	lost := value == "" && p.record.RequestsOn != "" && (p.Rollout == nil || p.Rollout.UID != p.record.RequestsOn)
	if bound.Value != value && !lost {
		bound = v1alpha1.Named{Value: value}
	}
	for _, candidate := range candidates {
		if candidate != nil && bound.ID == "" && value != "" && (value == candidate.Name || value == candidate.Source) {
			bound.ID = candidate.Source
		}
	}
	return bound
}

func promoted(requests *v1alpha1.Requests, grant *v1alpha1.Grant) bool {
	return requests.Promote.ID == grant.Source && !requests.Promote.Spent
}

// urgent reports whether the target was promoted with --now.
func (p *pool) urgent() bool {
	promote := p.record.Requests.Promote
	return p.target != nil && promote.ID != "" && !promote.Spent && (promote.ID == p.target.Source || promote.ID == p.target.Fingerprint)
}

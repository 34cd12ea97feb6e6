package rollout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
)

// fresh reports whether a token of the spec has not been acted on. Each acts now or never.
func fresh(token, last string) bool { return token != "" && token != last }

// noteRequests marks the spec's tokens as seen. It keeps the last of each when the
// spec has none, so that a PoolRollout which is deleted and made again asks nothing twice.
func (p *pool) noteRequests() {
	p.notePause()
	seen := &p.record.Requests
	if fresh(p.spec.Restart, seen.Restart) {
		p.askForRestart("")
	}
	seen.Abort, seen.Retry, seen.Restart = cmp.Or(p.spec.Abort, seen.Abort), cmp.Or(p.spec.Retry, seen.Retry), cmp.Or(p.spec.Restart, seen.Restart)
	if !p.replaces() {
		p.record.Restarted = seen.RestartedAt
	}
	if live := p.liveRevision(); !p.Entry.OwnsTemplate() && live != nil {
		grant := &v1alpha1.Grant{Name: live.Name, Source: live.Fingerprint}
		seen.Promote, seen.SkipAfter = p.bind(seen.Promote, "promote", p.spec.Promote, grant), p.bind(seen.SkipAfter, "skipAfter", p.spec.SkipAfter, grant)
	}
	if p.spec.Approve+p.spec.AllowRefusedClaims+p.spec.Promote+p.spec.SkipAfter+p.spec.Undo != "" {
		p.record.RequestsOn = p.Rollout.UID
	}
}

// boundRequests returns the requests, with those that name a revision tied to one of the candidates.
func (p *pool) boundRequests(candidates ...*v1alpha1.Grant) v1alpha1.Requests {
	requests := p.record.Requests
	p.bindRequests(&requests, candidates...)

	// An undo names the entry's whole content, and holds from when the settings have that until they move on.
	undo := p.bind(requests.Undo, "undo", p.spec.Undo)
	if content, _, _ := strings.Cut(undo.Value, "@"); content != "" && !undo.Spent {
		if content == p.Entry.Content().ID() {
			undo.ID = p.Entry.Source.ID
		} else {
			undo.Spent = undo.ID != ""
		}
	}
	requests.Undo = undo
	return requests
}

func (p *pool) bindRequests(requests *v1alpha1.Requests, candidates ...*v1alpha1.Grant) {
	requests.Approve = p.bind(requests.Approve, "approve", p.spec.Approve, candidates...)
	requests.Promote = p.bind(requests.Promote, "promote", p.spec.Promote, candidates...)
	requests.SkipAfter = p.bind(requests.SkipAfter, "skipAfter", p.spec.SkipAfter, candidates...)
}

// undoneTo reports whether `undo` takes the pool back to a revision that it has passed.
func (p *pool) undoneTo(requests *v1alpha1.Requests, grant *v1alpha1.Grant) bool {
	return holds(requests.Undo, grant.Source) && slices.ContainsFunc(p.record.History, func(past v1alpha1.Outcome) bool {
		return past.Outcome == v1alpha1.OutcomeSucceeded && past.Revision.Source == grant.Source
	})
}

func holds(request v1alpha1.Named, id string) bool {
	return id != "" && request.ID == id && !request.Spent
}

// bind ties a request to the first content that bears its name. Content that
// takes the name later is another revision, and needs a request of its own.
func (p *pool) bind(bound v1alpha1.Named, field, value string, candidates ...*v1alpha1.Grant) v1alpha1.Named {
	// A request that went with its PoolRollout was not withdrawn.
	lost := value == "" && p.record.RequestsOn != "" && (p.Rollout == nil || p.Rollout.UID != p.record.RequestsOn)
	if bound.Value != value && !lost {
		if bound = (v1alpha1.Named{Value: value}); value != "" && p.spec.RequestedFor == field+"="+value {
			bound.By = clip.Line(p.spec.RequestedBy)
		}
	}
	for _, candidate := range candidates {
		if candidate != nil && bound.ID == "" && value != "" && (value == candidate.Name || value == candidate.Source) {
			bound.ID = candidate.Source
		}
	}
	return bound
}

func promoted(requests *v1alpha1.Requests, grant *v1alpha1.Grant) bool {
	return holds(requests.Promote, grant.Source) || holds(requests.SkipAfter, grant.Source)
}

// urgent reports whether the target was promoted with --now.
func (p *pool) urgent() bool {
	promote := p.record.Requests.Promote
	return p.target != nil && !p.restarting() && (holds(promote, p.target.Source) || holds(promote, p.target.Fingerprint))
}

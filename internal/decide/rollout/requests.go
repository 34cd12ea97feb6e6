package rollout

import (
	"cmp"
	"strings"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// noteRequests marks the spec's tokens as seen. It keeps the last of each when the
// spec has none, so that a PoolRollout which is deleted and made again asks nothing twice.
func noteRequests(p *pool) {
	notePause(p)
	seen, spec := &p.record.Requests, p.spec
	if isNew(spec.Restart, seen.Restart) {
		askForRestart(p, "")
	}
	seen.Abort = cmp.Or(spec.Abort, seen.Abort)
	seen.Retry = cmp.Or(spec.Retry, seen.Retry)
	seen.Restart = cmp.Or(spec.Restart, seen.Restart)
	if !p.replaces() {
		p.record.Restarted = seen.RestartedAt
	}
	if live := p.liveRevision(); !p.Entry.OwnsTemplate() && live != nil {
		source := &record.Source{Name: live.Name, ID: live.Fingerprint}
		seen.Promote = bind(p, seen.Promote, "replaceNow", spec.ReplaceNow, source)
		seen.SkipAfter = bind(p, seen.SkipAfter, "skipAfter", spec.SkipAfter, source)
	}
	if spec.Approve+spec.AllowRefusedClaims+spec.ReplaceNow+spec.SkipAfter+spec.Undo != "" {
		p.record.RequestsOn = p.PoolRollout.UID
	}
}

func notePause(p *pool) {
	switch {
	case !p.paused():
		p.record.Pause = nil
	case p.lostPause() == nil:
		p.record.Pause = &record.Pause{Reason: p.spec.PauseReason, Until: p.spec.PauseUntil, On: p.PoolRollout.UID}
	}
}

func askForRestart(p *pool, cause string) {
	// Creation times are whole seconds, so the line is drawn at the next one.
	at := p.stamp().Add(time.Second)
	if last := p.record.Requests.RestartedAt; last != nil && !at.After(last.Time) {
		at = last.Add(time.Second)
	}
	p.record.Requests.RestartedAt, p.record.RestartCause, p.record.RestartNow = stored(at), cause, false
}

// boundRequests returns the requests, with those that name a revision tied to one of the candidates.
func boundRequests(p *pool, candidates ...*record.Source) record.Requests {
	requests := p.record.Requests
	bindAll(p, &requests, candidates...)

	// An undo names the entry's whole content, and holds from when the settings have that until they move on.
	undo := bind(p, requests.Undo, "undo", p.spec.Undo)
	switch content, _, _ := strings.Cut(undo.Value, "@"); {
	case content == "" || undo.Spent:
	case content == p.Entry.Content().ID():
		undo.ID = p.Entry.Source.ID
	default:
		undo.Spent = undo.ID != ""
	}
	requests.Undo = undo
	return requests
}

func bindAll(p *pool, requests *record.Requests, candidates ...*record.Source) {
	requests.Approve = bind(p, requests.Approve, "approve", p.spec.Approve, candidates...)
	requests.Promote = bind(p, requests.Promote, "replaceNow", p.spec.ReplaceNow, candidates...)
	requests.SkipAfter = bind(p, requests.SkipAfter, "skipAfter", p.spec.SkipAfter, candidates...)
}

// bind ties a request to the first content that bears its name. Content that
// takes the name later is another revision, and needs a request of its own.
func bind(p *pool, bound record.Request, field, value string, candidates ...*record.Source) record.Request {
	// A request that went with its PoolRollout was not withdrawn.
	lost := value == "" && p.record.RequestsOn != "" && (p.PoolRollout == nil || p.PoolRollout.UID != p.record.RequestsOn)
	if bound.Value != value && !lost {
		bound = record.Request{Value: value}
		if value != "" && p.spec.RequestedFor == field+"="+value {
			bound.By = clip.Line(p.spec.RequestedBy)
		}
	}
	for _, candidate := range candidates {
		named := candidate != nil && value != "" && (value == candidate.Name || value == candidate.ID)
		if named && bound.ID == "" {
			bound.ID = candidate.ID
		}
	}
	return bound
}

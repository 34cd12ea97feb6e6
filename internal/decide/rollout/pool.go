package rollout

import (
	"cmp"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

// pool is the facts, with what this decision has made of them so far. Its own methods change nothing.
type pool struct {
	*facts
	// record is the next one. It starts as a copy of Stored.
	record *record.Record
	state  record.State
	// target is what members are counted against, or nil.
	target *v1alpha1.Revision
	// livePins are those that the live revision is due to have.
	livePins revision.Pins
}

func newPool(seen *facts) *pool {
	p := &pool{facts: seen, record: seen.Stored.Clone(), target: seen.liveRevision()}
	deadline{p}.skipDowntime()
	return p
}

func (p *pool) restarting() bool {
	return p.record.Rollout != nil && p.record.Rollout.Kind == record.Restart
}

// old tells the members that the rollout is to replace.
func (p *pool) old(member Member) bool {
	if p.restarting() {
		return member.Created < p.record.Rollout.RestartBefore.Unix()
	}
	return member.Fingerprint != p.target.Fingerprint
}

// urgent reports whether the target was promoted with --now.
func (p *pool) urgent() bool {
	promote := p.record.Requests.Promote
	return p.target != nil && !p.restarting() && (promote.IsFor(p.target.Source) || promote.IsFor(p.target.Fingerprint))
}

// requestID is what a request names a revision by. A watched pool's has no source.
func requestID(revision *v1alpha1.Revision) string {
	return cmp.Or(revision.Source, revision.Fingerprint)
}

// runsPreflight reports whether a revision has to boot before it goes live.
func (p *pool) runsPreflight(revision *v1alpha1.Revision) bool {
	// Any pool may be using a template that is there, even one that has no entry.
	template := p.templates[revision.Template]
	changesTemplate := template != nil && template.Revision.Digest != revision.Digest
	return p.Entry.RunsPreflight(p.Pool == nil && p.record.LastGood == nil && !changesTemplate)
}

// runsCanary is false where there is no good revision with other members to compare with, or no time to lose.
func (p *pool) runsCanary() bool {
	good := p.record.Good()
	changesMembers := good != nil && good.Fingerprint != p.target.Fingerprint
	return len(p.Entry.Canary) > 0 && p.ownsTemplate() && changesMembers && !gates{p}.skippedBy(p.target)
}

// trouble returns why the new sandboxes are not Ready, unless that is only a slow start.
func (p *pool) trouble() *record.Cause {
	progress := p.record.Progress
	if progress == nil || progress.Cause == nil || progress.Cause.Reason == diagnosis.Starting {
		return nil
	}
	return progress.Cause
}

func (p *pool) troubledBy(reasons ...string) bool {
	cause := p.trouble()
	return cause != nil && slices.Contains(reasons, cause.Reason)
}

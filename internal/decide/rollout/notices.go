package rollout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// maxNotices bounds what a pool keeps for receivers that are down.
const maxNotices = 30

// Delivery is a notice that a receiver has taken.
type Delivery struct{ ID, Receiver string }

// notify adds a notice to the record, if any receiver takes it.
func notify(p *pool, event, revision, message string) {
	notice := record.Notice{
		ID:    checksum.Of(p.Key.String(), event, p.record.Rollouts, p.now.UnixNano()),
		Event: event, Revision: revision, Message: clip.To(clip.Line(message), 600), At: *p.stamp(),
	}
	for _, receiver := range p.Receivers {
		if receiver.Takes(p.Key, event) && !slices.Contains(notice.For, receiver.SecretName) {
			notice.For = append(notice.For, receiver.SecretName)
		}
	}
	if notices := p.record.Notices; len(notice.For) > 0 {
		p.record.Notices = append(slices.Clip(notices[max(0, len(notices)-maxNotices+1):]), notice)
	}
}

func notifyOfStart(p *pool) {
	message, by, requests := p.target.Changes, "", &p.record.Requests
	if p.restarting() {
		message = joined("it is a restart", p.record.RestartCause)
	}
	for _, request := range []record.Request{requests.Promote, requests.SkipAfter} {
		if (p.restarting() && request.Value == requests.RestartID()) || (!p.restarting() && request.IsFor(requestID(p.target))) {
			by = cmp.Or(request.By, "unknown")
		}
	}
	notify(p, settings.Started, p.target.Name, joined(message, skippedBy(by)))
}

// skippedBy is empty where nobody has promoted a rollout.
func skippedBy(user string) string {
	if user == "" {
		return ""
	}
	return "promoted by " + user + ", so it skips any freeze, window, approval and canary"
}

// joined leaves out the empty parts.
func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// noteNotices adds those that follow from the decision as a whole, and drops what has been delivered.
func noteNotices(p *pool, held hold) {
	if gate := held.waiting; gate != nil && gate.reason == gateApproval && p.record.Announced != gate.source.ID {
		p.record.Announced = gate.source.ID
		notify(p, settings.AwaitingApproval, gate.source.Name, "")
	} else if held == (hold{}) {
		p.record.Announced = ""
	}
	was, is := p.Stored.Rollout, p.record.Rollout
	if was != nil && was.State == record.RollingBack && p.state == record.Failed && p.on(is.RollbackTo()) {
		notify(p, settings.RolledBack, is.Target.Name, "the pool is back on "+is.RollbackTo().Name)
	}

	var left []record.Notice
	for _, notice := range p.record.Notices {
		notice.For = slices.DeleteFunc(slices.Clone(notice.For), func(name string) bool {
			listed := slices.ContainsFunc(p.Receivers, func(receiver *settings.Notification) bool { return receiver.SecretName == name })
			return !listed || slices.Contains(p.Delivered, Delivery{notice.ID, name})
		})
		if len(notice.For) > 0 {
			left = append(left, notice)
		}
	}
	p.record.Notices = left
}

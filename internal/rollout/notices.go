package rollout

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

// maxNotices bounds what a pool keeps for receivers that are down.
const maxNotices = 30

// Notice is an event that has yet to reach some receivers. It is stored with the decision that caused it, so a restart loses none.
type Notice struct {
	ID       string      `json:"id"`
	Event    string      `json:"event"`
	Revision string      `json:"revision"`
	Message  string      `json:"message,omitempty"`
	At       metav1.Time `json:"at"`
	// For names the receivers' Secrets.
	For []string `json:"for"`
}

// Delivery is a notice that a receiver has taken.
type Delivery struct{ ID, Receiver string }

func (p *pool) notify(event, revision, message string) {
	notice := Notice{ID: checksum.Of(p.Key.String(), event, p.record.Rollouts, p.now.UnixNano()), Event: event, Revision: revision, Message: clip.To(clip.Line(message), 600), At: *p.stamp()}
	for _, receiver := range p.Receivers {
		if receiver.Takes(p.Key, event) && !slices.Contains(notice.For, receiver.SecretName) {
			notice.For = append(notice.For, receiver.SecretName)
		}
	}
	if notices := p.record.Notices; len(notice.For) > 0 {
		p.record.Notices = append(slices.Clip(notices[max(0, len(notices)-maxNotices+1):]), notice)
	}
}

func (p *pool) notifyOfStart() {
	if p.record.Rollout.Notified {
		return
	}
	p.record.Rollout.Notified = true
	message := ""
	if p.restarting() {
		message = strings.TrimSuffix("it is a restart; "+p.record.RestartCause, "; ")
	}
	p.notify(settings.Started, p.target.Name, message)
}

// noteNotices adds those that follow from the decision as a whole, and drops what has been delivered.
func (p *pool) noteNotices() {
	if p.state == Unknown {
		return
	}
	if gate := p.waiting; gate != nil && gate.reason == gateApproval && p.record.Announced != gate.revision.Source {
		p.record.Announced = gate.revision.Source
		p.notify(settings.AwaitingApproval, gate.revision.Name, "")
	} else if gate == nil && p.blocked == nil {
		p.record.Announced = ""
	}
	if was, is := p.Record.Rollout, p.record.Rollout; was != nil && was.State == RollingBack && p.state == Failed && p.on(is.Failure.RollbackTo) {
		p.notify(settings.RolledBack, is.Target.Name, "the pool is back on "+is.Failure.RollbackTo.Name)
	}
	var left []Notice
	for _, notice := range p.record.Notices {
		notice.For = slices.DeleteFunc(slices.Clone(notice.For), func(name string) bool {
			return slices.Contains(p.Delivered, Delivery{notice.ID, name}) || !slices.ContainsFunc(p.Receivers, func(r *settings.Notification) bool { return r.SecretName == name })
		})
		if len(notice.For) > 0 {
			left = append(left, notice)
		}
	}
	p.record.Notices = left
}

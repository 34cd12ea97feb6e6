package rollout

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/calendar"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
)

// gate is what a rollout waits for: a pause, a window, a freeze, a soak, an approval, the previous stage or Git.
type gate struct {
	reason  gateReason
	message string
	// until is when it ends by itself, if it does.
	until *metav1.Time
	// revision is the one that waits to become the target, if it is that which is held back.
	revision *v1alpha1.Grant
}

type gateReason string

const (
	gatePaused        gateReason = "Paused"
	gatePreviousStage gateReason = "PreviousStage"
	gateSoak          gateReason = "Soak"
	gateApproval      gateReason = "Approval"
	gateWindow        gateReason = v1alpha1.ReasonOutsideWindow
	gateFreeze        gateReason = v1alpha1.ReasonFrozen
	// These two are an image on its way through Git or Argo CD.
	gatePromotion       gateReason = "Promotion"
	gatePromotionFailed gateReason = v1alpha1.ReasonPromotionFailed
)

// gateOnWork holds back template changes, replacements, new steps and the deadline.
func (p *pool) gateOnWork() *gate {
	until := p.spec.PauseUntil
	if !p.spec.Pause || (until != nil && p.reached(until.Time)) {
		return nil
	}
	paused := &gate{reason: gatePaused, message: "paused", until: until}
	if until != nil {
		paused.message += " until " + until.UTC().Format(time.RFC3339)
	}
	if reason := p.spec.PauseReason; reason != "" {
		paused.message += " (" + clip.Line(reason) + ")"
	}
	return paused
}

// pauseIsOver reports whether the spec has what is left of a pause. A PoolRollout from Git is not ours to tidy.
func (p *pool) pauseIsOver() bool {
	return p.Rollout != nil && p.Rollout.Ours && !p.gated() && (p.spec.PauseUntil != nil || p.spec.PauseReason != "")
}

func (p *pool) gated() bool { return p.gateOnWork() != nil }

// gateOnStart holds back the start of a rollout to a revision, outside the windows and in a freeze.
func (p *pool) gateOnStart(revision *v1alpha1.Revision) *gate {
	at, frozen := calendar.Next(p.now, p.Entry.Opens, p.Entry.Freezes)
	if (p.skipsWaiting(revision) && !p.restarting()) || p.reached(at) {
		return nil
	}
	held := &gate{reason: gateWindow, until: new(metav1.NewTime(at.Truncate(time.Second))), message: "the next window"}
	if frozen != nil {
		held.reason, held.message = gateFreeze, strings.TrimSuffix("the end of a freeze ("+clip.To(clip.Line(frozen.Reason), 200)+")", " ()")
	}
	held.message = fmt.Sprintf("%s waits for %s, and starts at %s", revision.Name, held.message, at.UTC().Format(time.RFC3339))
	return held
}

// skipsWaiting reports whether a revision needs no window and no canary: it has been promoted, or is a way back.
func (p *pool) skipsWaiting(revision *v1alpha1.Revision) bool {
	requests, id := &p.record.Requests, cmp.Or(revision.Source, revision.Fingerprint)
	if grant := (&v1alpha1.Grant{Source: id}); promoted(requests, grant) || p.undoneTo(requests, grant) {
		return true
	}
	// A revert in Git makes no request.
	return p.sameRevision(revision, p.lastGood()) || p.sameRevision(revision, p.record.Previous)
}

// gateOnOffer holds back a revision that the previous stage has passed.
func (p *pool) gateOnOffer(offer *v1alpha1.Grant, passedAt time.Time, requests *v1alpha1.Requests) *gate {
	if (p.record.Granted == nil && (p.Pool == nil || (p.guarded() && p.live == nil))) || promoted(requests, offer) || p.undoneTo(requests, offer) {
		// A new pool starts on what has passed.
		return nil
	}
	return p.gateOnAfter(offer, passedAt, requests)
}

// gateOnPromotion holds back the write of an image to Git or Argo CD, by the rules for any revision.
func (p *pool) gateOnPromotion(image *v1alpha1.Grant) (held *gate) {
	requests := &p.record.Requests
	for _, request := range []*v1alpha1.Named{&requests.Approve, &requests.Promote, &requests.SkipAfter} {
		if request.Value == image.Source {
			// It was passed on to a revision, and the image has come again.
			request.ID = image.Source
		}
	}
	if p.bindRequests(requests, image); !promoted(requests, image) {
		held = p.gateOnAfter(image, p.Offer.ImagePassedAt, requests)
	}
	return cmp.Or(held, p.gateOnWrite(image))
}

// gateOnWrite also holds back an image whose turn has come, for as long as nothing has been written.
func (p *pool) gateOnWrite(image *v1alpha1.Grant) *gate {
	held := p.gateOnStart(&v1alpha1.Revision{Name: image.Name, Source: image.Source})
	if held == nil && p.gated() {
		held = &gate{reason: gatePaused, message: image.Name + " waits for the pool to be resumed"}
	}
	if held != nil {
		held.revision = image
	}
	return held
}

func (p *pool) gateOnAfter(offer *v1alpha1.Grant, passedAt time.Time, requests *v1alpha1.Requests) *gate {
	after := p.Entry.After
	if soaked := passedAt.Add(after.Soak); after.Soak > 0 && !p.reached(soaked) {
		return &gate{
			reason: gateSoak, revision: offer, until: new(metav1.NewTime(soaked.Truncate(time.Second))),
			message: fmt.Sprintf("%s soaks in %s until %s", offer.Name, some(after.Pools), soaked.UTC().Format(time.RFC3339)),
		}
	}
	if after.Approval && requests.Approve.ID != offer.Source {
		return &gate{
			reason: gateApproval, revision: offer,
			message: fmt.Sprintf("%s waits for approval: kubectl sandbox-rollout approve %s -n %s", offer.Name, p.Key.Name, p.Key.Namespace),
		}
	}
	return nil
}

// pending is a gate on a revision as the status shows it.
func (p *pool) pending() *v1alpha1.Pending {
	gate := p.waiting
	if gate == nil {
		return nil
	}
	unapproved := (gate.reason == gateSoak || gate.reason == gateApproval) && p.Entry.After.Approval && p.record.Requests.Approve.ID != gate.revision.Source
	return &v1alpha1.Pending{Revision: gate.revision.Name, ID: gate.revision.Source, Content: p.record.Pending, Until: gate.until, NeedsApproval: unapproved}
}

// noteWaiting has the content of the revision that waits stored beside the pool, where its approver can read it.
func (p *pool) noteWaiting() {
	switch p.record.Pending = ""; {
	case p.waiting == nil:
	case p.Entry.Source != nil && p.waiting.revision.Source == p.Entry.Source.ID:
		p.record.Pending = p.Entry.Content().ID()
	default:
		p.record.Pending = p.waiting.revision.Content
	}
}

func some(names []string) string {
	if len(names) > 3 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:3], ", "), len(names)-3)
	}
	return strings.Join(names, ", ")
}

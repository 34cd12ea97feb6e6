package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/calendar"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

// gate is what a revision waits for: a window, a freeze, a soak, an approval, the previous stage or Git.
type gate struct {
	reason  gateReason
	message string
	// until is when it ends by itself, if it does.
	until *metav1.Time
	// source is the one that waits to become the target, if it is that which is held back.
	source *record.Source
	// ofImage is true where that stands for an image that is to be written to Git or Argo CD.
	ofImage bool
}

type gateReason string

const (
	gatePaused        gateReason = "Paused"
	gatePreviousStage gateReason = "PreviousStage"
	gateSoak          gateReason = "Soak"
	gateApproval      gateReason = "Approval"
	gateWindow        gateReason = v1alpha1.ReasonOutsideWindow
	gateFreeze        gateReason = v1alpha1.ReasonFrozen
	// gateRollout is an edit of a ConfigMap, behind the rollout in flight.
	gateRollout gateReason = "Rollout"
	// These two are an image on its way through Git or Argo CD.
	gatePromotion       gateReason = "Promotion"
	gatePromotionFailed gateReason = v1alpha1.ReasonPromotionFailed
)

func newGate(reason gateReason, source *record.Source, format string, args ...any) *gate {
	return &gate{reason: reason, source: source, message: fmt.Sprintf(format, args...)}
}

func (g *gate) onCalendar() bool { return g.reason == gateWindow || g.reason == gateFreeze }

// gates says what holds a revision back. It changes nothing, and nil means that nothing does.
type gates struct{ *pool }

// onStart holds back the start of a rollout to a revision, outside the windows and in a freeze.
func (g gates) onStart(revision *v1alpha1.Revision) *gate {
	if (g.restarting() && g.restartSkipsWindow()) || (!g.restarting() && g.skippedBy(revision)) {
		return nil
	}
	return g.onCalendar(revision)
}

func (g gates) onCalendar(revision *v1alpha1.Revision) *gate {
	at, freeze := calendar.Next(g.now, g.Entry.Opens, g.Entry.Freezes)
	if g.reached(at) {
		return nil
	}
	reason, awaited := gateWindow, "the next window"
	if freeze != nil {
		reason, awaited = gateFreeze, strings.TrimSuffix("the end of a freeze ("+clip.To(clip.Line(freeze.Reason), 200)+")", " ()")
	}
	held := newGate(reason, nil, "%s waits for %s, and starts at %s", revision.Name, awaited, spelled(at))
	held.until = stored(at)
	return held
}

// skippedBy reports whether a revision needs no window and no canary: it has been promoted, or is a way back.
func (g gates) skippedBy(revision *v1alpha1.Revision) bool {
	// A revert in Git makes no request.
	reverts := g.sameRevision(revision, g.record.Good()) || g.sameRevision(revision, g.record.Previous)
	return reverts || g.waived(&g.record.Requests, requestID(revision)) || g.foundByPromotedRestart(revision)
}

// foundByPromotedRestart reports whether a revision is the last good one, with the new digests that such a restart has found.
func (g gates) foundByPromotedRestart(next *v1alpha1.Revision) bool {
	good, pins := g.record.LastGood, g.record.Pins
	if good == nil || !g.record.Requests.PromotesRestart() || good.Revision.Content != next.Content {
		return false
	}
	asked := g.record.Requests.RestartedAt
	sameConfig := record.Same(revision.Pins(good.Revision.Pins).Of(v1alpha1.KindConfigMap),
		revision.Pins(next.Pins).Of(v1alpha1.KindConfigMap))
	return sameConfig && pins.EditedAt.Before(asked) && good.At.Before(asked)
}

// waived reports whether a source was promoted, or `undo` takes the pool back to it after it has passed there.
func (g gates) waived(requests *record.Requests, id string) bool {
	passed := func(past v1alpha1.Outcome) bool {
		return past.Outcome == v1alpha1.OutcomeSucceeded && past.Revision.Source == id
	}
	return requests.Promotes(id) || (requests.Undo.IsFor(id) && slices.ContainsFunc(g.record.History, passed))
}

// heldTarget keeps a managed or guarded pool on the target that it has, while the next one may not start.
// So its lock stays open, and a rollout that has begun finishes. It returns that target and the gate, or nils.
func (g gates) heldTarget(next *v1alpha1.Revision) (*v1alpha1.Revision, *gate) {
	var current *v1alpha1.Revision
	if rollout := g.record.Rollout; rollout == nil || g.restarting() {
		current = g.record.Good()
	} else if rollout.Start == record.Started {
		current = new(rollout.Target)
	}
	if current == nil || g.record.Desired == nil || g.sameRevision(current, next) || g.hasLookedUp(next) || g.skippedBy(next) {
		return nil, nil
	}
	if gate := g.onCalendar(next); gate != nil {
		return current, gate
	}
	return nil, nil
}

// onOffer holds back a source that the previous stage has passed. A new pool starts on that at once.
func (g gates) onOffer(offered *record.Source, passedAt time.Time, requests *record.Requests) *gate {
	isNewPool := g.record.Desired == nil && (g.Pool == nil || (g.guarded() && g.live == nil))
	if isNewPool || g.waived(requests, offered.ID) {
		return nil
	}
	return g.onAfter(offered, passedAt, requests)
}

// onAfter is the soak and the approval.
func (g gates) onAfter(offered *record.Source, passedAt time.Time, requests *record.Requests) *gate {
	after := g.Entry.After
	if soaked := passedAt.Add(after.Soak); after.Soak > 0 && !g.reached(soaked) {
		held := newGate(gateSoak, offered, "%s soaks in %s until %s", offered.Name, some(after.Pools), spelled(soaked))
		held.until = stored(soaked)
		return held
	}
	if after.Approval && requests.Approve.ID != offered.ID {
		return newGate(gateApproval, offered, "%s waits for approval: %s", offered.Name, command("approve", g.Key))
	}
	return nil
}

// onWrite holds back the write of an image to Git or Argo CD, for as long as nothing has been written.
func (g gates) onWrite(image *record.Source) *gate {
	if held := g.onStart(&v1alpha1.Revision{Name: image.Name, Source: image.ID}); held != nil {
		held.source = image
		return held
	}
	if g.paused() {
		return newGate(gatePaused, image, "%s waits for the pool to be resumed", image.Name)
	}
	return nil
}

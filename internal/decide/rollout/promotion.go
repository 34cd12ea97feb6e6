package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// promoter is for a pool with `git` or `argoCD`, which gets its next revision from its team's tools.
// When the previous stage's image has passed the gates, the record says to write it there, and package promote does.
// Until it arrives, the pool and its lock stay as they are.
type promoter struct{ *pool }

// PromotionReport is what package promote has to say about a pool.
type PromotionReport struct {
	ID string
	record.Written
	// Application is the health of Argo CD's.
	Application v1alpha1.Health
}

// sourceOfImage lets requests and gates treat an image as a revision that waits.
func sourceOfImage(image string) *record.Source {
	return &record.Source{Name: record.Promotion{Image: image}.Name(), ID: checksum.Of("image", image)}
}

// advance takes in the report, and starts an attempt when an image is due. It says where the awaited image is, if one is.
func (p promoter) advance() *gate {
	current := &p.record.Promotion
	if !p.Entry.Promotes() {
		*current = record.Promotion{}
		return nil
	}
	p.takeReport(current)
	held := p.startNext(current)
	if current.Open() {
		current.State = record.PromotionDue
		untouched := !current.TakesBack && current.Commit == "" && current.Number == 0 && current.Result != record.WriteDone
		if gate := gates(p).onWrite(sourceOfImage(current.Image)); untouched && gate != nil {
			current.State, held = record.PromotionHeld, cmp.Or(held, gate)
		}
		if held == nil || (held.reason == gatePaused && current.State != record.PromotionHeld) {
			held = p.whereIs(*current)
		}
	}
	if held != nil {
		held.ofImage = true
	}
	return held
}

func (p promoter) takeReport(current *record.Promotion) {
	if !current.Open() {
		return
	}
	if report := p.Promoted; report.ID == current.ID {
		if report.NeedsPerson() && !current.NeedsPerson() {
			notify(p.pool, settings.Failed, current.Name(), cmp.Or(report.Error, report.URL+" was closed"))
		}
		current.Written = report.Written
	}
	if p.carries(current.Image) && (current.Result == record.WriteDone || !current.TakesBack) {
		current.State = record.PromotionArrived
		p.passOnRequests(sourceOfImage(current.Image).ID)
	}
}

// startNext replaces the record's promotion if another is due. It returns what holds the previous stage's image back, or nil.
func (p promoter) startNext(current *record.Promotion) (held *gate) {
	attempt := func(image string, takesBack bool) {
		id := checksum.Of(p.Key.String(), image, p.now.UnixNano())
		*current = record.Promotion{Image: image, TakesBack: takesBack, Rules: p.Entry.PromotionRules(), ID: id}
		current.Digest = p.passedDigest(image)
		if argo := p.Entry.ArgoCD; argo != nil && len(argo.Updates) > 0 {
			current.Replaces = settings.ImageNamedLike(p.teamsImages(), image)
		}
	}
	offered, own := p.Offer.Image, settings.ImageNamedLike(p.teamsImages(), p.Offer.Image)
	onItsWay := current.Open() && current.Result != record.WriteClosed
	triesAgain := current.Open() && (current.Rules != p.Entry.PromotionRules() || (current.NeedsPerson() && p.retryAsked()))
	switch {
	case triesAgain:
		attempt(current.Image, current.TakesBack)
	case offered == "" || offered == current.Image:
	case p.carries(offered) && onItsWay:
		attempt(offered, true)
	case p.carries(offered):
		*current = record.Promotion{Image: offered, State: record.PromotionArrived}
	default:
		held = p.gateOnImage(sourceOfImage(offered), own)
		// What the previous stage has gone back from must not be merged while the older image waits.
		abandoned := onItsWay && own != "" && !current.TakesBack && slices.Contains(p.Offer.Abandoned, current.Image)
		if held == nil {
			attempt(offered, false)
		} else if abandoned {
			attempt(own, true)
		}
	}
	return held
}

// passedDigest is empty unless the previous stage has pinned an image. Its last good revision comes first.
func (p promoter) passedDigest(image string) string {
	for _, passed := range p.Offer.Passed {
		if pin, _ := revision.Pins(passed.Pins).Find(v1alpha1.KindImage, image); pin.To != "" {
			return pin.To
		}
	}
	return ""
}

// gateOnImage applies the rules for any revision, given the pool's own image of that name. It ties the requests to the image.
func (p promoter) gateOnImage(image *record.Source, own string) (held *gate) {
	if own == "" && len(p.teamsImages()) > 0 && !p.Entry.WritesRepository() {
		return newGate(gatePromotionFailed, image,
			"%s cannot be promoted, because the pool's template has no image of that name (it has %s): "+
				"write ImageAndTag or ImageAndDigest in %s", image.Name, some(p.teamsImages()), p.Entry.Path)
	}
	for _, request := range p.namedRequests() {
		if request.Value == image.ID {
			// It was passed on to a revision, and the image has come again.
			request.ID = image.ID
		}
	}
	requests := &p.record.Requests
	bindAll(p.pool, requests, image)
	if !requests.Promotes(image.ID) {
		held = gates(p).onAfter(image, p.Offer.ImagePassedAt, requests)
	}
	return cmp.Or(held, gates(p).onWrite(image))
}

func (p promoter) namedRequests() []*record.Request {
	requests := &p.record.Requests
	return []*record.Request{&requests.Approve, &requests.Promote, &requests.SkipAfter}
}

// teamsImages lists those of the template that the pool's team keeps.
func (p promoter) teamsImages() []string {
	if p.guarded() {
		return revision.Images(p.Entry.Source.Spec)
	}
	return strings.Fields(cmp.Or(p.liveRevision(), &v1alpha1.Revision{}).Images)
}

func (p promoter) carries(image string) bool { return p.Entry.Carries(p.teamsImages(), image) }

// passOnRequests gives the revision that has brought an image the approval that the image had, so that nobody is asked twice.
func (p promoter) passOnRequests(image string) {
	for _, request := range p.namedRequests() {
		if request.IsFor(image) && p.guarded() {
			request.ID = p.Entry.Source.ID
		} else if request.IsFor(image) {
			request.ID = p.live.Revision.Fingerprint
		}
	}
}

// whereIs describes an image that is on its way.
func (p promoter) whereIs(current record.Promotion) *gate {
	reason, where := gatePromotion, "is being promoted"
	if current.NeedsPerson() {
		reason = gatePromotionFailed
	}
	switch {
	case current.Result == record.WriteClosed:
		where = fmt.Sprintf("was not promoted, because %s was closed. To open another: %s", current.URL, command("retry", p.Key))
	case current.Error != "":
		where = "cannot be promoted: " + current.Error
	case current.Commit != "":
		where = "is in commit " + checksum.Short(current.Commit) + ", and waits for that to be applied"
	case current.URL != "":
		where = "waits for the merge of " + current.URL
	case current.Result == record.WriteDone:
		where = "waits for Argo CD to sync"
	}
	return newGate(reason, sourceOfImage(current.Image), "%s %s", current.Name(), where)
}

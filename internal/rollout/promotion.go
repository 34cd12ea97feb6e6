package rollout

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

// A pool with `git` or `argoCD` gets its next revision from its team's tools. When the previous stage's image has passed
// the gates, the record says to write it there, and package promote does. Until it arrives, the pool and its lock stay as they are.

// Promotion is one attempt to bring an image to the pool's template.
type Promotion struct {
	Image string `json:"image"`
	// ID is new for each attempt. It is empty where the template had the image already.
	ID string `json:"id,omitempty"`
	// Rules covers `git` and `argoCD`. Editing them starts a new attempt.
	Rules string `json:"rules,omitempty"`
	// TakesBack is for the image that the template has, while another is on its way there.
	TakesBack bool `json:"takesBack,omitempty"`
	// Held is true while a pause, a window or a freeze has come before anything was written.
	Held    bool `json:"held,omitempty"`
	Arrived bool `json:"arrived,omitempty"`
	Written
}

// Written is how far an attempt has got.
type Written struct {
	// Number and URL are those of its pull request.
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
	// Closed is true once that has been closed without a merge.
	Closed bool   `json:"closed,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Done is true once nothing is left to write.
	Done  bool   `json:"done,omitempty"`
	Error string `json:"error,omitempty"`
	// Failed is true while only a person can help.
	Failed bool `json:"failed,omitempty"`
}

// PromotionReport is what package promote has to say about a pool.
type PromotionReport struct {
	ID string
	Written
	// Application is the health of Argo CD's.
	Application v1alpha1.Health
}

// Name is the image without its registry, and without its digest if it has a tag.
func (p Promotion) Name() string {
	name, _, _ := strings.Cut(path.Base(p.Image), "@")
	if strings.Contains(name, ":") {
		return name
	}
	return clip.To(path.Base(p.Image), len(name)+len("@sha256:")+10)
}

// Open reports whether the image is still on its way.
func (p Promotion) Open() bool { return p.ID != "" && !p.Arrived }

// grant lets requests and gates treat the image as a revision that waits.
func (p Promotion) grant() *v1alpha1.Grant {
	return &v1alpha1.Grant{Name: p.Name(), Source: checksum.Of("image", p.Image)}
}

// notePromotion takes in the report, and starts an attempt when an image's turn has come.
func (p *pool) notePromotion() {
	current := &p.record.Promotion
	if !p.Entry.Promotes() {
		*current = Promotion{}
		return
	}
	if report := p.Promoted; current.Open() && report.ID == current.ID {
		if report.Failed && !current.Failed {
			p.notify(settings.Failed, current.Name(), cmp.Or(report.Error, report.URL+" was closed"))
		}
		current.Written = report.Written
	}
	if current.Open() && p.carries(current.Image) && (current.Done || !current.TakesBack) {
		current.Arrived = true
		p.passOnRequests(current.grant().Source)
	}

	if next, starts := p.nextPromotion(); starts {
		*current = next
	}
	var held *gate
	if current.Open() && !current.TakesBack && current.Commit == "" && current.Number == 0 && !current.Done {
		held = p.gateOnWrite(current.grant())
	}
	current.Held, p.promotionGate = held != nil, cmp.Or(p.promotionGate, held)
}

// nextPromotion returns the one that replaces the record's, if one does. Otherwise it notes what holds the next one back.
func (p *pool) nextPromotion() (next Promotion, starts bool) {
	current, offered := p.record.Promotion, p.Offer.Image
	attempt := func(image string, takesBack bool) (Promotion, bool) {
		return Promotion{Image: image, TakesBack: takesBack, Rules: p.Entry.PromotionRules(), ID: checksum.Of(p.Key.String(), image, p.now.UnixNano())}, true
	}
	own, onItsWay := settings.ImageNamedLike(p.teamsImages(), offered), current.Open() && !current.Closed
	switch {
	case current.Open() && (current.Rules != p.Entry.PromotionRules() || (current.Failed && fresh(p.spec.Retry, p.Record.Requests.Retry))):
		return attempt(current.Image, current.TakesBack)
	case offered == "" || offered == current.Image:
		return next, false
	case p.carries(offered) && onItsWay:
		return attempt(offered, true)
	case p.carries(offered):
		return Promotion{Image: offered, Arrived: true}, true
	}
	image := Promotion{Image: offered}.grant()
	if own == "" && len(p.teamsImages()) > 0 && !p.Entry.WritesRepository() {
		p.promotionGate = &gate{reason: gatePromotionFailed, revision: image, message: fmt.Sprintf(
			"%s cannot be promoted, because the pool's template has no image of that name (it has %s): write ImageAndTag or ImageAndDigest in %s", image.Name, some(p.teamsImages()), p.Entry.Path)}
	} else if p.promotionGate = p.gateOnPromotion(image); p.promotionGate == nil {
		return attempt(offered, false)
	}
	if onItsWay && own != "" && !current.TakesBack && slices.Contains(p.Offer.Abandoned, current.Image) {
		// The previous stage has gone back from it, so it must not be merged while the older image waits.
		return attempt(own, true)
	}
	return next, false
}

// teamsImages lists those of the template that the pool's team keeps.
func (p *pool) teamsImages() []string {
	if p.guarded() {
		return revision.Images(p.Entry.Source.Spec)
	}
	return strings.Fields(cmp.Or(p.liveRevision(), &v1alpha1.Revision{}).Images)
}

func (p *pool) carries(image string) bool { return p.Entry.Carries(p.teamsImages(), image) }

// passOnRequests gives the revision that has brought an image the approval that the image had, so that nobody is asked twice.
func (p *pool) passOnRequests(image string) {
	requests := &p.record.Requests
	for _, request := range []*v1alpha1.Named{&requests.Approve, &requests.Promote, &requests.SkipAfter} {
		if holds(*request, image) && p.guarded() {
			request.ID = p.Entry.Source.ID
		} else if holds(*request, image) {
			request.ID = p.live.Revision.Fingerprint
		}
	}
}

// awaitedImage says where the previous stage's image is, or returns nil if none is awaited.
func (p *pool) awaitedImage() *gate {
	current := p.record.Promotion
	if !current.Open() || (p.promotionGate != nil && (p.promotionGate.reason != gatePaused || current.Held)) {
		return p.promotionGate
	}
	awaited := &gate{reason: gatePromotion, revision: current.grant()}
	if current.Failed {
		awaited.reason = gatePromotionFailed
	}
	switch {
	case current.Closed:
		awaited.message = fmt.Sprintf("was not promoted, because %s was closed. To open another: kubectl sandbox-rollout retry %s -n %s", current.URL, p.Key.Name, p.Key.Namespace)
	case current.Error != "":
		awaited.message = "cannot be promoted: " + current.Error
	case current.Commit != "":
		awaited.message = "is in commit " + checksum.Short(current.Commit) + ", and waits for that to be applied"
	case current.URL != "":
		awaited.message = "waits for the merge of " + current.URL
	case current.Done:
		awaited.message = "waits for Argo CD to sync"
	default:
		awaited.message = "is being promoted"
	}
	awaited.message = current.Name() + " " + awaited.message
	return awaited
}

func (p *pool) promotionStatus() *v1alpha1.Promotion {
	current := p.record.Promotion
	if current.ID == "" {
		return nil
	}
	return &v1alpha1.Promotion{Image: current.Image, Commit: current.Commit, PullRequest: current.URL, Arrived: current.Arrived}
}

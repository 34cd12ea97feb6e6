package record

import (
	"path"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
)

// Promotion is one attempt to bring an image to the pool's template through Git or Argo CD.
type Promotion struct {
	Image string `json:"image"`
	// Digest is what the previous stage has pinned the image to. It is written only where the old image has one.
	Digest string `json:"digest,omitempty"`
	// Replaces is the pool's own image, where we edit an Application, which may not show that image's mirror or pin.
	Replaces string `json:"replaces,omitempty"`
	// ID is new for each attempt. It is empty where the template had the image already.
	ID string `json:"id,omitempty"`
	// Rules covers `git` and `argoCD`. Editing them starts a new attempt.
	Rules string `json:"rules,omitempty"`
	// TakesBack is for the image that the template has, while another is on its way there.
	TakesBack bool           `json:"takesBack,omitempty"`
	State     PromotionState `json:"state,omitempty"`
	Written
}

// PromotionState is what the decision has made of an attempt.
type PromotionState string

// The states of a promotion.
const (
	// PromotionDue is to be written, or has been and is on its way.
	PromotionDue PromotionState = ""
	// PromotionHeld met a pause, a window or a freeze before anything was written.
	PromotionHeld PromotionState = "Held"
	// PromotionArrived is in the pool's template.
	PromotionArrived PromotionState = "Arrived"
)

// Written is how far the writing has got.
type Written struct {
	Result WriteResult `json:"result,omitempty"`
	// Number and URL are those of its pull request.
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
	Commit string `json:"commit,omitempty"`
	Error  string `json:"error,omitempty"`
}

// WriteResult says whether the writing goes on.
type WriteResult string

// The results.
const (
	// WriteRunning goes on, perhaps after an error that may pass.
	WriteRunning WriteResult = ""
	// WriteDone has nothing left to write.
	WriteDone WriteResult = "Done"
	// WriteFailed is tried again, but only a person can help.
	WriteFailed WriteResult = "Failed"
	// WriteClosed is a pull request that was closed without a merge.
	WriteClosed WriteResult = "Closed"
)

// NeedsPerson reports whether the writing has failed or was turned down.
func (w Written) NeedsPerson() bool { return w.Result == WriteFailed || w.Result == WriteClosed }

// Name is the image without its registry, and without its digest if it has a tag.
func (p Promotion) Name() string {
	name, _, _ := strings.Cut(path.Base(p.Image), "@")
	if strings.Contains(name, ":") {
		return name
	}
	return clip.To(path.Base(p.Image), len(name)+len("@sha256:")+10)
}

// Open reports whether the image is still on its way.
func (p Promotion) Open() bool { return p.ID != "" && p.State != PromotionArrived }

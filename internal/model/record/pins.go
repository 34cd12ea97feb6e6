package record

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

// Pins is what makes a revision of a content.
type Pins struct {
	// Content is empty until the pool has been pinned for the first time.
	Content string        `json:"content"`
	List    revision.Pins `json:"list,omitempty"`
	// Unchecked lists the images whose tags the next preflight looks up. Until then, each has the digest that it had before.
	Unchecked []string `json:"unchecked,omitempty"`
	// Inputs is a checksum of the data and the settings that the list was made from, and EditedAt is when they last changed.
	Inputs   string      `json:"inputs"`
	EditedAt metav1.Time `json:"editedAt"`
	// At is the time of any change. Pools that share a template take the newest.
	At metav1.MicroTime `json:"at"`
}

// Restorable returns the revisions that the pool may build sandboxes of again, so that their copies must stay.
func (r *Record) Restorable() []*v1alpha1.Revision {
	all := []*v1alpha1.Revision{r.Applied, r.Good(), r.Previous}
	if rollout := r.Rollout; rollout != nil {
		all = append(all, &rollout.Target, rollout.RollbackTo())
	}
	if r.Kept != nil {
		all = append(all, &r.Kept.Revision)
	}
	return slices.DeleteFunc(all, func(revision *v1alpha1.Revision) bool { return revision == nil })
}

// SetPins gives pins to each of those that has a digest.
func (r *Record) SetPins(digest string, pins revision.Pins) {
	pinned := func(old *v1alpha1.Revision) *v1alpha1.Revision {
		if old == nil || old.Digest != digest || Same(old.Pins, pins) {
			return old
		}
		next := *old
		next.Pins = pins
		return &next
	}
	r.Applied = pinned(r.Applied)
	if good := pinned(r.Good()); good != r.Good() {
		r.LastGood = &Passed{Revision: *good, At: r.LastGood.At, Source: r.LastGood.Source}
	}
	if r.Rollout == nil {
		return
	}
	r.Rollout.Target = *pinned(&r.Rollout.Target)
	if back := pinned(r.Rollout.RollbackTo()); back != r.Rollout.RollbackTo() {
		r.Rollout.Failure = new(*r.Rollout.Failure)
		r.Rollout.Failure.RollbackTo = back
	}
}

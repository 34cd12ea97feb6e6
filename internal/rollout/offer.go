package rollout

import (
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

// OfferTo returns what the previous stage has passed, given the records of its pools. The entry may be nil.
func OfferTo(entry *settings.Pool, recordOf func(fleet.Key) *Record) (offer fleet.Offer) {
	if entry == nil || entry.After == nil || entry.Invalid != "" {
		return offer
	}
	lastGood := func(previous fleet.Key) *v1alpha1.Passed { return recordOf(previous).LastGood }
	if entry.Managed() {
		return fleet.OfferTo(entry, lastGood)
	}
	if entry.Guard != "" {
		proves := func(passed v1alpha1.Revision) bool { return passed.Name == entry.Source.Name }
		if entry.Promotes() {
			images := revision.Images(entry.Source.Spec)
			proves = func(passed v1alpha1.Revision) bool {
				first, _, _ := strings.Cut(passed.Images, " ")
				return entry.Carries(images, first)
			}
		}
		offer = fleet.OfferByName(entry.After, func(previous fleet.Key) time.Time { return recordOf(previous).passedAt(proves) })
	}
	if entry.Promotes() {
		first := firstPassed(entry.After.Previous, recordOf)
		offer.Image, offer.ImagePassedAt = fleet.PassedImage(entry.After, lastGood, first)
		for _, image := range slices.Sorted(maps.Keys(first)) {
			if offer.Image != "" && first[image].After(first[offer.Image]) {
				offer.Abandoned = append(offer.Abandoned, image)
			}
		}
	}
	return offer
}

// firstPassed returns when any of some pools first passed each image, as far back as their histories go.
func firstPassed(pools []fleet.Key, recordOf func(fleet.Key) *Record) map[string]time.Time {
	first := map[string]time.Time{}
	note := func(passed v1alpha1.Revision, at metav1.Time) {
		image, _, _ := strings.Cut(passed.Images, " ")
		if known, ok := first[image]; !ok || at.Time.Before(known) {
			first[image] = at.Time
		}
	}
	for _, pool := range pools {
		record := recordOf(pool)
		if record.LastGood != nil {
			note(record.LastGood.Revision, record.LastGood.At)
		}
		for _, past := range record.History {
			if past.Outcome == v1alpha1.OutcomeSucceeded {
				note(past.Revision, past.FinishedAt)
			}
		}
	}
	return first
}

// passedAt returns when the pool last began to serve such a revision, or the zero time.
func (r *Record) passedAt(such func(v1alpha1.Revision) bool) time.Time {
	if r.LastGood != nil && such(r.LastGood.Revision) {
		return r.LastGood.At.Time
	}
	// The newest rollout of one counts: it may have failed since.
	for _, past := range r.History {
		if such(past.Revision) && !past.Restart {
			if past.Outcome == v1alpha1.OutcomeSucceeded {
				return past.FinishedAt.Time
			}
			break
		}
	}
	return time.Time{}
}

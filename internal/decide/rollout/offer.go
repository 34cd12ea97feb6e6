package rollout

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// Stage is what is known of a pool that another has in its `after`.
type Stage struct {
	Record *record.Record
	// Source is the template that a managed or guarded one is asked to be on. The record may not have caught up with it.
	Source *settings.Source
	// Missing is true where no entry covers such a pool.
	Missing bool
}

// OfferTo returns what the previous stage has passed. The entry may be nil.
func OfferTo(entry *settings.Pool, stageOf func(fleet.Key) Stage) (offer fleet.Offer) {
	if entry == nil || entry.After == nil || entry.Invalid != "" {
		return offer
	}
	offer = offerOfTemplate(entry, stageOf)
	for _, previous := range entry.After.Previous {
		stage := stageOf(previous)
		stored := stage.Record
		if stage.Missing {
			offer.Missing = append(offer.Missing, previous.String())
		}
		if good := stored.Good(); good != nil {
			offer.Passed = append(offer.Passed, good)
		}
		for i, past := range stored.History {
			if past.Outcome == v1alpha1.OutcomeSucceeded {
				offer.Passed = append(offer.Passed, &stored.History[i].Revision)
			}
		}
	}
	return offer
}

func offerOfTemplate(entry *settings.Pool, stageOf func(fleet.Key) Stage) (offer fleet.Offer) {
	recordOf := func(previous fleet.Key) *record.Record { return stageOf(previous).Record }
	lastGood := func(previous fleet.Key) *record.Passed { return recordOf(previous).LastGood }
	if entry.Managed() {
		return fleet.OfferTo(entry, lastGood)
	}
	if entry.Guard != "" {
		when := func(previous fleet.Key) time.Time { return stageOf(previous).passedNameAt(entry.Source) }
		if entry.Promotes() {
			images := revision.Images(entry.Source.Spec)
			carried := func(passed v1alpha1.Revision) bool {
				first, _, _ := strings.Cut(passed.Images, " ")
				return entry.Carries(images, first)
			}
			when = func(previous fleet.Key) time.Time { return passedAt(recordOf(previous), carried) }
		}
		offer = fleet.OfferByName(entry.After, when)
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
func firstPassed(pools []fleet.Key, recordOf func(fleet.Key) *record.Record) map[string]time.Time {
	first := map[string]time.Time{}
	note := func(passed v1alpha1.Revision, at metav1.Time) {
		image, _, _ := strings.Cut(passed.Images, " ")
		if known, ok := first[image]; !ok || at.Time.Before(known) {
			first[image] = at.Time
		}
	}
	for _, pool := range pools {
		stored := recordOf(pool)
		if stored.LastGood != nil {
			note(stored.LastGood.Revision, stored.LastGood.At)
		}
		for _, past := range stored.History {
			if past.Outcome == v1alpha1.OutcomeSucceeded {
				note(past.Revision, past.FinishedAt)
			}
		}
	}
	return first
}

// passedNameAt returns when the pool passed a revision with the name of another pool's source, or the zero time.
// A name can be used again, so it counts only if the newest content that bears it here has passed, and that very source has not failed.
func (s Stage) passedNameAt(wanted *settings.Source) time.Time {
	stored, named := s.Record, func(r v1alpha1.Revision) bool { return r.Name == wanted.Name }
	good := cmp.Or(stored.LastGood, &record.Passed{}).Revision
	asked := s.Source != nil && s.Source.Name == wanted.Name && s.Source.ID != good.Source
	trying := stored.Rollout != nil && named(stored.Rollout.Target) && stored.Rollout.Target.Digest != good.Digest
	last := slices.IndexFunc(stored.History, func(past v1alpha1.Outcome) bool {
		return !past.Restart && (past.Revision.Source == wanted.ID || past.Revision.Content == wanted.ID)
	})
	failed := last >= 0 && slices.Contains([]string{v1alpha1.OutcomeFailed, v1alpha1.OutcomeAborted}, stored.History[last].Outcome)
	if asked || trying || failed {
		return time.Time{}
	}
	return passedAt(stored, named)
}

// passedAt returns when the pool last began to serve such a revision, or the zero time.
func passedAt(r *record.Record, such func(v1alpha1.Revision) bool) time.Time {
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

package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// Offer is what the previous stage has passed.
type Offer struct {
	// Source is nil where it has passed nothing, or its pools disagree.
	Source   *record.Source
	PassedAt time.Time
	// Behind names its pools that have yet to pass the template in the settings.
	Behind []string
	// Missing names those that do not exist.
	Missing []string
	// Image is for a pool with `git` or `argoCD`: the one that the previous stage is on, and since when.
	Image         string
	ImagePassedAt time.Time
	// Abandoned lists the later images that it has gone back from.
	Abandoned []string
	// Passed lists the revisions that each of its pools has passed, the newest first. A pool takes its digests from them.
	Passed []*v1alpha1.Revision
}

// OfferTo returns the offer to an entry with `after`. With All the pools must agree, and the last to pass counts.
// With Any it is the newest template that one has passed, and the first to pass it counts.
func OfferTo(entry *settings.Pool, lastGood func(Key) *record.Passed) Offer {
	var offer Offer
	anyOne := entry.After.Require == settings.Any
	wanted := entry.Source.ID
	agreed := true
	for _, key := range entry.After.Previous {
		passed := lastGood(key)
		if passed == nil || passed.Revision.Source != wanted {
			offer.Behind = append(offer.Behind, key.String())
		}
		if passed == nil || passed.Source == nil {
			agreed = false
			continue
		}
		// Its time was cut to the second, and a soak may not end early.
		passedAt := passed.At.Add(time.Second)
		newer := offer.Source != nil && offer.Source.Since.Before(&passed.Source.Since)
		switch {
		case offer.Source == nil:
			offer.Source, offer.PassedAt = passed.Source, passedAt
		case passed.Source.ID == offer.Source.ID:
			if passedAt.Before(offer.PassedAt) == anyOne {
				offer.PassedAt = passedAt
			}
			if newer {
				offer.Source = passed.Source
			}
		default:
			agreed = false
			if passed.Source.ID == wanted || (offer.Source.ID != wanted && newer) {
				offer.Source, offer.PassedAt = passed.Source, passedAt
			}
		}
	}
	if !agreed && !anyOne {
		return Offer{Behind: offer.Behind}
	}
	return offer
}

// OfferByName returns the offer to a pool whose revisions are not from the settings, so that the previous stage can only
// have passed one of the same name or image. The function says when a pool did that, and gives the zero time if it has not.
func OfferByName(after *settings.After, passedAt func(Key) time.Time) (offer Offer) {
	anyOne := after.Require == settings.Any
	for _, key := range after.Previous {
		at := passedAt(key)
		if at.IsZero() {
			offer.Behind = append(offer.Behind, key.String())
			continue
		}
		at = at.Add(time.Second)
		if offer.PassedAt.IsZero() || at.Before(offer.PassedAt) == anyOne {
			offer.PassedAt = at
		}
	}
	if len(offer.Behind) > 0 && !anyOne {
		offer.PassedAt = time.Time{}
	}
	return offer
}

// PassedImage returns the image of the first container that the previous stage is on, and since when. With All its pools
// must agree, and the last to pass counts. With Any it is the one that came to the stage last, and the first to pass it counts.
func PassedImage(after *settings.After, lastGood func(Key) *record.Passed, firstPassed map[string]time.Time) (image string, at time.Time) {
	passedAt := map[string]time.Time{}
	anyOne := after.Require == settings.Any
	for _, key := range after.Previous {
		passed := cmp.Or(lastGood(key), &record.Passed{})
		first, _, _ := strings.Cut(passed.Revision.Images, " ")
		if known, ok := passedAt[first]; !ok || passed.At.Time.Before(known) == anyOne {
			passedAt[first] = passed.At.Time
		}
	}
	if len(passedAt) > 1 && !anyOne {
		return "", at
	}
	for _, candidate := range slices.Sorted(maps.Keys(passedAt)) {
		if candidate != "" && (image == "" || firstPassed[candidate].After(firstPassed[image])) {
			image, at = candidate, passedAt[candidate]
		}
	}
	// Its time was cut to the second, and a soak may not end early.
	return image, at.Add(time.Second)
}

package rollout

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// sources says which source, past or present, a managed or guarded pool is due to be on. It changes nothing.
type sources struct{ *pool }

type choice struct {
	// source is nil while the pool has never been given one.
	source *record.Source
	// gate holds back a newer one.
	gate *gate
	// requests are the record's, with those that name one of these sources tied to it.
	requests record.Requests
}

// choose gives a pool without `after` the entry's source, and one with it what the previous stage has passed.
func (s sources) choose() choice {
	current, asked := s.record.Desired, s.Entry.Source
	newest := &record.Source{ID: asked.ID, Name: asked.Name, Since: metav1.NewMicroTime(s.now.Truncate(time.Microsecond))}
	if current != nil && current.ID == asked.ID {
		newest = current
	}
	offered, passedAt := s.offered(newest)
	next := choice{source: current, requests: boundRequests(s.pool, offered, newest, current)}

	// A revert to what the pool last passed needs no one's leave.
	reverted := s.record.LastGood != nil && s.record.Good().Source == asked.ID
	if s.Entry.After == nil || newest == current || reverted || next.requests.Promotes(newest.ID) {
		next.source = newest
		return next
	}
	if offered != nil {
		next.gate = gates(s).onOffer(offered, passedAt, &next.requests)
		if next.gate != nil {
			return next
		}
		next.source = offered
	}
	if next.source == nil || next.source.ID != asked.ID {
		next.gate = newGate(gatePreviousStage, newest, "%s waits for %s to pass it", newest.Name, some(s.Offer.Behind))
	}
	return next
}

// offered returns what the pool could move on to, or nil. It never follows the previous stage to an older template.
func (s sources) offered(newest *record.Source) (offered *record.Source, passedAt time.Time) {
	offered, current := newest, s.record.Desired
	if after := s.Entry.After; after != nil && len(after.Previous) > 0 {
		offered, passedAt = s.Offer.Source, s.Offer.PassedAt
	}
	if s.guarded() && !passedAt.IsZero() {
		offered = newest
	}
	switch {
	case offered == nil || current == nil:
	case offered.ID == current.ID:
		return nil, passedAt
	case !offered.Since.Before(&current.Since):
	case offered.ID != newest.ID:
		return nil, passedAt
	default:
		// The order matters only for a template that the settings have left behind.
		offered = new(*offered)
		offered.Since = current.Since
	}
	return offered, passedAt
}

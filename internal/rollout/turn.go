package rollout

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// turn says which source, past or present, a managed or guarded pool is due to be on.
type turn struct {
	// grant is nil while the pool has never been given one.
	grant *v1alpha1.Grant
	// gate holds back a newer one.
	gate     *gate
	requests v1alpha1.Requests
}

// nextTurn gives a pool without `after` the template in the settings, and one with it what the previous stage has passed.
func (p *pool) nextTurn() turn {
	current, source := p.record.Granted, p.Entry.Source
	newest := &v1alpha1.Grant{Source: source.ID, Name: source.Name, Since: metav1.NewMicroTime(p.now.Truncate(time.Microsecond))}
	if current != nil && current.Source == source.ID {
		newest = current
	}
	offer, passedAt := p.offer(newest)
	next := turn{grant: current, requests: p.boundRequests(offer, newest, current)}

	// A revert to what the pool last passed needs no one's leave.
	reverted := p.record.LastGood != nil && p.record.LastGood.Revision.Source == source.ID
	if p.Entry.After == nil || newest == current || reverted || promoted(&next.requests, newest) {
		next.grant = newest
		return next
	}
	if offer != nil {
		if next.gate = p.gateOnOffer(offer, passedAt, &next.requests); next.gate != nil {
			return next
		}
		next.grant = offer
	}
	if next.grant == nil || next.grant.Source != source.ID {
		next.gate = &gate{reason: gatePreviousStage, revision: newest, message: fmt.Sprintf("%s waits for %s to pass it", newest.Name, some(p.Offer.Behind))}
	}
	return next
}

// offer returns what the pool could move on to, or nil. It never follows the previous stage to an older template.
func (p *pool) offer(newest *v1alpha1.Grant) (offer *v1alpha1.Grant, passedAt time.Time) {
	offer, current := newest, p.record.Granted
	if after := p.Entry.After; after != nil && len(after.Previous) > 0 {
		if offer, passedAt = p.Offer.Grant, p.Offer.PassedAt; p.guarded() && !passedAt.IsZero() {
			offer = newest
		}
	}
	switch {
	case offer == nil || current == nil:
	case offer.Source == current.Source:
		return nil, passedAt
	case !offer.Since.Before(&current.Since):
	case offer.Source != newest.Source:
		return nil, passedAt
	default:
		// The order matters only for a template that the settings have left behind.
		offer = new(*offer)
		offer.Since = current.Since
	}
	return offer, passedAt
}

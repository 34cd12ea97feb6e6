package plan

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// Turn says which template of the settings, past or present, a managed pool is due to be on.
type Turn struct {
	// Grant is nil while a pool has never been given one.
	Grant   *v1alpha1.Grant
	Pending *v1alpha1.Pending
	// Message says what Pending waits for.
	Message          string
	Approve, Promote v1alpha1.Named
}

// Chain is what Promote needs to know.
type Chain struct {
	Now     time.Time
	Entry   *settings.Pool
	Rollout *snapshot.Rollout
	// Exists is true once there is a SandboxWarmPool.
	Exists bool
	// Passed returns the last good revision of another pool, or nil.
	Passed func(types.NamespacedName) *v1alpha1.Passed
}

// Promote decides a managed pool's turn. Without `after` that is always the
// template in the settings. With it, it is what the upstream pools last passed.
func Promote(c Chain) Turn {
	memory, source, after := &c.Rollout.Status.Memory, c.Entry.Source, c.Entry.After
	current := memory.Granted
	values := &v1alpha1.Grant{Source: source.ID, Name: source.Name, Since: metav1.NewMicroTime(c.Now.Truncate(time.Microsecond))}
	if current != nil && current.Source == source.ID {
		values = current
	}
	offer, passedAt := values, time.Time{}
	if after != nil && len(after.Upstream) > 0 {
		offer, passedAt = c.upstreamOffer()
	}
	if offer != nil && current != nil && (offer.Source == current.Source || offer.Since.Before(&current.Since)) {
		offer = nil
	}

	candidates := []named{{values.Name, values.Source}}
	if offer != nil {
		candidates = append([]named{{offer.Name, offer.Source}}, candidates...)
	}
	turn := Turn{
		Grant:   current,
		Approve: bind(memory.Requests.Approve, c.Rollout.Spec.Approve, candidates...),
		Promote: bind(memory.Requests.Promote, c.Rollout.Spec.Promote, candidates...),
	}
	promoted := func(grant *v1alpha1.Grant) bool { return turn.Promote.ID == grant.Source && !turn.Promote.Spent }
	// A revert to what the pool last passed needs no one's leave.
	reverted := memory.Passed != nil && memory.Passed.Revision.Source == source.ID
	if after == nil || values == current || reverted || promoted(values) {
		turn.Grant = values
		return turn
	}

	if offer != nil {
		soaked := passedAt.Add(after.Soak)
		soaking := after.Soak > 0 && c.Now.Before(soaked)
		unapproved := after.Approval && turn.Approve.ID != offer.Source
		if (current != nil || c.Exists) && !promoted(offer) && (soaking || unapproved) {
			turn.Pending = &v1alpha1.Pending{Revision: offer.Name, ID: offer.Source, NeedsApproval: unapproved}
			turn.Message = fmt.Sprintf("%s waits for approval: kubectl sandbox-rollout approve %s -n %s", offer.Name, c.Entry.Name, c.Entry.Namespace)
			if soaking {
				turn.Pending.Until = new(metav1.NewTime(soaked.Truncate(time.Second)))
				turn.Message = fmt.Sprintf("%s soaks in %s until %s", offer.Name, some(after.Pools), soaked.UTC().Format(time.RFC3339))
			}
			return turn
		}
		turn.Grant = offer
	}
	if turn.Grant == nil || turn.Grant.Source != source.ID {
		turn.Pending = &v1alpha1.Pending{Revision: values.Name, ID: values.Source}
		turn.Message = fmt.Sprintf("%s waits for %s to pass it", values.Name, some(c.behind()))
	}
	return turn
}

// upstreamOffer returns what the upstream pools have passed, and when. With All
// they must agree, and the last to pass counts. With Any it is the newest
// template that one has passed, and the first to pass it counts.
func (c Chain) upstreamOffer() (offer *v1alpha1.Grant, at time.Time) {
	anyOne := c.Entry.After.Require == settings.Any
	for _, key := range c.Entry.After.Upstream {
		passed := c.Passed(key)
		if passed == nil || passed.Grant == nil {
			if anyOne {
				continue
			}
			return nil, time.Time{}
		}
		// Its time was cut to the second, and a soak may not end early.
		passedAt := passed.At.Add(time.Second)
		switch {
		case offer == nil:
			offer, at = passed.Grant, passedAt
		case passed.Grant.Source == offer.Source:
			if passedAt.Before(at) == anyOne {
				at = passedAt
			}
			if offer.Since.Before(&passed.Grant.Since) {
				offer = passed.Grant
			}
		case !anyOne:
			return nil, time.Time{}
		case passed.Grant.Source == c.Entry.Source.ID || (offer.Source != c.Entry.Source.ID && offer.Since.Before(&passed.Grant.Since)):
			offer, at = passed.Grant, passedAt
		}
	}
	// The order of grants only matters for a template that the settings have left behind.
	if offer != nil && offer.Source == c.Entry.Source.ID {
		if current := c.Rollout.Status.Memory.Granted; current != nil && offer.Since.Before(&current.Since) {
			offer = offer.DeepCopy()
			offer.Since = current.Since
		}
	}
	return offer, at
}

func (c Chain) behind() []string {
	var names []string
	for _, key := range c.Entry.After.Upstream {
		if passed := c.Passed(key); passed == nil || passed.Revision.Source != c.Entry.Source.ID {
			names = append(names, key.String())
		}
	}
	return names
}

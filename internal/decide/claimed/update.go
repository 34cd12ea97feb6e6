package claimed

import (
	"errors"
	"fmt"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// ErrNotUpdated is a suspended sandbox that cannot be updated for as long as it and the revision stay as they are.
var ErrNotUpdated = errors.New("is not updated")

// Update is a suspended sandbox that is not current.
type Update struct {
	Pair
	// AsBuilt is true if it is exactly what one of the pool's revisions builds, with nothing added by admission.
	AsBuilt bool
	// Mutated is true if the pool's current members show that admission changes new Sandboxes.
	Mutated bool
}

// Specs are what an update is worked out from.
type Specs struct {
	Live, Claim, Sandbox tree.Map
	// Earlier returns the templates of the pool's other revisions.
	Earlier func() ([]tree.Map, error)
	// Admit returns what the API server would store for a new Sandbox.
	Admit func(sandbox tree.Map) (tree.Map, error)
}

// PodSpec returns what a new sandbox of the claim would have after admission, or nil if the sandbox has that already.
// The whole Pod spec is replaced, so all of the old one must come from a revision, the claim or admission.
func (u Update) PodSpec(specs Specs) (tree.Map, error) {
	asked, err := revision.ForClaim(specs.Live, specs.Claim)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotUpdated, err)
	}
	next, err := specs.Admit(asked)
	if err != nil {
		return nil, err
	}
	if revision.SumOf(next) == u.Sandbox.Sum {
		return nil, nil
	}
	if err := revision.SameVolumes(next, specs.Sandbox); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotUpdated, err)
	}
	if u.Mutated && revision.SumOf(next) == revision.SumOf(asked) {
		return nil, fmt.Errorf("%w: admission changes the pool's members, but not the operator's dry run of this Sandbox: "+
			"have the webhook match that too, or copy its data to a new claim", ErrNotUpdated)
	}
	if err := u.accountFor(specs); err != nil {
		return nil, err
	}
	return revision.PodSpec(next), nil
}

// accountFor looks for the revision that the sandbox was built from.
func (u Update) accountFor(specs Specs) error {
	if u.AsBuilt {
		return nil
	}
	earlier, unread := specs.Earlier()
	for _, template := range append(earlier, specs.Live) {
		// The policies may have changed since the claim was served.
		built, err := revision.ForClaim(revision.AllowingAll(template), specs.Claim)
		if err != nil || revision.Marker(built) != revision.Marker(specs.Sandbox) {
			continue
		}
		if revision.SumOf(built) == u.Sandbox.Sum {
			return nil
		}
		admitted, err := specs.Admit(built)
		if err != nil {
			unread = err
		} else if revision.SumOf(admitted) == u.Sandbox.Sum {
			return nil
		}
	}
	if unread != nil {
		return fmt.Errorf("its revision is not known: %w", unread)
	}
	return fmt.Errorf("%w: it has been edited, or is older than the revisions that the pool remembers, "+
		"and an update could lose something: "+
		"see `kubectl sandbox-rollout diff %s -n %s --member %s`, and undo the edit or update it yourself",
		ErrNotUpdated, u.Claim.Pool, u.Sandbox.Namespace, u.Sandbox.Name)
}

package plugin

import (
	"fmt"
	"strconv"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// findRevision takes a revision's name, the newest that bears it, or else a rollout's number.
func findRevision(object *v1alpha1.PoolRollout, name string) (*v1alpha1.Revision, error) {
	for _, revision := range object.Status.Revisions() {
		if revision.Name == name {
			return revision, nil
		}
	}
	for _, past := range object.Status.History {
		if number := strconv.Itoa(past.Number); name == number || name == "#"+number {
			return &past.Revision, nil
		}
	}
	return nil, fmt.Errorf("pool %s/%s remembers no revision %q: see `kubectl sandbox-rollout history %[2]s -n %[1]s`",
		object.Namespace, object.Name, name)
}

// target is the revision that the pool is due to be on, or nil where the operator knows of none.
func target(status *v1alpha1.PoolRolloutStatus) *v1alpha1.Revision {
	switch {
	case status.Rollout != nil:
		return &status.Rollout.Target
	case status.LastGood != nil:
		return &status.LastGood.Revision
	}
	return nil
}

// previous is the last good revision before the target.
func previous(rollout *v1alpha1.PoolRollout) (*v1alpha1.Revision, error) {
	status := &rollout.Status
	var good []*v1alpha1.Revision
	if passed := status.LastGood; passed != nil {
		good = append(good, &passed.Revision)
	}
	for _, past := range status.History {
		if past.Outcome == v1alpha1.OutcomeSucceeded {
			good = append(good, &past.Revision)
		}
	}
	for _, revision := range good {
		if current := target(status); current == nil || revision.Digest != current.Digest {
			return revision, nil
		}
	}
	return nil, fmt.Errorf("pool %s/%s has had no good revision before %s", rollout.Namespace, rollout.Name, status.TargetRevision)
}

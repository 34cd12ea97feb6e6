package witness

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Members returns a pool's members as last seen, by name.
func (w *Witness) Members(namespace, pool string) []*unstructured.Unstructured {
	return slices.DeleteFunc(w.All(agentsandbox.Sandbox, namespace), func(sandbox *unstructured.Unstructured) bool { return PoolOf(sandbox) != pool })
}

// Lock returns a pool's lock as last seen, in whichever Secret it is.
func (w *Witness) Lock(namespace, pool string) (lock Lock, exists bool) {
	for _, secret := range w.All(snapshot.SecretKind, namespace) {
		if lock, exists = LocksIn(secret)[pool]; exists {
			break
		}
	}
	return lock, exists
}

// Status returns that of a pool's PoolRollout as last seen, and an empty one where there is none.
func (w *Witness) Status(namespace, pool string) v1alpha1.PoolRolloutStatus {
	if object := w.Get(v1alpha1.PoolRolloutKind, namespace, pool); object != nil {
		return snapshot.RolloutOf(object).Status
	}
	return v1alpha1.PoolRolloutStatus{}
}

package snapshot

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// shrunkKey is where a shrunk object carries its rows. No real object of a watched kind has such a field.
const shrunkKey = "sandboxRolloutRows"

// Shrinkable are the bindings whose kinds Shrink knows.
var Shrinkable = []Binding{Templates, Pools, Sandboxes, Rollouts, Steps, Locks, Namespaces}

// Shrink reduces an object to its identity and its rows, which the Go filters
// then only unpack. An informer that is fed these holds no spec and no Secret's data.
func Shrink(object *unstructured.Unstructured) tree.Map {
	rows, kind := tree.Map{}, object.GroupVersionKind()
	for _, binding := range Shrinkable {
		if binding.Kind == kind {
			text, _ := json.Marshal(binding.Filter(object)) // A row came from JSON.
			rows[binding.Name] = string(text)
		}
	}
	return tree.Map{
		"apiVersion": object.GetAPIVersion(), "kind": kind.Kind, shrunkKey: rows,
		"metadata": tree.Map{"namespace": object.GetNamespace(), "name": object.GetName(), "resourceVersion": object.GetResourceVersion()},
	}
}

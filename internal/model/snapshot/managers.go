package snapshot

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Manager is an entry of an object's managedFields.
type Manager struct {
	Name, Subresource string
	// SpecFields are the fields at the top of the spec in which it manages something.
	SpecFields []string
	// At is when it last changed the object, in Unix seconds. A write through `scale` has no time.
	At int64
}

// Managers returns those who have written an object.
func Managers(object *unstructured.Unstructured) (all []Manager) {
	for _, entry := range tree.Objects(object.Object, "metadata", "managedFields") {
		manager := Manager{
			Name:        clip.Line(tree.Text(entry, "manager")),
			Subresource: tree.Text(entry, "subresource"),
			At:          unix(entry, "time"),
		}
		for _, key := range slices.Sorted(maps.Keys(tree.Object(entry, "fieldsV1", "f:spec"))) {
			if field, ok := strings.CutPrefix(key, "f:"); ok {
				manager.SpecFields = append(manager.SpecFields, field)
			}
		}
		all = append(all, manager)
	}
	return all
}

package revision

import (
	"maps"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// SpecOfMember returns a template's spec that builds a member again. A member does not show its template's policies,
// and a claim overwrites its Pod's labels and annotations, so those come from the given spec.
func SpecOfMember(template, member tree.Map) tree.Map {
	spec := runtime.DeepCopyJSON(template)
	for field := range tree.Fields(blueprintType) {
		delete(spec, field)
	}
	maps.Copy(spec, runtime.DeepCopyJSON(blueprint(member)))
	pod := tree.Object(spec, "podTemplate")
	delete(pod, "metadata")
	if metadata := tree.Object(template, "podTemplate", "metadata"); metadata != nil && pod != nil {
		pod["metadata"] = runtime.DeepCopyJSON(metadata)
	}
	return spec
}

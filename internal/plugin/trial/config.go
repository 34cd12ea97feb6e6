package trial

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// throwawayConfig returns copies of the given ConfigMaps and Secrets that a template's spec reads, and points the spec at them.
func throwawayConfig(
	spec tree.Map, given []*unstructured.Unstructured, namespace, trial string, inherited snapshot.Inherited,
) (copies []*unstructured.Unstructured) {
	names := map[string]string{}
	for _, read := range revision.References(spec) {
		var original *unstructured.Unstructured
		// As with `kubectl apply`, the last of a name counts.
		for _, object := range given {
			isNamed := object.GetAPIVersion() == "v1" && object.GetKind()+"/"+object.GetName() == read.Object()
			if isNamed && object.GetNamespace() == namespace {
				original = object
			}
		}
		// Only the cluster can fill in a token.
		if original == nil || original.Object["type"] == "kubernetes.io/service-account-token" {
			continue
		}
		copied := original.DeepCopy()
		delete(copied.Object, "metadata")
		read.Name = read.Name[:min(len(read.Name), revision.MaxCopiedName)]
		copied.SetName(revision.ConfigMapPin(read, checksum.Of(trial, original.GetName()), false).To)
		copied.SetNamespace(namespace)
		copied.SetLabels(v1alpha1.ModuleLabels(v1alpha1.RoleLabel, v1alpha1.RolePreflight))
		inherited.AddTo(copied)
		names[read.Kind+"/"+original.GetName()], copies = copied.GetName(), append(copies, copied)
	}
	revision.Rename(spec, func(kind, name string) string { return names[kind+"/"+name] })
	return copies
}

package adopt

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// owners names the tools that would write an object again after we have taken it over, by its marks and its managedFields.
// One that only scales a pool is no owner: scalers returns it.
func owners(object *unstructured.Unstructured) (names []string) {
	if release := object.GetAnnotations()["meta.helm.sh/release-name"]; release != "" {
		names = append(names, "the Helm release "+release)
	} else if tool := object.GetLabels()["app.kubernetes.io/managed-by"]; tool != "" {
		names = append(names, tool)
	}
	for _, owner := range object.GetOwnerReferences() {
		names = append(names, owner.Kind+" "+owner.Name)
	}
	for _, manager := range snapshot.Managers(object) {
		marked := len(names) > 0 && strings.Contains(strings.ToLower(names[0]), strings.ToLower(manager.Name))
		if len(manager.SpecFields) > 0 && !byHand(manager) && !onlyScales(manager) && !marked {
			names = append(names, nameOf(manager))
		}
	}
	return names
}

// nameOf words the name that the API server gives a client which has sent none.
func nameOf(manager snapshot.Manager) string {
	if manager.Name == "" || manager.Name == "unknown" {
		return "a program that gave no name"
	}
	return manager.Name
}

func scalers(pool *unstructured.Unstructured) (names []string) {
	for _, manager := range snapshot.Managers(pool) {
		if onlyScales(manager) && !byHand(manager) {
			names = append(names, nameOf(manager))
		}
	}
	return names
}

func onlyScales(manager snapshot.Manager) bool {
	return slices.Equal(manager.SpecFields, []string{"replicas"})
}

// byHand reports whether a manager is kubectl, or this operator.
func byHand(manager snapshot.Manager) bool {
	return strings.HasPrefix(manager.Name, "kubectl") || manager.Name == "before-first-apply" || manager.Name == v1alpha1.ModuleName
}

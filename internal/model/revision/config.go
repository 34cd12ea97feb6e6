package revision

import (
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// ConfigOf lists the Secrets and ConfigMaps that a template's Pods read, as Kind/name, sorted.
func ConfigOf(spec tree.Map) []string {
	var all []string
	add := func(kind string, in tree.Map, path ...string) {
		if name := tree.Text(in, path...); name != "" {
			all = append(all, kind+"/"+name)
		}
	}
	pod := tree.Object(spec, "podTemplate", "spec")
	for _, container := range slices.Concat(tree.Objects(pod, "containers"), tree.Objects(pod, "initContainers")) {
		for _, variable := range tree.Objects(container, "env") {
			add("Secret", variable, "valueFrom", "secretKeyRef", "name")
			add("ConfigMap", variable, "valueFrom", "configMapKeyRef", "name")
		}
		for _, source := range tree.Objects(container, "envFrom") {
			add("Secret", source, "secretRef", "name")
			add("ConfigMap", source, "configMapRef", "name")
		}
	}
	for _, volume := range tree.Objects(pod, "volumes") {
		add("Secret", volume, "secret", "secretName")
		add("ConfigMap", volume, "configMap", "name")
		for _, source := range tree.Objects(volume, "projected", "sources") {
			add("Secret", source, "secret", "name")
			add("ConfigMap", source, "configMap", "name")
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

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
	for _, container := range AllContainers(spec) {
		for _, variable := range tree.Objects(container, "env") {
			add("Secret", variable, "valueFrom", "secretKeyRef", "name")
			add("ConfigMap", variable, "valueFrom", "configMapKeyRef", "name")
		}
		for _, source := range tree.Objects(container, "envFrom") {
			add("Secret", source, "secretRef", "name")
			add("ConfigMap", source, "configMapRef", "name")
		}
	}
	for _, volume := range tree.Objects(PodSpec(spec), "volumes") {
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

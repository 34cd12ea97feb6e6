package settings

import (
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

const maxApplied = 20

// Apply creates or updates objects that belong to the pool.
type Apply struct {
	Objects []tree.Map `json:"objects"`
}

// appliedKinds has the apiVersion of each kind that the operator has the rights for.
var appliedKinds = map[string]string{
	"Service": "v1", "ConfigMap": "v1", "PodDisruptionBudget": "policy/v1", "NetworkPolicy": "networking.k8s.io/v1",
	"PodMonitor": "monitoring.coreos.com/v1", "ServiceMonitor": "monitoring.coreos.com/v1",
}

// Applies reports whether one of the entry's steps writes an object.
func (p *Pool) Applies(kind, name string) bool {
	is := func(object tree.Map) bool {
		return object["kind"] == kind && tree.Text(object, "metadata", "name") == name
	}
	return slices.ContainsFunc(p.Stages(), func(stage v1alpha1.Stage) bool {
		return slices.ContainsFunc(p.Steps(stage), func(step Step) bool {
			return step.Apply != nil && slices.ContainsFunc(step.Apply.Objects, is)
		})
	})
}

func (ps *problems) checkApply(path, namespace string, objects []tree.Map) {
	checkLength(ps, path, objects, maxApplied)
	if len(objects) == 0 {
		ps.add(path, "is empty: list the objects, or drop the step")
	}
	for at, object := range items(path, objects) {
		kind := tree.Text(object, "kind")
		if version := appliedKinds[kind]; version == "" {
			ps.add(at+".kind", "%s is not one of %s", show(kind), strings.Join(sortedKeys(appliedKinds), ", "))
		} else if tree.Text(object, "apiVersion") != version {
			ps.add(at+".apiVersion", "must be %s for a %s", version, kind)
		}
		ps.checkName(at+".metadata.name", tree.Text(object, "metadata", "name"))
		if given := tree.Text(object, "metadata", "namespace"); given != "" && given != namespace {
			ps.add(at+".metadata.namespace", "the object goes into the pool's namespace: drop this")
		}
	}
}

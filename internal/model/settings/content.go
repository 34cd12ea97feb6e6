package settings

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Content is all that it takes to write a SandboxTemplate again. Its JSON is the
// data of a ControllerRevision, so fields may be added but never changed.
type Content struct {
	Template  Template `json:"template"`
	Overrides tree.Map `json:"overrides,omitempty"`
	// Annotation is the revision annotation of a template that was found in the cluster.
	Annotation string `json:"annotation,omitempty"`
}

// ContentOf records a template that did not come from the settings.
func ContentOf(template *unstructured.Unstructured) Content {
	return Content{
		Template:   Template{Spec: tree.Object(template.Object, "spec")},
		Annotation: template.GetAnnotations()[v1alpha1.RevisionAnnotation],
	}
}

// ID identifies the content.
func (c Content) ID() string { return checksum.Of(c) }

// Render returns the SandboxTemplate's spec: the image first, then the overrides, then the revision.
func (c Content) Render() (tree.Map, error) {
	spec := runtime.DeepCopyJSON(c.Template.Spec)
	if c.Template.Image != nil {
		if err := c.Template.Image.apply(spec); err != nil {
			return nil, err
		}
	}
	if len(c.Overrides) > 0 {
		var err error
		if spec, err = override(spec, c.Overrides); err != nil {
			return nil, err
		}
	}
	main := tree.Objects(spec, "podTemplate", "spec", "containers")
	if len(main) == 0 {
		return nil, fmt.Errorf("no container is left in podTemplate.spec")
	}
	if c.Template.Revision != "" {
		mark(spec, main[0], c.Template.Revision)
	}
	return spec, nil
}

func containers(spec tree.Map) []tree.Map {
	pod := tree.Object(spec, "podTemplate", "spec")
	return append(tree.Objects(pod, "containers"), tree.Objects(pod, "initContainers")...)
}

// mark sets TEMPLATE_REVISION in the first container, and in any that declares it.
func mark(spec, first tree.Map, name string) {
	declares := func(container tree.Map) (found bool) {
		for _, variable := range tree.Objects(container, "env") {
			if variable["name"] == v1alpha1.RevisionVariable {
				delete(variable, "valueFrom")
				variable["value"] = revision.Literal(name)
				found = true
			}
		}
		return found
	}
	for _, container := range containers(spec) {
		declares(container)
	}
	if !declares(first) {
		// It goes in front, so that other variables can refer to it.
		variable := tree.Map{"name": v1alpha1.RevisionVariable, "value": revision.Literal(name)}
		first["env"] = append([]any{variable}, tree.Get[[]any](first, "env")...)
	}
}

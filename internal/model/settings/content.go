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

// ContentOf records a template that did not come from the settings. Our pins are no part of it.
func ContentOf(template *unstructured.Unstructured) Content {
	return Content{
		Template:   Template{Spec: revision.PinsOf(template).Remove(tree.Object(template.Object, "spec"))},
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
		merged, err := override(spec, c.Overrides)
		if err != nil {
			return nil, err
		}
		spec = merged
	}
	if len(revision.Containers(spec)) == 0 {
		return nil, fmt.Errorf("no container is left in podTemplate.spec")
	}
	if c.Template.Revision != "" {
		setMarker(spec, c.Template.Revision)
	}
	return spec, nil
}

// RenderPinned adds a revision's pins to that.
func (c Content) RenderPinned(pins revision.Pins) (tree.Map, error) {
	spec, err := c.Render()
	if err != nil {
		return nil, err
	}
	return pins.Apply(spec), nil
}

// setMarker sets TEMPLATE_REVISION in the first container, and in any that declares it.
func setMarker(spec tree.Map, name string) {
	value := revision.Literal(name)
	for i, container := range revision.AllContainers(spec) {
		declared := false
		for _, variable := range tree.Objects(container, "env") {
			if variable["name"] == v1alpha1.RevisionVariable {
				delete(variable, "valueFrom")
				variable["value"] = value
				declared = true
			}
		}
		if i == 0 && !declared {
			// It goes in front, so that other variables can refer to it.
			variable := tree.Map{"name": v1alpha1.RevisionVariable, "value": value}
			container["env"] = append([]any{variable}, tree.Get[[]any](container, "env")...)
		}
	}
}

package adopt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/manifest"
)

// CheckTemplate refuses a SandboxTemplate from a file that no cluster would take.
func CheckTemplate(template manifest.Object) error {
	spec := tree.Object(template.Object, "spec")
	if len(tree.Objects(spec, "podTemplate", "spec", "containers")) > 0 {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(spec)) {
		holdsPod := tree.Object(spec, key, "spec")["containers"] != nil || tree.Object(spec, key)["containers"] != nil
		if key != "podTemplate" && holdsPod {
			return fmt.Errorf("%s: SandboxTemplate %s has its Pod under spec.%s: agent-sandbox reads spec.podTemplate",
				template.Place("spec."+key), template.GetName(), key)
		}
	}
	return fmt.Errorf("%s: SandboxTemplate %s has no spec.podTemplate.spec.containers: give it a container",
		template.Place("spec"), template.GetName())
}

// CheckFiles returns what the user should know about the templates and pools in files.
func CheckFiles(objects []manifest.Object) (warnings []string, err error) {
	for _, object := range objects {
		kind := object.GetKind()
		if kind != agentsandbox.Template.Kind && kind != agentsandbox.Pool.Kind {
			continue
		}
		if want := agentsandbox.Template.GroupVersion().String(); object.GetAPIVersion() != want {
			warnings = append(warnings, fmt.Sprintf(
				"%s: %s %s has the apiVersion %s, and will be applied as %s: check that its fields mean the same there",
				object.Place("apiVersion"), kind, object.GetName(), object.GetAPIVersion(), want))
		}
		if kind == agentsandbox.Template.Kind {
			if err := CheckTemplate(object); err != nil {
				return nil, err
			}
		}
		for _, image := range revision.Images(tree.Object(object.Object, "spec")) {
			if strings.Contains(image, "$") || strings.Contains(image, "{{") {
				warnings = append(warnings, fmt.Sprintf(
					"%s: the image %s has a variable that nothing will fill in: render the file first, as with envsubst",
					object.Place("spec.podTemplate.spec"), image))
			}
		}
	}
	return warnings, nil
}

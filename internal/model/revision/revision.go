// Package revision says what a template builds, and whether a Sandbox was built from it.
package revision

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Template is a SandboxTemplate as the API server returned it, defaults included.
type Template struct {
	v1alpha1.Revision
	// Builds is the spec of the Sandboxes that agent-sandbox makes from it.
	Builds tree.Map

	// Unprobed says that one of its containers is Ready as soon as it starts.
	Unprobed bool
	// Reads lists the ConfigMaps and Secrets that it names, by the team's names.
	Reads []Reference

	// exact is the fingerprint of Builds. It differs from the revision's where an image was pinned as it was found.
	exact         string
	refHash, hash string
}

// Of reads a SandboxTemplate. Content and Source are left to the caller.
func Of(template *unstructured.Unstructured) Template {
	name := template.GetName()
	spec := tree.Object(template.Object, "spec")
	annotated := tree.Text(template.Object, "metadata", "annotations", v1alpha1.RevisionAnnotation)
	t := Template{Builds: built(spec), Unprobed: unprobed(spec), refHash: agentsandbox.Hash(name), hash: blueprintHash(spec)}
	t.Template = name
	t.exact, t.Sum = fingerprint(t.refHash, t.Builds), SumOf(t.Builds).String()
	t.Fingerprint = t.exact

	// What was pinned as it was found is no part of the revision's identity, and no pin is part of its name.
	pins := PinsOf(template)
	identity, teams, nameID := pins.Where(func(pin v1alpha1.Pin) bool { return pin.AsFound }).Remove(spec), pins.Remove(spec), t.exact
	if len(pins) > 0 {
		t.Pins, t.Fingerprint, nameID = pins, fingerprint(t.refHash, built(identity)), fingerprint(t.refHash, built(teams))
	}
	if t.Fingerprint != t.exact {
		t.UnpinnedSum = SumOf(built(identity)).String()
	}
	t.Digest = Digest(name, annotated, identity)
	t.Name = Name(annotated, Marker(spec), nameID)
	t.Images, t.Reads = clip.To(clip.Line(strings.Join(Images(teams), " ")), 2000), References(teams)
	return t
}

// Digest covers a whole template: its name, its revision annotation and its spec.
func Digest(name, annotated string, spec tree.Map) string {
	return checksum.Of(name, annotated, canonical(spec, blueprintType))
}

// PodSpec returns the Pod's part of a template's or Sandbox's spec. It is not a copy.
func PodSpec(spec tree.Map) tree.Map { return tree.Object(spec, "podTemplate", "spec") }

// Containers returns those of such a spec, without the init containers. They are not copies.
func Containers(spec tree.Map) []tree.Map { return tree.Objects(PodSpec(spec), "containers") }

// AllContainers adds the init containers, after the others.
func AllContainers(spec tree.Map) []tree.Map {
	return append(Containers(spec), tree.Objects(PodSpec(spec), "initContainers")...)
}

// Images lists those of a template's or Sandbox's containers and init containers, each once.
func Images(spec tree.Map) (all []string) {
	for _, container := range AllContainers(spec) {
		if image := tree.Text(container, "image"); image != "" && !slices.Contains(all, image) {
			all = append(all, image)
		}
	}
	return all
}

func unprobed(spec tree.Map) bool {
	return slices.ContainsFunc(Containers(spec), func(container tree.Map) bool {
		return container["readinessProbe"] == nil && container["startupProbe"] == nil
	})
}

// Name picks a revision's name: the one given, else the marker, else a short form of its ID.
func Name(given, marker, id string) string {
	name := cmp.Or(given, marker)
	if name == "" {
		return checksum.Short(id)
	}
	return clip.To(clip.Line(name), MaxNameLength)
}

// MaxNameLength is the longest name of a revision, in bytes.
const MaxNameLength = 253

// Marker returns the first TEMPLATE_REVISION in the spec of a template or Sandbox.
func Marker(spec tree.Map) string {
	for _, container := range Containers(spec) {
		for _, variable := range tree.Objects(container, "env") {
			if value := tree.Text(variable, "value"); variable["name"] == v1alpha1.RevisionVariable && value != "" {
				return strings.ReplaceAll(value, "$$", "$")
			}
		}
	}
	return ""
}

// Literal escapes text for an environment variable, where the kubelet would expand $(NAME).
func Literal(text string) string {
	return strings.ReplaceAll(text, "$", "$$")
}

// hasPublicDNS reports whether a Sandbox's spec has the name servers that agent-sandbox injects.
func hasPublicDNS(spec tree.Map) bool {
	pod := PodSpec(spec)
	return pod["dnsPolicy"] == "None" &&
		reflect.DeepEqual(tree.Get[[]any](pod, "dnsConfig", "nameservers"), agentsandbox.PublicNameServers)
}

func fingerprint(refHash string, spec tree.Map) string {
	return checksum.Of(refHash, Comparable(spec))
}

// Comparable reduces a Sandbox's spec to what makes it stale, in one spelling.
func Comparable(spec tree.Map) tree.Map {
	content := canonical(blueprint(spec), blueprintType).(tree.Map)
	Rename(content, countsAs)
	if content["failedPodPolicy"] == "Retain" {
		delete(content, "failedPodPolicy")
	}
	for _, claim := range tree.Objects(content, "volumeClaimTemplates") {
		claim["metadata"] = tree.Map{"name": tree.Text(claim, "metadata", "name")}
	}
	for _, field := range []string{"labels", "annotations"} {
		maps.DeleteFunc(tree.Object(content, "podTemplate", "metadata", field), addedByAgentSandbox)
	}
	return canonical(content, blueprintType).(tree.Map)
}

func addedByAgentSandbox(key string, value any) bool {
	domain, _, _ := strings.Cut(key, "/")
	return domain == agentsandbox.Sandbox.Group || domain == agentsandbox.ExtensionsGroup ||
		(key == agentsandbox.SafeToEvictAnnotation && value == "true")
}

// blueprint picks the fields that a template and its Sandboxes have in common.
func blueprint(spec tree.Map) tree.Map {
	picked := tree.Map{}
	for key := range tree.Fields(blueprintType) {
		if value, ok := spec[key]; ok {
			picked[key] = value
		}
	}
	return picked
}

// built adds agent-sandbox's secure defaults to a template's blueprint.
func built(spec tree.Map) tree.Map {
	sandbox := runtime.DeepCopyJSON(blueprint(spec))
	pod := PodSpec(sandbox)
	if pod == nil {
		return sandbox
	}
	if pod["automountServiceAccountToken"] == nil {
		pod["automountServiceAccountToken"] = false
	}
	defaultNetworkPolicy := spec["networkPolicyManagement"] != "Unmanaged" && spec["networkPolicy"] == nil
	if defaultNetworkPolicy && tree.Text(pod, "dnsPolicy") == "" {
		pod["dnsPolicy"] = "None"
		pod["dnsConfig"] = tree.Map{"nameservers": slices.Clone(agentsandbox.PublicNameServers)}
	}
	return sandbox
}

// blueprintHash computes agent-sandbox's template hash. It gives up on a field that our
// types lack: the hash would be that of the template without the field.
func blueprintHash(spec tree.Map) string {
	var typed Blueprint
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(blueprint(spec), &typed, true); err != nil {
		return ""
	}
	text, _ := json.Marshal(typed) // It came from JSON.
	return agentsandbox.Hash(string(text))
}

// NameAs returns the name that the revision has in a copy of the template with another name.
func (t *Template) NameAs(template, annotated string) string {
	return Name(annotated, Marker(t.Builds), fingerprint(agentsandbox.Hash(template), t.Builds))
}

package revision

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Pins are what a revision has besides its content. No method changes them.
type Pins []v1alpha1.Pin

// PinsOf returns those that a template of ours was written with.
func PinsOf(template *unstructured.Unstructured) (pins Pins) {
	text := tree.Text(template.Object, "metadata", "annotations", v1alpha1.PinsAnnotation)
	if text == "" || json.Unmarshal([]byte(text), &pins) != nil {
		return nil
	}
	// An edit by hand may have taken one out of the spec.
	spec := tree.Object(template.Object, "spec")
	named := append(strings.Fields(CopiesIn(spec)), Images(spec)...)
	return pins.Where(func(pin v1alpha1.Pin) bool {
		return slices.Contains(named, Copy(pin).Object()) || slices.Contains(named, pin.Name+"@"+pin.To)
	})
}

// Annotation is what PinsOf reads.
func (p Pins) Annotation() string {
	if len(p) == 0 {
		return ""
	}
	text, _ := json.Marshal(p) // It holds only strings and a boolean.
	return string(text)
}

// Find returns the first pin of a name.
func (p Pins) Find(kind, name string) (pin v1alpha1.Pin, ok bool) {
	if i := slices.IndexFunc(p, func(pin v1alpha1.Pin) bool { return pin.Kind == kind && pin.Name == name }); i >= 0 {
		return p[i], true
	}
	return v1alpha1.Pin{Kind: kind, Name: name}, false
}

// Where returns those that pass a test.
func (p Pins) Where(test func(v1alpha1.Pin) bool) (passed Pins) {
	for _, pin := range p {
		if test(pin) {
			passed = append(passed, pin)
		}
	}
	return passed
}

// Of returns those of a kind.
func (p Pins) Of(kind string) Pins {
	return p.Where(func(pin v1alpha1.Pin) bool { return pin.Kind == kind })
}

// Or adds the other's pins of the names that these lack. The result is sorted.
func (p Pins) Or(other Pins) Pins {
	all := slices.Concat(p, other)
	order := func(a, b v1alpha1.Pin) int { return strings.Compare(a.Kind+"/"+a.Name, b.Kind+"/"+b.Name) }
	slices.SortStableFunc(all, order)
	return slices.CompactFunc(all, func(a, b v1alpha1.Pin) bool { return order(a, b) == 0 })
}

// Usual returns those that change a template while none of its Secrets is pruned, without their notes.
func (p Pins) Usual() Pins {
	usual := p.Where(func(pin v1alpha1.Pin) bool { return pin.To != "" && pin.Kind != v1alpha1.KindSecret })
	for i := range usual {
		usual[i].Note = ""
	}
	return usual
}

// Apply returns a template's spec with the pins in it. The given one stays as it is, and is the result if there are none.
func (p Pins) Apply(spec tree.Map) tree.Map {
	return p.respell(spec, func(name, pinned string) (from, to string) { return name, pinned })
}

// Remove undoes Apply.
func (p Pins) Remove(spec tree.Map) tree.Map {
	return p.respell(spec, func(name, pinned string) (from, to string) { return pinned, name })
}

func (p Pins) respell(spec tree.Map, direction func(name, pinned string) (from, to string)) tree.Map {
	if len(p) == 0 {
		return spec
	}
	next := map[string]string{}
	for _, pin := range p {
		pinned := pin.To
		if pin.Kind == v1alpha1.KindImage {
			pinned = pin.Name + "@" + pin.To
		}
		from, to := direction(pin.Name, pinned)
		next[pin.Kind+"/"+from] = to
	}
	spec = runtime.DeepCopyJSON(spec)
	Rename(spec, func(kind, name string) string { return next[kind+"/"+name] })
	for _, container := range AllContainers(spec) {
		if image := next[v1alpha1.KindImage+"/"+tree.Text(container, "image")]; image != "" {
			container["image"] = image
		}
	}
	return spec
}

// Tags lists the images of a template's spec that have no digest.
func Tags(spec tree.Map) []string {
	return slices.DeleteFunc(Images(spec), func(image string) bool { return strings.Contains(image, "@") })
}

// PinnedImages lists a revision's images as its sandboxes have them.
func PinnedImages(of *v1alpha1.Revision) []string {
	images := strings.Fields(of.Images)
	for i, image := range images {
		if pin, _ := Pins(of.Pins).Find(v1alpha1.KindImage, image); pin.To != "" {
			images[i] += "@" + pin.To
		}
	}
	return images
}

package revision

import (
	"encoding/json"
	"errors"
	"strconv"
	"unique"

	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Sum identifies a Sandbox's Pod spec and volumes. It leaves out the Pod's metadata, which agent-sandbox
// overwrites on a claimed sandbox, and the order of the variables. Sums are stored, so they may not change.
//
// It is a sum of hashes, so that what a claim adds can be added to it too:
//
//	Sum(sandbox) = Sum(revision) + what the claim's variables and volumes add
//
// That way a claimed sandbox and its claim each keep a few numbers in memory, and not their specs.
type Sum uint64

func (s Sum) String() string { return strconv.FormatUint(uint64(s), 16) }

// ParseSum reads what String has written. Anything else is 0, which matches nothing.
func ParseSum(text string) Sum {
	sum, _ := strconv.ParseUint(text, 16, 64)
	return Sum(sum)
}

func hash(values ...any) Sum { return ParseSum(checksum.Of(values...)[:16]) }

// weight ties a variable's value to its container.
func weight(container string) Sum { return hash(container) | 1 }

func valueOf(variable tree.Map) Sum {
	if value := tree.Text(variable, "value"); value != "" {
		return hash(variable["name"], value)
	}
	return 0
}

// SumOf takes a Sandbox's spec.
func SumOf(spec tree.Map) Sum { return consume(Comparable(spec)) }

// consume adds up a result of Comparable, and takes it apart on the way.
func consume(content tree.Map) (sum Sum) {
	for _, container := range AllContainers(content) {
		in := weight(tree.Text(container, "name"))
		for _, variable := range tree.Objects(container, "env") {
			sum += in * valueOf(variable)
			delete(variable, "value")
			sum += in * hash(variable)
		}
		delete(container, "env")
	}
	for _, volume := range tree.Objects(content, "volumeClaimTemplates") {
		sum += hash(volume)
	}
	return sum + hash(PodSpec(content))
}

// Additions is what a claim adds to its sandbox. The zero value is that of a claim which adds nothing.
type Additions struct {
	// Shape is the claim's spec as JSON, without the variables' values. Most claims share one.
	Shape unique.Handle[string]
	// Named adds up the values of the variables that name their container, and Unnamed those that go to the first.
	Named, Unnamed Sum
}

// AdditionsOf takes a SandboxClaim's spec.
func AdditionsOf(claim tree.Map) (adds Additions) {
	variables, volumes := tree.Objects(claim, "env"), tree.Objects(claim, "volumeClaimTemplates")
	if len(variables)+len(volumes) == 0 {
		return adds
	}
	var names []tree.Map
	for _, variable := range variables {
		container := tree.Text(variable, "containerName")
		names = append(names, tree.Map{"name": variable["name"], "containerName": container})
		if container == "" {
			adds.Unnamed += valueOf(variable)
		} else {
			adds.Named += weight(container) * valueOf(variable)
		}
	}
	shape, _ := json.Marshal(tree.Map{"env": names, "volumeClaimTemplates": volumes}) // It came from JSON.
	adds.Shape = unique.Make(string(shape))
	return adds
}

// Adder works out what claims add to the Sum of a template's sandboxes.
type Adder struct {
	template *Template
	first    Sum
	shapes   map[unique.Handle[string]]Sum
}

// Adder returns one that remembers each shape of claim.
func (t *Template) Adder() *Adder {
	first := append(Containers(t.Builds), nil)[0] // It is nil if there is none.
	return &Adder{template: t, first: weight(tree.Text(first, "name")), shapes: map[unique.Handle[string]]Sum{{}: 0}}
}

// Of ignores the template's policies, which may have changed since the claim was served.
func (a *Adder) Of(adds Additions) Sum {
	shape, known := a.shapes[adds.Shape]
	if !known {
		var claim tree.Map
		sandbox := runtime.DeepCopyJSON(a.template.Builds)
		err := kjson.Unmarshal([]byte(adds.Shape.Value()), &claim)
		err = errors.Join(err, addVolumes(sandbox, claim, overrides), addVariables(sandbox, claim, overrides))
		if err == nil {
			shape = SumOf(sandbox) - ParseSum(a.template.Sum)
		}
		a.shapes[adds.Shape] = shape
	}
	return shape + adds.Named + a.first*adds.Unnamed
}

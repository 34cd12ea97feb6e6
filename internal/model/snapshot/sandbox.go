package snapshot

import (
	"slices"
	"strings"
	"unique"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/lru"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Sandbox is the row of a Sandbox. There may be 100,000, so it is small and its strings are shared. Times are Unix seconds.
type Sandbox struct {
	Meta
	Created, ReadySince int64
	// Pool is the controlling pool, if the Sandbox also carries the pool label, and Slot is that label's value.
	Pool, Slot string
	RefHash    string
	// Built is set for a pool's members.
	Built unique.Handle[revision.Built]
	// Sum is set for a claimed sandbox.
	Sum revision.Sum
	// Template is the one that it was built from, and Marker its TEMPLATE_REVISION.
	Template, Marker string
	// Copies is what revision.CopiesIn finds in it.
	Copies         string
	Claimed, Ready bool
	// WasReady is true for one that is not Ready, and has been.
	WasReady bool
	// Suspended is true while it is meant to have no Pod, and agent-sandbox has seen that it has none.
	Suspended bool
	// NeverSuspended is true for a claimed sandbox that is known to have had no Pod deleted on purpose.
	NeverSuspended bool
	// Broken is true while a claimed sandbox is not Ready, although nobody has ended or suspended it.
	Broken bool
	// Troubled is true when agent-sandbox's conditions say more than "still starting".
	Troubled bool
	// Gated is true while a scheduling gate holds its Pod, as in the queue of a batch scheduler.
	Gated bool
	Lent  bool
	// HasFinalizer is true for one that would stay for a while after its deletion.
	HasFinalizer bool
	// Ownerless is true after a delete that orphaned it.
	Ownerless bool
}

// firstStatusSeconds is how long agent-sandbox may take to give a new Sandbox its conditions.
const firstStatusSeconds = 5

func shared(text string) string { return unique.Make(text).Value() }

// SetAside reports whether a member fills none of its pool's slots by our doing.
func (s *Sandbox) SetAside() bool { return s.Slot == v1alpha1.SetAsideValue }

// Canary reports whether a member is of the revision on trial. It fills no slot either.
func (s *Sandbox) Canary() bool { return s.Slot == v1alpha1.CanaryValue }

// SandboxOf makes a Sandbox's row.
func SandboxOf(object *unstructured.Unstructured) *Sandbox {
	labels := tree.Object(object.Object, "metadata", "labels")
	owners := tree.Objects(object.Object, "metadata", "ownerReferences")
	spec := tree.Object(object.Object, "spec")
	ready := Condition(object, "Ready")
	row := &Sandbox{
		Meta:      metaOf(object),
		Created:   createdAt(object),
		Slot:      shared(tree.Text(labels, agentsandbox.PoolLabel)),
		RefHash:   shared(tree.Text(labels, agentsandbox.TemplateRefHashLabel)),
		Template:  shared(annotation(object, agentsandbox.TemplateRefAnnotation)),
		Marker:    shared(clip.Line(revision.Marker(spec))),
		Copies:    shared(revision.CopiesIn(spec)),
		Ready:     ready["status"] == "True",
		Lent:      slices.Contains(object.GetFinalizers(), v1alpha1.LentFinalizer),
		Ownerless: len(owners) == 0,
	}
	row.HasFinalizer = len(object.GetFinalizers()) > 0
	for _, owner := range owners {
		if owner["controller"] != true || !strings.HasPrefix(tree.Text(owner, "apiVersion"), agentsandbox.ExtensionsGroup+"/") {
			continue
		}
		row.Claimed = owner["kind"] == agentsandbox.Claim.Kind
		if owner["kind"] == agentsandbox.Pool.Kind && labels[agentsandbox.PoolLabel] != nil {
			row.Pool = shared(tree.Text(owner, "name"))
		}
	}

	toldToSuspend := spec["operatingMode"] == "Suspended"
	if row.Pool != "" {
		row.Built = builtOf(object, labels, spec)
	} else if row.Claimed {
		row.Sum = revision.SumOf(spec)
		suspended := Condition(object, "Suspended")
		upToDate := tree.Get[int64](suspended, "observedGeneration") == object.GetGeneration()
		row.Suspended = toldToSuspend && suspended["status"] == "True" && upToDate
		row.NeverSuspended = suspended["status"] == "False" && unix(suspended, "lastTransitionTime") <= row.Created+firstStatusSeconds
	}
	if row.Ready {
		row.ReadySince = unix(ready, "lastTransitionTime")
		return row
	}

	row.WasReady = unix(ready, "lastTransitionTime") > row.Created+firstStatusSeconds
	reason := tree.Text(ready, "reason")
	ended := row.Deleting || reason == "SandboxExpired" || Condition(object, "Finished")["reason"] == "PodSucceeded"
	row.Broken = row.Claimed && !ended && !toldToSuspend

	scheduling := Condition(object, "PodScheduled")["reason"]
	hasGates := len(tree.Objects(revision.PodSpec(spec), "schedulingGates")) > 0
	row.Gated = scheduling == "SchedulingGated" || (scheduling == nil && hasGates)

	starting := reason == "" || reason == "DependenciesNotReady"
	blamesContainer := strings.Contains(tree.Text(ready, "message"), `container "`)
	row.Troubled = !starting || blamesContainer || scheduling == "Unschedulable" || row.Gated
	return row
}

// builds remembers what members were built from. Those of a pool are nearly all alike, and telling is most of the work on a row.
var builds = lru.New(4096)

func builtOf(member *unstructured.Unstructured, labels, spec tree.Map) unique.Handle[revision.Built] {
	alike := checksum.Of(labels[agentsandbox.TemplateRefHashLabel], labels[agentsandbox.TemplateHashLabel], spec)
	if known, ok := builds.Get(alike); ok {
		return known.(unique.Handle[revision.Built])
	}
	built := unique.Make(revision.BuiltOf(member))
	builds.Add(alike, built)
	return built
}

// Condition returns one of an object's conditions, or nil.
func Condition(object *unstructured.Unstructured, conditionType string) tree.Map {
	for _, condition := range tree.Objects(object.Object, "status", "conditions") {
		if condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}

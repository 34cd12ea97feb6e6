package snapshot

import (
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// Sandbox is the row of a Sandbox. Times are Unix seconds.
type Sandbox struct {
	Meta
	Created int64 `json:"created"`
	// Pool is the controlling pool, if the Sandbox also carries the pool label.
	Pool    string `json:"pool"`
	Claimed bool   `json:"claimed"`
	// Slot is the value of the pool label.
	Slot    string `json:"slot"`
	RefHash string `json:"refHash"`
	// Kind is the same for members that were built alike.
	Kind string `json:"kind"`
	// Template and Marker are all that tells a claimed sandbox's revision.
	Template   string `json:"template"`
	Marker     string `json:"marker"`
	Ready      bool   `json:"ready"`
	ReadySince int64  `json:"readySince"`
	// Troubled is true when upstream's conditions say more than "still starting".
	Troubled bool `json:"troubled"`
	Lent     bool `json:"lent"`
}

// SetAside reports whether a member fills none of its pool's slots by our doing.
func (s *Sandbox) SetAside() bool { return s.Slot == v1alpha1.SetAsideValue }

// SandboxOf makes a Sandbox's row.
func SandboxOf(object *unstructured.Unstructured) *Sandbox {
	labels, spec := tree.Object(object.Object, "metadata", "labels"), tree.Object(object.Object, "spec")
	row := &Sandbox{
		Meta:     metaOf(object),
		Created:  unix(tree.Text(object.Object, "metadata", "creationTimestamp")),
		Slot:     tree.Text(labels, agentsandbox.PoolLabel),
		RefHash:  tree.Text(labels, agentsandbox.TemplateRefHashLabel),
		Template: annotation(object, agentsandbox.TemplateRefAnnotation),
		Marker:   revision.Marker(spec),
	}
	for _, owner := range tree.Objects(object.Object, "metadata", "ownerReferences") {
		if owner["controller"] != true || !strings.HasPrefix(tree.Text(owner, "apiVersion"), agentsandbox.ExtensionsGroup+"/") {
			continue
		}
		row.Claimed = owner["kind"] == agentsandbox.Claim.Kind
		if owner["kind"] == agentsandbox.Pool.Kind && labels[agentsandbox.PoolLabel] != nil {
			row.Pool = tree.Text(owner, "name")
		}
	}
	if row.Pool != "" {
		// Upstream's hash covers the pod's metadata. Without a hash, a member is a kind of its own.
		hash := tree.Text(labels, agentsandbox.TemplateHashLabel)
		if hash == "" {
			hash = row.UID
		}
		row.Kind = row.RefHash + "/" + hash + "/" + strconv.FormatBool(revision.PublicDNS(spec))
	}
	for _, finalizer := range tree.Get[[]any](object.Object, "metadata", "finalizers") {
		row.Lent = row.Lent || finalizer == v1alpha1.LentFinalizer
	}

	ready := Condition(object, "Ready")
	if row.Ready = ready["status"] == "True"; row.Ready {
		row.ReadySince = unix(tree.Text(ready, "lastTransitionTime"))
		return row
	}
	reason, message := tree.Text(ready, "reason"), tree.Text(ready, "message")
	row.Troubled = (reason != "" && reason != "DependenciesNotReady") ||
		strings.Contains(message, "container \"") || Condition(object, "PodScheduled")["reason"] == "Unschedulable"
	return row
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

func unix(text string) int64 {
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0
	}
	return parsed.Unix()
}

package snapshot

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// Claim is the row of a SandboxClaim. There may be as many as Sandboxes, so it is as small.
type Claim struct {
	Meta
	Pool string
	// Refusal is why agent-sandbox will not serve it, if that lies in the claim or the template.
	Refusal string
}

// ClaimOf makes a SandboxClaim's row.
func ClaimOf(object *unstructured.Unstructured) *Claim {
	row := &Claim{Meta: metaOf(object), Pool: shared(tree.Text(object.Object, "spec", "warmPoolRef", "name"))}
	ready := Condition(object, "Ready")
	said := strings.TrimPrefix(tree.Text(ready, "message"), "Error seen: ")
	if slices.Contains([]string{"EnvVarsInjectionRejected", "VolumeClaimTemplatesError", "InvalidMetadata"}, tree.Text(ready, "reason")) || strings.Contains(said, "metadata override conflict") {
		row.Refusal = shared(clip.To(clip.Line(said), 300))
	}
	return row
}

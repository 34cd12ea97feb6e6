package snapshot

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Claim is the row of a SandboxClaim. There may be as many as Sandboxes, so it is as small.
type Claim struct {
	Meta
	Pool string
	// Created is in Unix seconds.
	Created int64
	// Refusal is why agent-sandbox will not serve it, if that lies in the claim or the template.
	Refusal string
	// Sandbox is the name that its sandbox has, or would have.
	Sandbox string
	Adds    revision.Additions
	// Mark is the value of the label that says it is outdated.
	Mark    string
	Expired bool
	// Bound is true once it has its sandbox.
	Bound bool
}

// StartedCold reports whether a claim has got a new sandbox, which is then named as the claim.
func (c *Claim) StartedCold() bool { return c.Sandbox == c.Name }

var (
	refusalReasons = []string{"EnvVarsInjectionRejected", "VolumeClaimTemplatesError", "InvalidMetadata"}
	// refusalMessage finds the refusals that have no reason of their own. In agent-sandbox v0.5.0, those of variables have none.
	refusalMessage = regexp.MustCompile("metadata override conflict|is not allowed by the template policy|not found in template")
)

// ClaimOf makes a SandboxClaim's row.
func ClaimOf(object *unstructured.Unstructured) *Claim {
	spec := tree.Object(object.Object, "spec")
	ready := Condition(object, "Ready")
	sandbox := tree.Text(object.Object, "status", "sandbox", "name")
	row := &Claim{
		Meta:    metaOf(object),
		Pool:    shared(tree.Text(spec, "warmPoolRef", "name")),
		Created: createdAt(object),
		Adds:    revision.AdditionsOf(spec),
		Mark:    shared(label(object, v1alpha1.OutdatedLabel)),
		Expired: ready["reason"] == agentsandbox.ClaimExpired,
		Bound:   sandbox != "",
	}
	row.Sandbox = cmp.Or(sandbox, annotation(object, agentsandbox.SandboxNameAnnotation), row.Name)
	said := strings.TrimPrefix(tree.Text(ready, "message"), "Error seen: ")
	if slices.Contains(refusalReasons, tree.Text(ready, "reason")) || refusalMessage.MatchString(said) {
		row.Refusal = shared(clip.To(clip.Line(said), 300))
	}
	return row
}

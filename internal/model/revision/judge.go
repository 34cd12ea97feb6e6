package revision

import (
	"cmp"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Built is all that a member shows of what it was built from.
type Built struct {
	// Fingerprint is that of its own content.
	Fingerprint string
	// RefHash and Hash are agent-sandbox's labels. Its oldest releases set no Hash.
	RefHash, Hash string
	PublicDNS     bool
	Sum           Sum
}

// BuiltOf reads a Sandbox.
func BuiltOf(sandbox *unstructured.Unstructured) Built {
	labels := tree.Object(sandbox.Object, "metadata", "labels")
	spec := tree.Object(sandbox.Object, "spec")
	built := Built{
		RefHash:   tree.Text(labels, agentsandbox.TemplateRefHashLabel),
		Hash:      tree.Text(labels, agentsandbox.TemplateHashLabel),
		PublicDNS: hasPublicDNS(spec),
	}
	content := Comparable(spec)
	built.Fingerprint = checksum.Of(built.RefHash, content)
	built.Sum = consume(content)
	return built
}

// Kind is the same for members that were built alike.
func (b Built) Kind() string {
	return b.RefHash + "/" + cmp.Or(b.Hash, b.Fingerprint) + "/" + strconv.FormatBool(b.PublicDNS)
}

// Judge finds out which revision a member was built from.
//
// No single test is enough. Content misleads under a mutating webhook, and agent-sandbox's hash
// after an upgrade. Where both fail, admission is asked what it would make of the template today.
type Judge struct {
	// Live is the pool's template, or nil.
	Live *Template
	// Earlier holds the past verdicts, from the pool's status.
	Earlier []v1alpha1.MemberKind
	// Admitted is the fingerprint that a Sandbox of Live has after admission, if that is known.
	Admitted string
}

// Fingerprint returns that of the template which built the member, or else that of the member's own content.
// It is not certain where only admission could tell.
func (j Judge) Fingerprint(built Built) (fingerprint string, certain bool) {
	if live := j.Live; live != nil {
		sameLabels := live.hash != "" && built.Hash == live.hash && built.RefHash == live.refHash
		sameContent := built.Fingerprint == live.Fingerprint || built.Fingerprint == live.exact || built.Fingerprint == j.Admitted
		if sameContent || (sameLabels && built.PublicDNS == hasPublicDNS(live.Builds)) {
			return live.Fingerprint, true
		}
	}
	kind := built.Kind()
	for _, earlier := range j.Earlier {
		if earlier.Kind == kind && earlier.Fingerprint != built.Fingerprint {
			return earlier.Fingerprint, true
		}
	}
	return built.Fingerprint, j.Live == nil
}

// Sandbox returns what agent-sandbox would ask the API server to create from the template, given a member's labels.
func (t *Template) Sandbox(namespace string, memberLabels map[string]string) *unstructured.Unstructured {
	sandbox := &unstructured.Unstructured{Object: tree.Map{"spec": runtime.DeepCopyJSON(t.Builds)}}
	sandbox.SetGroupVersionKind(agentsandbox.Sandbox)
	sandbox.SetNamespace(namespace)
	sandbox.SetGenerateName("sandbox-rollout-")
	sandbox.SetLabels(labels.Merge(memberLabels, labels.Set{agentsandbox.TemplateRefHashLabel: t.refHash}))
	return sandbox
}

package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Ownership says whose a pool or template is.
type Ownership struct {
	Role string `json:"role"`
	// For is the pool that it stands beside.
	For string `json:"for"`
	// TrackedBy is the label or annotation by which Argo CD or Flux tracks the object.
	TrackedBy string `json:"trackedBy"`
	// Unowned is true where managedFields show that nobody manages the spec, as after we have handed it back.
	Unowned bool `json:"unowned"`
}

// Ours reports whether we apply the object from the settings, and nobody else does.
func (o Ownership) Ours() bool { return o.Role == v1alpha1.RoleManaged && o.TrackedBy == "" }

// IsSide reports whether we have made the object to stand beside a pool: for a preflight, a canary or blue-green.
func (o Ownership) IsSide() bool {
	return o.Role == v1alpha1.RolePreflight || o.Role == v1alpha1.RoleBlueGreen
}

// Pool is the row of a SandboxWarmPool.
type Pool struct {
	Meta
	Ownership
	Labels         map[string]string `json:"labels"`
	Template       string            `json:"template"`
	Replicas       int               `json:"replicas"`
	UpdateStrategy string            `json:"updateStrategy"`
	GracePeriod    int               `json:"gracePeriod"`
	// Source is the template that guards the pool, if one does.
	Source string `json:"source"`
	// Inherited is what it passes on to the objects that we make for it.
	Inherited Inherited `json:"inherited"`
}

// Template is the row of a SandboxTemplate.
type Template struct {
	Meta
	Ownership
	// Created is in Unix seconds.
	Created    int64  `json:"created"`
	Generation int64  `json:"generation"`
	Annotation string `json:"annotation"`
	// Written is the digest of what we last wrote. After an edit by hand it differs from the revision's.
	Written string `json:"written"`
	// CopyOf is set on the live copy of a guarded pool's template.
	CopyOf string `json:"copyOf"`
	// Inherited is what it passes on to the objects that we make for its pools.
	Inherited Inherited `json:"inherited"`
	// These follow from the generation, so they need no part in the checksum that tells the runtime of a change.
	Revision revision.Template `json:"-"`
	Content  settings.Content  `json:"-"`
	// Spec is as it is stored, with our pins, and Copies is what revision.CopiesIn finds in it.
	Spec   tree.Map `json:"-"`
	Copies string   `json:"-"`
}

// Edition changes whenever the template's spec or name for its revision does.
func (t *Template) Edition() string {
	return fmt.Sprintf("%s/%d/%s", t.UID, t.Generation, t.Annotation[:min(len(t.Annotation), 300)])
}

// PoolOf makes a SandboxWarmPool's row.
func PoolOf(object *unstructured.Unstructured) *Pool {
	spec := tree.Object(object.Object, "spec")
	row := &Pool{
		Meta:           metaOf(object),
		Ownership:      OwnershipOf(object),
		Labels:         object.GetLabels(),
		Template:       tree.Text(spec, "sandboxTemplateRef", "name"),
		Replicas:       1,
		Inherited:      inheritedOf(object),
		Source:         strings.TrimSpace(annotation(object, v1alpha1.SourceAnnotation)),
		UpdateStrategy: tree.Text(spec, "updateStrategy", "type"),
		GracePeriod:    int(tree.Get[int64](spec, "readinessGracePeriodSeconds")),
	}
	if replicas, ok := spec["replicas"].(int64); ok {
		row.Replicas = int(replicas)
	}
	return row
}

// TemplateOf makes a SandboxTemplate's row.
func TemplateOf(object *unstructured.Unstructured) *Template {
	row := &Template{
		Meta:       metaOf(object),
		Ownership:  OwnershipOf(object),
		Created:    object.GetCreationTimestamp().Unix(),
		Generation: object.GetGeneration(),
		Annotation: annotation(object, v1alpha1.RevisionAnnotation),
		Written:    annotation(object, v1alpha1.DigestAnnotation),
		CopyOf:     annotation(object, v1alpha1.CopyOfAnnotation),
		Inherited:  inheritedOf(object),
		Revision:   revision.Of(object),
		Content:    settings.ContentOf(object),
		Spec:       tree.Object(object.Object, "spec"),
	}
	row.Revision.Content, row.Copies = row.Content.ID(), revision.CopiesIn(row.Spec)
	return row
}

// OwnershipOf reads an object's marks. Argo CD before 3.0 tracks by
// app.kubernetes.io/instance, which says nothing on an object of a Helm release.
func OwnershipOf(object *unstructured.Unstructured) Ownership {
	ownership := Ownership{Role: label(object, v1alpha1.RoleLabel), For: annotation(object, v1alpha1.PoolAnnotation)}
	managers := Managers(object)
	managesSpec := func(m Manager) bool { return m.Subresource == "" && len(m.SpecFields) > 0 }
	ownership.Unowned = len(managers) > 0 && !slices.ContainsFunc(managers, managesSpec)
	marks := []string{
		"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance", "kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name",
	}
	ofHelm := annotation(object, "meta.helm.sh/release-name") != ""
	if !ofHelm && label(object, instanceLabel) != StandIns[instanceLabel] {
		marks = append(marks, instanceLabel)
	}
	for _, mark := range marks {
		if label(object, mark)+annotation(object, mark) != "" {
			ownership.TrackedBy = mark
			break
		}
	}
	return ownership
}

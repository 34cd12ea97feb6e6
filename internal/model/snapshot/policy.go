package snapshot

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Policy is the row of a PoolPolicy.
type Policy struct {
	Meta
	Generation int64 `json:"generation"`
	// Answered is the generation that the status is for. The rest of that needs no run of the hook.
	Answered int64                     `json:"answered"`
	Spec     tree.Map                  `json:"-"`
	Status   v1alpha1.PoolPolicyStatus `json:"-"`
}

// PolicyOf makes a PoolPolicy's row.
func PolicyOf(object *unstructured.Unstructured) *Policy {
	row := &Policy{Meta: metaOf(object), Generation: object.GetGeneration(), Spec: tree.Object(object.Object, "spec")}
	// A status that is unreadable is written again.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(tree.Object(object.Object, "status"), &row.Status)
	row.Answered = row.Status.ObservedGeneration
	return row
}

// Edition changes whenever the spec does. It is empty for no policy.
func (p *Policy) Edition() string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf("%s/%d", p.UID, p.Generation)
}

// BindingKind is that of what puts an admission policy in force.
var BindingKind = schema.FromAPIVersionAndKind("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding")

// Binding is the row of one. All that counts is that it exists.
type Binding struct{ Meta }

// BindingOf makes that row.
func BindingOf(object *unstructured.Unstructured) *Binding { return &Binding{metaOf(object)} }

package snapshot

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// Rollout is the row of a PoolRollout.
type Rollout struct {
	Meta
	ResourceVersion string                     `json:"resourceVersion"`
	Generation      int64                      `json:"generation"`
	Gated           bool                       `json:"gated"`
	Report          string                     `json:"report"`
	Spec            v1alpha1.PoolRolloutSpec   `json:"spec"`
	Status          v1alpha1.PoolRolloutStatus `json:"status"`
}

// RolloutOf makes a PoolRollout's row.
func RolloutOf(object *unstructured.Unstructured) *Rollout {
	row := &Rollout{
		Meta:            metaOf(object),
		ResourceVersion: object.GetResourceVersion(),
		Generation:      object.GetGeneration(),
		Gated:           label(object, v1alpha1.GateLabel) == "true",
		Report:          annotation(object, v1alpha1.StepReportAnnotation),
	}
	// The CRD's schema vouches for the shape. What is unreadable all the same is
	// left empty, and a pool without a status is judged afresh.
	if text, err := json.Marshal(tree.Map{"spec": object.Object["spec"], "status": object.Object["status"]}); err == nil {
		_ = json.Unmarshal(text, row)
	}
	return row
}

// ReportOn decodes a step's report, and returns an empty one where it is about another step.
func ReportOn(id, text string) v1alpha1.StepReport {
	var report v1alpha1.StepReport
	if json.Unmarshal([]byte(text), &report) != nil || report.ID != id {
		return v1alpha1.StepReport{ID: id, Result: v1alpha1.ResultRunning}
	}
	return report
}

// Step is the row of a PoolRollout for the steps hook.
type Step struct {
	Meta
	// ID is that of the active step, if there is one.
	ID     string `json:"id"`
	Report string `json:"report"`
}

// StepOf makes a PoolRollout's row for the steps hook.
func StepOf(object *unstructured.Unstructured) *Step {
	return &Step{
		Meta:   metaOf(object),
		ID:     tree.Text(object.Object, "status", "memory", "step", "id"),
		Report: annotation(object, v1alpha1.StepReportAnnotation),
	}
}

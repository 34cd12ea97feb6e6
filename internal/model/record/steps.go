package record

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// Step is the attempt at the step that is running. Its definition is in the settings.
type Step struct {
	// ID is new for each attempt, and names the step's Job or AnalysisRun.
	ID        string      `json:"id"`
	StartedAt metav1.Time `json:"startedAt"`
	Revision  string      `json:"revision"`
	// Sandbox is the preflight sandbox or, in verify, one of the target.
	Sandbox string `json:"sandbox,omitempty"`
	// Preflight names the throwaway template, in that stage.
	Preflight string `json:"preflight,omitempty"`
	// Passes counts the measurements that met their condition, and NextAt is when the next is due.
	Passes int               `json:"passes,omitempty"`
	NextAt *metav1.MicroTime `json:"nextAt,omitempty"`
	// ObjectUID is that of the Job, AnalysisRun or DaemonSet, once the step has made it. No other of that name counts.
	ObjectUID string `json:"objectUID,omitempty"`
}

// StepReport is how far a step has got.
type StepReport struct {
	ID      string
	Result  v1alpha1.Result
	Message string
	// Passes counts the measurements that met their condition.
	Passes int
	// NextAt is when the step is next tried.
	NextAt *metav1.MicroTime
	// ObjectUID is that of the Job, AnalysisRun or DaemonSet that the step has made.
	ObjectUID string
	// LeftRunning is true where that object would outlast the step.
	LeftRunning bool
}

// ObjectRef names an object in the pool's namespace.
type ObjectRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// AppliedObject is an object of an `apply` step. Each state is stored before its write is made, so a restart finishes it.
type AppliedObject struct {
	ObjectRef
	State ObjectState `json:"state,omitempty"`
	// Rollout is the number of the last one that wrote it, until it is settled.
	Rollout int `json:"rollout,omitempty"`
}

// ObjectState says what is to become of an applied object.
type ObjectState string

// The states of an applied object.
const (
	// ObjectSettled: it is as the last good revision has it.
	ObjectSettled ObjectState = ""
	// ObjectWritten: a rollout that has not passed may have changed it. The step keeps a backup of how it was.
	ObjectWritten ObjectState = "Written"
	// ObjectRestoring: it goes back to that backup.
	ObjectRestoring ObjectState = "Restoring"
	// ObjectKept: it stays as it is, and the backup goes.
	ObjectKept ObjectState = "Kept"
	// ObjectDropped: it is deleted, because a rollout has passed without it.
	ObjectDropped ObjectState = "Dropped"
)

package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Stage is the point of a rollout at which a step runs.
type Stage string

// The stages, in order.
const (
	StagePreflight  Stage = "preflight"
	StageBeforeRoll Stage = "beforeRoll"
	StageVerify     Stage = "verify"
)

// Result is where a step stands.
type Result string

// The results. Only ResultSuccessful lets a rollout go on.
const (
	ResultPending      Result = "Pending"
	ResultRunning      Result = "Running"
	ResultSuccessful   Result = "Successful"
	ResultFailed       Result = "Failed"
	ResultError        Result = "Error"
	ResultAborted      Result = "Aborted"
	ResultInconclusive Result = "Inconclusive"
)

// StepStatus is one step of a rollout.
type StepStatus struct {
	Stage Stage  `json:"stage"`
	Name  string `json:"name"`
	// Result is Pending, Running, Successful, Failed, Error, Aborted or Inconclusive.
	Result     Result       `json:"result"`
	Message    string       `json:"message,omitempty"`
	StartedAt  *metav1.Time `json:"startedAt,omitempty"`
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
	// Checksum covers the step's definition: a step that is edited runs again.
	Checksum string `json:"checksum"`
}

// ActiveStep is the step that is running.
type ActiveStep struct {
	// ID is new for each attempt, and names the step's Job or AnalysisRun.
	ID string `json:"id"`
	// Definition is empty, and is never read: a step's definition comes from the settings.
	// +kubebuilder:pruning:PreserveUnknownFields
	Definition runtime.RawExtension `json:"definition"`
	StartedAt  metav1.Time          `json:"startedAt"`
	Revision   string               `json:"revision"`
	// Sandbox is the preflight sandbox or, in verify, one of the target.
	Sandbox string `json:"sandbox,omitempty"`
	// Preflight names the throwaway template, in that stage.
	Preflight string `json:"preflight,omitempty"`
}

// StepReport is how far a step has got.
type StepReport struct {
	ID      string `json:"id"`
	Result  Result `json:"result"`
	Message string `json:"message,omitempty"`
	// Passes counts the measurements that met their condition.
	Passes int `json:"passes,omitempty"`
	// NextAt is when the step is next tried.
	NextAt *metav1.MicroTime `json:"nextAt,omitempty"`
	// ObjectUID is that of the Job, AnalysisRun or DaemonSet that the step has made.
	ObjectUID string `json:"objectUID,omitempty"`
	// LeftRunning is true where that object would outlast the step.
	LeftRunning bool `json:"leftRunning,omitempty"`
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// Check is a step that is in force.
type Check struct {
	Stage Stage  `json:"stage"`
	Name  string `json:"name"`
	// From is required, entry, policy or defaults.
	From string `json:"from"`
}

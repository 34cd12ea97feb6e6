package record

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Progress is the clock of a rollout or a renewal.
type Progress struct {
	At metav1.Time `json:"at"`
	// Stopped is true while the pool waits for something other than its own sandboxes.
	Stopped bool `json:"stopped,omitempty"`
	// FewestOld and MostNew are the best counts so far. Beating one is progress.
	FewestOld int `json:"fewestOld,omitempty"`
	MostNew   int `json:"mostNew,omitempty"`
	// Stuck pools give way to others under maxConcurrentReplacements.
	Stuck bool   `json:"stuck,omitempty"`
	Cause *Cause `json:"cause,omitempty"`
	// LastCause is the last one since At that was more than a slow start.
	LastCause *Cause `json:"lastCause,omitempty"`
	// FailedPods is set once a new sandbox has lost its Pod, until the next progress.
	FailedPods *FailedPods `json:"failedPods,omitempty"`
}

// FailedPods counts the Pods that have failed in a row: each was created after the one before it had failed.
type FailedPods struct {
	Count int `json:"count"`
	// Exited leaves out those that the cluster took away.
	Exited int `json:"exited,omitempty"`
	// FirstAt and LastAt are when the first and the last were seen to have failed.
	FirstAt metav1.Time `json:"firstAt"`
	LastAt  metav1.Time `json:"lastAt"`
	// Last is what became of the last one.
	Last Cause `json:"last"`
}

// Cause is why a sandbox is not Ready. Package diagnosis has the reasons.
type Cause struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Pod is the one that it is about, if there is one.
	Pod *PodIdentity `json:"pod,omitempty"`
	// Log is the end of a container's log. It is never stored: not everyone who may read a record may read logs.
	Log string `json:"-"`
}

// PodIdentity tells apart the Pods that one Sandbox has had, which share its name.
type PodIdentity struct {
	UID       string      `json:"uid"`
	CreatedAt metav1.Time `json:"createdAt"`
}

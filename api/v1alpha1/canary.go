package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CanaryStatus compares the revision on trial with the one that the pool is on.
type CanaryStatus struct {
	// Stage counts from 1.
	Stage int `json:"stage"`
	// Stages is how many there are.
	Stages int `json:"stages"`
	// Weight is the stage's share of the warm claims, in percent.
	Weight int `json:"weight"`
	// Members counts the canary members that wait for a claim. The status's other counts leave them out.
	Members int `json:"members"`
	// DueAt is when the stage's duration is over.
	DueAt *metav1.Time `json:"dueAt,omitempty"`
	// Canary is the arm of the new revision.
	Canary Arm `json:"canary"`
	// Stable is the arm of the live template.
	Stable Arm `json:"stable"`
}

// Arm counts one revision's warm claims since the first stage began.
type Arm struct {
	// Claims counts them.
	Claims int `json:"claims"`
	// Failed counts those whose sandbox restarted, exited with an error or stopped being Ready.
	Failed int `json:"failed"`
}

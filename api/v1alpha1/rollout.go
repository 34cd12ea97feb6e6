package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Inputs identifies what a status answers, so that a tool can tell it from the status before an edit.
type Inputs struct {
	// Entry is the checksum of the pool's entry in the settings, with its template.
	Entry string `json:"entry,omitempty"`
	// Policy changes with the UID and generation of the pool's PoolPolicy.
	Policy string `json:"policy,omitempty"`
	// Source identifies the content of a guarded pool's source template.
	Source string `json:"source,omitempty"`
	// Template changes with the live template's UID, generation and revision annotation.
	Template string `json:"template,omitempty"`
	// ConfigMaps has the resourceVersion of each that is pinned, by its name. It is empty for one that does not exist.
	ConfigMaps map[string]string `json:"configMaps,omitempty"`
	// PoolUID is that of the SandboxWarmPool.
	PoolUID string `json:"poolUID,omitempty"`
}

// RolloutStatus is a rollout that is in flight, or has failed.
type RolloutStatus struct {
	// Target is the revision that it brings.
	Target    Revision    `json:"target"`
	StartedAt metav1.Time `json:"startedAt"`
	// ProgressAt is where its progress deadline counts from. It is absent while that is stopped.
	ProgressAt *metav1.Time `json:"progressAt,omitempty"`
	// StartsAt is when one that waits for a window or the end of a freeze starts.
	StartsAt *metav1.Time `json:"startsAt,omitempty"`
	// Restart is true for one that replaces the members with the same revision.
	Restart bool `json:"restart,omitempty"`
	// Held is true while it needs a window to go on.
	Held bool `json:"held,omitempty"`
	// NeedsApproval is true while a blue-green switch cannot be made without `approve`.
	NeedsApproval bool `json:"needsApproval,omitempty"`
	// Failed is true once it has failed or was aborted.
	Failed bool `json:"failed,omitempty"`
	// NotBooting is LiveTemplate while a watched pool's refills do not boot, and Rollback while the last good revision does not.
	NotBooting NotBooting `json:"notBooting,omitempty"`
}

// SidePool is a SandboxWarmPool beside a blue-green pool, which can be claimed from.
type SidePool struct {
	// Name is that of the SandboxWarmPool.
	Name string `json:"name"`
	// Revision is what a claim on it gets.
	Revision string `json:"revision"`
}

// NotBooting names a revision that the pool depends on, and that does not boot.
type NotBooting string

// The values of NotBooting.
const (
	NotBootingLiveTemplate NotBooting = "LiveTemplate"
	NotBootingRollback     NotBooting = "Rollback"
)

// LastGood is the last revision that has passed.
type LastGood struct {
	Revision Revision    `json:"revision"`
	At       metav1.Time `json:"at"`
}

// RequestsStatus says what has become of the requests that name a revision.
type RequestsStatus struct {
	// Approved is the ID of the content that `approve` holds for.
	Approved string `json:"approved,omitempty"`
	// Undo is the value of `undo`, until the settings have moved on from it.
	Undo string `json:"undo,omitempty"`
	// WaitingRestart names, for `skipAfter`, a restart that waits for a window or the end of a freeze.
	WaitingRestart string `json:"waitingRestart,omitempty"`
	// Spent lists those whose revision has rolled out, such as `skipAfter=ID`.
	Spent []string `json:"spent,omitempty"`
}

// Revisions returns every revision that a status refers to, those of the history last.
func (s *PoolRolloutStatus) Revisions() (all []*Revision) {
	if s.LastGood != nil {
		all = append(all, &s.LastGood.Revision)
	}
	if s.Rollout != nil {
		all = append(all, &s.Rollout.Target)
	}
	for i := range s.History {
		all = append(all, &s.History[i].Revision)
	}
	return all
}

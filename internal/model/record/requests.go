package record

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Requests records what became of the values in a PoolRollout's spec.
type Requests struct {
	Approve            Request `json:"approve,omitzero"`
	Promote            Request `json:"promote,omitzero"`
	SkipAfter          Request `json:"skipAfter,omitzero"`
	Undo               Request `json:"undo,omitzero"`
	AllowRefusedClaims Request `json:"allowRefusedClaims,omitzero"`
	Abort              string  `json:"abort,omitempty"`
	Retry              string  `json:"retry,omitempty"`
	Restart            string  `json:"restart,omitempty"`
	// Undone is the last value of Undo that took the pool back with no edit of its source.
	Undone string `json:"undone,omitempty"`
	// RestartedAt is when the last restart was asked for.
	RestartedAt *metav1.Time `json:"restartedAt,omitempty"`
}

// Promotes reports whether someone has let a source skip what it would wait for.
func (r *Requests) Promotes(id string) bool { return r.Promote.IsFor(id) || r.SkipAfter.IsFor(id) }

// RestartID names the last restart that was asked for, as a request would.
func (r *Requests) RestartID() string {
	if r.RestartedAt == nil {
		return ""
	}
	return "restart@" + r.RestartedAt.UTC().Format(time.RFC3339)
}

// PromotesRestart reports whether someone has let that one skip its window.
func (r *Requests) PromotesRestart() bool {
	return r.RestartedAt != nil && r.SkipAfter.Value == r.RestartID()
}

// Request ties a revision's name to the content that bore it when it was asked for.
type Request struct {
	Value string `json:"value,omitempty"`
	ID    string `json:"id,omitempty"`
	// Spent is true once that content has rolled out.
	Spent bool `json:"spent,omitempty"`
	// By is the user who asked, if that is known.
	By string `json:"by,omitempty"`
}

// IsFor reports whether the request stands, and is for that content.
func (r Request) IsFor(id string) bool { return id != "" && r.ID == id && !r.Spent }

// Pause is the copy of the one in a PoolRollout's spec. Only `resume` or its time ends it, and not the loss of that object.
type Pause struct {
	Reason string       `json:"reason,omitempty"`
	Until  *metav1.Time `json:"until,omitempty"`
	// On is the UID of the last PoolRollout that was seen to have it.
	On string `json:"on"`
}

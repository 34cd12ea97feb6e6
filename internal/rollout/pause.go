package rollout

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Pause is the record's copy of the one in a PoolRollout's spec. Only `resume` or its time ends it, and not the loss of that object.
type Pause struct {
	Reason string       `json:"reason,omitempty"`
	Until  *metav1.Time `json:"until,omitempty"`
	// On is the UID of the last PoolRollout that was seen to have it.
	On string `json:"on"`
}

// lostPause returns the pause of a PoolRollout that is gone, until the new one has it. Otherwise it returns nil.
func (o *Observed) lostPause() *Pause {
	pause := o.Record.Pause
	if pause == nil || (o.Rollout != nil && (o.Rollout.UID == pause.On || o.Rollout.Spec.Pause)) {
		return nil
	}
	return pause
}

func (p *pool) notePause() {
	switch {
	case !p.gated():
		p.record.Pause = nil
	case p.lostPause() == nil:
		p.record.Pause = &Pause{Reason: p.spec.PauseReason, Until: p.spec.PauseUntil, On: p.Rollout.UID}
	}
}

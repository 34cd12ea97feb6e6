package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// stopFor is an operator that is down for a while.
func (w *world) stopFor(d time.Duration) {
	w.now = w.now.Add(d)
	w.restart()
}

func TestDowntimeCountsTowardNoProgressDeadline(t *testing.T) {
	for managed, phase := range map[bool]v1alpha1.Phase{true: v1alpha1.PhasePreflight, false: v1alpha1.PhaseRolling} {
		w := newWorld(t, managed, 2, "strategy: {progressDeadlineSeconds: 60}")
		w.edit("second")
		w.idle(30 * time.Second)
		w.stopFor(time.Hour)
		w.idle(55 * time.Second)
		assert.Equal(t, phase, w.status().Phase)
		w.idle(15 * time.Second)
		assert.Equal(t, v1alpha1.ReasonDeadlineExceeded, w.status().Reason, "the deadline still comes")
	}
}

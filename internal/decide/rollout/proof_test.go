package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
)

func TestOnlyTheFirstSandboxWithoutProbesMustStayReady(t *testing.T) {
	for _, managed := range []bool{true, false} {
		// secondsToRoll also has a deadline that is shorter than the wait.
		secondsToRoll := func(unprobed bool) (seconds int) {
			w := newWorld(t, managed, 4, "strategy: {maxSurge: 1, progressDeadlineSeconds: 3}")
			w.unprobed = unprobed
			w.edit("second")
			for ; w.lock.Revision != "second" && seconds < 100; seconds++ {
				w.settle(1)
			}
			return seconds
		}
		assert.Equal(t, int(diagnosis.ProbationTime/time.Second), secondsToRoll(true)-secondsToRoll(false), "managed: %t", managed)
	}
}

func TestASandboxThatGetsReadyJustAfterTheDeadlineIsCalledSlow(t *testing.T) {
	for _, managed := range []bool{true, false} {
		w := newWorld(t, managed, 1, "strategy: {progressDeadlineSeconds: 8}")
		w.unprobed = true
		w.edit("second")
		w.idle(11 * time.Second)
		w.bootAll()
		w.idle(4 * time.Second)
		assert.Contains(t, w.status().Message, "get Ready too late", "managed: %t", managed)
	}
}

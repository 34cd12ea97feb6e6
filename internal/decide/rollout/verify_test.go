package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

const verifies = "verify: [{name: waits, fields: [{path: .spec.service, value: true}]}]"

func (w *world) stepReads() string {
	require.Equal(w.t, v1alpha1.PhaseVerifying, w.status().Phase, w.status().Message)
	return w.stored.Step.Sandbox
}

func TestVerifyReadsTheClaimedSandboxThatProvedAPoolWithNoReadyMember(t *testing.T) {
	w := newWorld(t, false, 1, verifies)
	w.edit("second")
	w.idle(2 * time.Second)
	for range 3 {
		w.claim(0)
		w.refill()
	}
	proof := w.claimed[2]
	w.boot(proof)
	w.run()
	assert.Equal(t, proof.Name, w.stepReads())
}

func TestVerifyKeepsItsSandboxUntilThatIsGone(t *testing.T) {
	w := newWorld(t, false, 2, verifies)
	w.edit("second")
	w.settle(5)
	first, id := w.members[1], w.stored.Step.ID
	require.Equal(t, first.Name, w.stepReads())

	w.take(w.members[0])
	w.settle(2)
	assert.Equal(t, first.Name, w.stepReads(), "a newer member is no reason to change")

	w.take(first)
	w.run()
	assert.Equal(t, w.members[0].Name, w.stepReads())
	assert.Equal(t, id, w.stored.Step.ID, "the step goes on, so no Job is made twice")
}

func TestVerifyReadsAThrowawaySandboxWhereThePoolHasNone(t *testing.T) {
	for name, scaledAfter := range map[string]int{"before the roll": 0, "during the step": 6} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, false, 1, verifies)
			w.edit("second")
			w.settle(scaledAfter)
			w.scale(0)
			w.settle(6)
			require.Len(t, w.preflights, 1)
			for _, throwaway := range w.preflights {
				assert.Equal(t, []string{throwaway.Name, "second"}, []string{w.stepReads(), throwaway.revision})
			}

			w.report = record.StepReport{ID: w.stored.Step.ID, Result: v1alpha1.ResultSuccessful}
			w.run()
			assert.False(t, w.lock.Locked)
			assert.Empty(t, w.preflights)
		})
	}
}

func TestAnEmptyPoolFailsVerifyIfItsRevisionDoesNotBoot(t *testing.T) {
	w := newWorld(t, false, 0, verifies)
	w.edit("bad")
	w.settle(6)
	assert.Equal(t, v1alpha1.PhaseFailed, w.status().Phase)
	assert.Contains(t, w.status().Message, "no such image")
	assert.Empty(t, w.preflights)
}

func TestAJobThatIsLeftRunningIsDeletedOnlyOnceItsResultIsStored(t *testing.T) {
	w := newWorld(t, false, 1, verifies)
	w.edit("second")
	w.settle(5)
	id := w.stored.Step.ID
	w.report = record.StepReport{ID: id, Result: v1alpha1.ResultSuccessful, ObjectUID: "job", LeftRunning: true}
	w.reconcile(w.site)
	assert.NotContains(t, w.pending, StopStep{id, "job"})
	for w.stored.Step != nil {
		w.write(w.site)
	}

	w.restart()
	w.reconcile(w.site)
	assert.Contains(t, w.pending, StopStep{id, "job"})
	w.run()
	assert.Nil(t, w.stored.Leftover)
}

package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

const verifies = "verify: [{name: waits, fields: [{path: .spec.service, value: true}]}]"

func (w *world) stepReads() string {
	require.Equal(w.t, v1alpha1.PhaseVerifying, w.status().Phase, w.status().Message)
	return w.status().Memory.Step.Sandbox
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
	first, id := w.members[1], w.status().Memory.Step.ID
	require.Equal(t, first.Name, w.stepReads())

	w.take(w.members[0])
	w.settle(2)
	assert.Equal(t, first.Name, w.stepReads(), "a newer member is no reason to change")

	w.take(first)
	w.run()
	assert.Equal(t, w.members[0].Name, w.stepReads())
	assert.Equal(t, id, w.status().Memory.Step.ID, "the step goes on, so no Job is made twice")
}

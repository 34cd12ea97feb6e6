package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

func inCanary(t *testing.T, revision, stages string) *world {
	w := newWorld(t, true, 10, "canary: ["+stages+"]")
	w.edit(revision)
	w.settle(5)
	require.Equal(t, v1alpha1.PhaseCanary, w.status().Phase, w.status().Message)
	return w
}

func TestACanaryGetsItsShareThroughRestartsAndALostStatus(t *testing.T) {
	w := inCanary(t, "second", "{weight: 10%, duration: 2h}")
	for range 5 {
		w.serve(200)
		w.restart()
		w.loseStatus(w.site)
		w.run()
	}
	assert.InDelta(t, 100, w.stage.canary, 2)
	assert.Equal(t, []any{"first", snapshot.LockState{Locked: true, Revision: "first", TargetRevision: "second"}, 10}, []any{w.live(), *w.lock, w.status().ReadyReplicas})
	assert.Equal(t, 1000, w.status().Canary.Canary.Claims+w.status().Canary.Stable.Claims)
}

func TestTheStagesPassInTurnAndThePoolRolls(t *testing.T) {
	w := inCanary(t, "second", "{weight: 20%, minClaims: 2, duration: 5s}, {weight: 50%, minClaims: 4, duration: 5s, steps: [{name: fine, "+anyCheck+"}]}")
	w.serve(70)
	assert.Equal(t, "second", w.lock.ServingRevision, w.status().Message)
	assert.Equal(t, []any{v1alpha1.Stage("canary-2"), v1alpha1.ResultSuccessful}, []any{w.status().Steps[0].Stage, w.status().Steps[0].Result})
	assert.Nil(t, w.side)
}

func TestAFlawedRevisionStopsAtItsCanary(t *testing.T) {
	w := inCanary(t, "flawed", "{weight: 10%, minClaims: 20}")
	w.serve(100)
	assert.Equal(t, v1alpha1.ReasonCanaryFailed, w.status().Reason)
	assert.Equal(t, []any{3, 0, 0, "first"}, []any{w.stage.canary, w.templateWrites, w.count((*box).Canary), w.lock.ServingRevision})
}

func TestTooFewClaimsAreNeverAPass(t *testing.T) {
	for _, replicas := range []int{0, 10} {
		w := newWorld(t, true, replicas, "canary: [{weight: 10%, duration: 1m, timeout: 1h}]")
		w.edit("second")
		w.settle(5)
		w.idle(50 * time.Minute)
		assert.Contains(t, w.status().Message, "it waits for more claims", "the progress deadline does not count")
		w.rollout.Spec.Pause = true
		w.idle(2 * time.Hour)
		w.rollout.Spec.Pause = false
		w.idle(50 * time.Minute)
		assert.Equal(t, v1alpha1.PhaseCanary, w.status().Phase, "nor does a pause")
		w.idle(20 * time.Minute)
		assert.Equal(t, []any{v1alpha1.ReasonInconclusive, "first", 0}, []any{w.status().Reason, w.live(), w.count((*box).Canary)})
	}
}

func TestHowElseACanaryEnds(t *testing.T) {
	for name, c := range map[string]struct {
		do   func(*world)
		live string
	}{
		"promote":          {func(w *world) { w.rollout.Spec.SkipAfter = "second" }, "second"},
		"abort":            {func(w *world) { w.rollout.Spec.Abort = "now" }, "first"},
		"a revert":         {func(w *world) { w.edit("first") }, "first"},
		"the entry leaves": {func(w *world) { w.leave(w.site) }, "first"},
	} {
		w := inCanary(t, "second", "{weight: 50%}")
		require.Equal(t, 5, w.count((*box).Canary))
		c.do(w)
		w.settle(15)
		assert.Equal(t, []any{c.live, 0, 10, (*sidePool)(nil)}, []any{w.lock.ServingRevision, w.count((*box).Canary), len(w.members), w.side}, name)
	}
}

func TestASharedTemplateWaitsForAPeersCanary(t *testing.T) {
	w := emptyWorld(t)
	w.add("a", "t", true, 2, "canary: [{weight: 50%}]")
	w.add("b", "t", true, 2, "")
	w.begin()
	w.edit("second")
	w.settle(20)
	assert.Equal(t, "first", w.live())
	assert.Contains(t, w.sites[1].status().Message, "is shared")
}

func TestAnEditByHandToTheTargetIsUndoneForACanaryBesideAnEmptyPool(t *testing.T) {
	w := emptyWorld(t)
	w.add("a", "t", true, 2, "canary: [{weight: 50%}]")
	w.add("empty", "t", true, 0, "")
	w.begin()
	w.edit("second")
	w.settle(10)
	w.editByHand("t", "second")
	w.settle(3)
	assert.Equal(t, []any{"first", v1alpha1.PhaseCanary, true}, []any{w.live(), w.status().Phase, w.sites[1].lock.Locked})
}

func TestAPoolThatIsScaledDownKeepsToItsCanarysBound(t *testing.T) {
	w := inCanary(t, "second", "{weight: 50%}")
	for _, replicas := range []int{4, 0} {
		w.scale(replicas)
		w.settle(2)
		assert.Equal(t, replicas/2, w.count((*box).Canary))
	}
}

package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

func TestAFailureAndItsSpentRequestsOutliveTheStatus(t *testing.T) {
	w := newWorld(t, true, 2, "verify: [{name: second, "+anyCheck+"}]")
	w.edit("second")
	w.settle(15)
	w.rollout.Spec.Retry = "once"
	w.settle(15)
	writes, rollouts := w.templateWrites, w.stored.Rollouts

	for _, retry := range []string{"", "once"} {
		w.loseStatus(w.site)
		w.restart()
		w.rollout.Spec.Retry = retry
		w.settle(5)
		assert.Equal(t, []any{v1alpha1.ReasonStepFailed, "first", writes, rollouts}, []any{w.status().Reason, w.live(), w.templateWrites, w.stored.Rollouts})
	}
}

func TestASpentPromotionStaysSpentWhenItsPoolRolloutIsMadeAgain(t *testing.T) {
	w := newWorld(t, true, 0, "")
	w.rollout.Spec.Promote = "second"
	w.edit("second")
	w.settle(5)
	for _, promote := range []string{"", "second"} {
		w.loseStatus(w.site)
		w.rollout.Spec.Promote = promote // As an earlier release has stored it.
		w.settle(1)
		assert.True(t, w.stored.Requests.Promote.Spent)
	}
	w.rollout.Spec.Promote = ""
	w.settle(1)
	assert.Zero(t, w.stored.Requests.Promote, "one that is withdrawn can be made again")
}

func BenchmarkDecide(b *testing.B) {
	for _, revision := range []string{"first", "second"} {
		b.Run(map[string]string{"first": "steady", "second": "rolling"}[revision]+" pool of 200", func(b *testing.B) {
			w := newWorld(b, false, 200, "")
			w.edit(revision)
			w.idle(2 * time.Second)
			group := Group{Now: w.now, Templates: w.templates, Pools: []*Observed{w.observe(w.site)}}
			for b.Loop() {
				Decide(group)
			}
		})
	}
}

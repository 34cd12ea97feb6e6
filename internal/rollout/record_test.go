package rollout

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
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
		w.rollout.Spec.Promote = promote
		w.settle(1)
		assert.True(t, w.stored.Requests.Promote.Spent)
	}
	w.rollout.Spec.Promote = ""
	w.settle(1)
	assert.Zero(t, w.stored.Requests.Promote, "one that is withdrawn can be made again")
}

// The status is how format 1 kept the record. It is migrated at every second of a rollout that fails and goes back.
func TestARecordIsRebuiltFromTheStatusInEveryState(t *testing.T) {
	w := newWorld(t, true, 4, "strategy: {maxSurge: 1}, verify: [{name: second, "+anyCheck+"}]")
	w.edit("second")
	seen := map[State]bool{}
	for range 25 {
		w.settle(1)
		seen[w.stored.Rollout.State] = true
		want := w.stored.clone()
		if want.Rollout.Entry = ""; want.Rollout.State == RollingBack || want.Rollout.State == CheckingRollback {
			want.Rollout.State = Failed
		}
		got := RecordFromStatus(&w.rollout, w.now)
		if want.Rollout.Failure != nil {
			got.Rollout.Edition = want.Rollout.Edition
		}
		require.True(t, same(want, got), "%+v\n%+v", want.Rollout, got.Rollout)
		w.stored = got
	}
	assert.Equal(t, map[State]bool{Preflight: true, Rolling: true, CheckingRollback: true, RollingBack: true, Failed: true}, seen)
	assert.Equal(t, []any{1, "first"}, []any{w.stored.Rollouts, w.live()})
}

func TestARecordThatCannotBeTrustedIsRefused(t *testing.T) {
	for text, says := range map[string]string{
		`{"format": 4, "locked": "in a new way"}`: "newer release", `{"format": 2, "rollout": {"state": "Failed"}}`: "damaged", `{}`: "damaged", `{`: "JSON",
	} {
		_, err := DecodeRecord(text)
		assert.ErrorContains(t, err, says, text)
	}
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

// The record is that of a watched pool that has passed first, second and third, and is trying fourth.
func TestARecordOfFormat2IsMigrated(t *testing.T) {
	passed := func(name string) string {
		return fmt.Sprintf(`{"revision": {"name": %[1]q, "digest": %[1]q}, "outcome": "Succeeded"}`, name)
	}
	record, err := DecodeRecord(fmt.Sprintf(`{"format": 2, "locked": true, "rollout": {"number": 3, "state": "Preflight"}, "history": [%s, %s, %s]}`,
		passed("third"), passed("second"), passed("first")))
	require.NoError(t, err)
	assert.Equal(t, []any{RecordFormat, "second", true, settings.DefaultDeletionDelay, 3},
		[]any{record.Format, record.Previous.Name, record.Rollout.Notified, record.Deletion.Delay, len(record.History)})
}

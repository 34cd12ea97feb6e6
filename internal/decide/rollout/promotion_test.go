package rollout

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// promoting returns a watched or guarded pool whose previous stage is on agent:first.
func promoting(t *testing.T, template, after string) *world {
	w := emptyWorld(t)
	w.previous = record.New()
	w.pass("first")
	w.add("pool", template, false, 2, "git: {repo: 'https://example.com/a', updates: [{file: a, key: b, value: Tag}]}, after: {pools: [staging]}")
	w.begin()
	w.more = strings.Replace(w.more, "[staging]", "[staging], "+after, 1)
	w.enter(w.site)
	require.Equal(t, record.Promotion{Image: "agent:first", State: record.PromotionArrived}, w.stored.Promotion)
	return w
}

// pass has the previous stage pass an image, under a name of its own.
func (w *world) pass(tag string) {
	w.previous.LastGood = &record.Passed{Revision: v1alpha1.Revision{Name: "staged " + tag, Images: "agent:" + tag}, At: metav1.NewTime(w.now)}
	w.previous.History = append(w.previous.History, v1alpha1.Outcome{Revision: w.previous.LastGood.Revision, Outcome: v1alpha1.OutcomeSucceeded, FinishedAt: w.previous.LastGood.At})
}

func (w *world) promote(written record.Written) {
	w.promoted = PromotionReport{ID: w.stored.Promotion.ID, Written: written}
	w.settle(1)
}

func TestAnImageWaitsForItsTurnAndThenForGitWithTheLockOpen(t *testing.T) {
	for _, template := range []string{source, liveCopy} {
		w := promoting(t, template, "soak: 1m, approval: true")
		w.pass("second")
		w.settle(1)
		assert.Contains(t, w.status().Message, "agent:second soaks in staging")
		w.idle(2 * time.Minute)
		assert.Equal(t, v1alpha1.ReasonAwaitingApproval, w.status().Reason)
		w.rollout.Spec.Approve, w.rollout.Spec.Pause = w.status().Pending.ID, true
		w.settle(1)
		require.False(t, w.stored.Promotion.Open(), "a paused pool writes nothing")

		w.rollout.Spec.Pause = false
		w.settle(1)
		w.promote(record.Written{Number: 1, URL: "the URL"})
		promotion := w.stored.Promotion
		w.restart()
		w.loseStatus(w.site)
		w.settle(1)
		assert.Equal(t, []any{promotion, v1alpha1.PhaseWaiting, "agent:second waits for the merge of the URL", false}, []any{w.stored.Promotion, w.status().Phase, w.status().Message, w.lock.Locked})

		w.edit("second")
		w.settle(15)
		assert.Equal(t, []any{"second", v1alpha1.PhaseSteady, "unknown"}, []any{w.lock.Revision, w.status().Phase, w.status().History[0].ApprovedBy}, "it is not approved twice")
	}
}

func TestAClosedPullRequestFailsUntilARetryOrANewerImage(t *testing.T) {
	w := promoting(t, source, "")
	w.pass("second")
	w.settle(1)
	for _, goOn := range []func(){func() { w.rollout.Spec.Retry = "now" }, func() { w.pass("third") }} {
		w.promote(record.Written{Result: record.WriteClosed})
		closed := w.stored.Promotion.ID
		w.restart()
		w.idle(time.Hour)
		assert.Equal(t, []any{v1alpha1.PhaseFailed, v1alpha1.ReasonPromotionFailed, false, closed}, []any{w.status().Phase, w.status().Reason, w.lock.Locked, w.stored.Promotion.ID})
		goOn()
		w.settle(1)
		assert.NotEqual(t, closed, w.stored.Promotion.ID)
		assert.Equal(t, v1alpha1.PhaseWaiting, w.status().Phase)
	}
}

func TestAnImageThatThePreviousStageTakesBackIsTakenOutOfGit(t *testing.T) {
	w := promoting(t, source, "")
	for _, tag := range []string{"second", "first"} {
		w.pass(tag)
		w.settle(1)
		assert.Equal(t, []any{"agent:" + tag, true}, []any{w.stored.Promotion.Image, w.stored.Promotion.Open()})
	}
	w.promote(record.Written{Result: record.WriteDone})
	assert.Equal(t, v1alpha1.PhaseSteady, w.status().Phase)
}

func TestAFreezeHoldsTheWriteAndAHotfixIsNotWrittenOver(t *testing.T) {
	w := promoting(t, source, "")
	w.edit("hotfix")
	w.settle(15)
	assert.Equal(t, []any{"hotfix", false}, []any{w.lock.Revision, w.stored.Promotion.Open()})
	w.frozen = true
	w.enter(w.site)
	w.pass("second")
	w.settle(1)
	assert.Equal(t, []any{v1alpha1.ReasonFrozen, false}, []any{w.status().Reason, w.stored.Promotion.Open()})
}

func TestAGuardedPoolDoesNotTakeAnImageThatThePreviousStageHasNotPassed(t *testing.T) {
	w := promoting(t, liveCopy, "")
	w.edit("second")
	w.settle(15)
	assert.Equal(t, []any{"first", "second waits for ns/staging to pass it"}, []any{w.live(), w.status().Message})
}

func TestAnAbandonedImageIsTakenBackWhileAnOlderOneWaits(t *testing.T) {
	w := promoting(t, source, "soak: 1m")
	for _, tag := range []string{"second", "third"} {
		w.pass(tag)
		w.idle(2 * time.Minute)
	}
	w.pass("second")
	w.settle(1)
	assert.Equal(t, []any{"agent:first", true}, []any{w.stored.Promotion.Image, w.stored.Promotion.TakesBack})
	w.promote(record.Written{Result: record.WriteDone})
	w.idle(2 * time.Minute)
	assert.Equal(t, "agent:second is being promoted", w.status().Message)
}

func TestAPauseHoldsAWriteThatHasFailedSoFar(t *testing.T) {
	w := promoting(t, source, "")
	w.pass("second")
	w.settle(1)
	w.promote(record.Written{Error: "a wrong password", Result: record.WriteFailed})
	for _, paused := range []bool{true, false} {
		w.rollout.Spec.Pause, w.rollout.Spec.Retry = paused, "now"
		w.settle(1)
		assert.Equal(t, paused, w.stored.Promotion.State == record.PromotionHeld)
	}
}

func TestAnApprovedImageCanComeAgain(t *testing.T) {
	w := promoting(t, source, "approval: true")
	w.pass("second")
	w.settle(1)
	w.rollout.Spec.Approve = w.status().Pending.ID
	w.settle(1)
	for _, tag := range []string{"second", "third"} {
		w.pass(tag)
		w.edit(tag)
		w.settle(15)
	}
	w.pass("second")
	w.settle(1)
	assert.Equal(t, "agent:second is being promoted", w.status().Message)
}

func TestAnImageOfAnotherNameIsNotWritten(t *testing.T) {
	w := promoting(t, source, "")
	w.previous.LastGood.Revision.Images = "other:second"
	w.settle(1)
	assert.Equal(t, []any{v1alpha1.ReasonPromotionFailed, false}, []any{w.status().Reason, w.stored.Promotion.Open()})
	assert.Contains(t, w.status().Message, "no image of that name (it has agent:first)")
}

package rollout

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// The world begins at midnight, so this opens in an hour.
const oneToTwo = `windows: [{from: "1:00", to: "2:00"}]`

func TestAManagedPoolWaitsForItsWindowWithItsLockOpen(t *testing.T) {
	w := newWorld(t, true, 2, oneToTwo)
	w.edit("second")
	w.settle(3)
	w.restart()
	w.fail(w.site)
	w.closeLocks(w.site)
	w.idle(50 * time.Minute)
	assert.Equal(t, []any{v1alpha1.ReasonOutsideWindow, "second waits for the next window, and starts at 2026-01-01T01:00:00Z"}, []any{w.status().Reason, w.status().Message})
	assert.Equal(t, []any{false, 0}, []any{w.lock.Locked, w.stored.Rollouts})
	w.now = epoch.Add(time.Hour)
	w.settle(15)
	assert.Equal(t, "second", w.lock.Revision)
}

func TestARolloutThatHasBegunFinishesAndTheNextWaits(t *testing.T) {
	w := newWorld(t, true, 4, oneToTwo)
	w.now = epoch.Add(2*time.Hour - 2*time.Second)
	w.edit("second")
	w.settle(3)
	w.edit("third")
	w.settle(20)
	assert.Equal(t, []any{false, "second", "third"}, []any{w.lock.Locked, w.lock.Revision, w.status().Pending.Revision})
}

func TestWhatPassesAFreeze(t *testing.T) {
	for name, c := range map[string]struct{ edit, promote, want string }{
		"a new revision":      {"third", "", "second"},
		"one that's promoted": {"third", "third", "third"},
		"a way back":          {"first", "", "first"},
	} {
		for _, managed := range []bool{true, false} {
			w := newWorld(t, managed, 2, "")
			w.edit("second")
			w.settle(15)
			w.frozen, w.rollout.Spec.SkipAfter = true, c.promote
			w.enter(w.site)
			w.edit(c.edit)
			w.settle(15)
			assert.Equal(t, 2, w.count(func(b *box) bool { return b.revision == c.want }), "%s, managed: %t", name, managed)
			assert.Equal(t, !managed && c.want != c.edit, w.lock.Locked, "%s, managed: %t", name, managed)
		}
	}
}

func TestARestartAndARetryWaitToo(t *testing.T) {
	w := newWorld(t, true, 2, oneToTwo)
	members := slices.Clone(w.members)
	w.rollout.Spec.Restart = "now"
	w.settle(15)
	assert.Equal(t, []any{v1alpha1.ReasonOutsideWindow, false, members}, []any{w.status().Reason, w.lock.Locked, w.members})

	w = newWorld(t, true, 2, oneToTwo+", verify: [{name: second, "+anyCheck+"}]")
	w.now = epoch.Add(2*time.Hour - 2*time.Second)
	w.edit("second")
	w.settle(30)
	require.Equal(t, []any{v1alpha1.PhaseFailed, "first"}, []any{w.status().Phase, w.lock.ServingRevision}, "the rollback needs no window")
	w.rollout.Spec.Retry = "now"
	w.settle(15)
	assert.Equal(t, []any{v1alpha1.ReasonOutsideWindow, "first"}, []any{w.status().Reason, w.live()})
}

func TestNoticesStayInTheRecordUntilTheyAreDelivered(t *testing.T) {
	w := newWorld(t, true, 1, "after: {approval: true}, verify: [{name: third, "+anyCheck+"}]")
	w.receivers = []*settings.Notification{{SecretName: "all"}, {SecretName: "others", Pools: []string{"prod/*"}}, {SecretName: "bad news", Events: []string{settings.Failed}}}
	for _, revision := range []string{"second", "third"} {
		w.edit(revision)
		w.settle(2)
		w.restart()
		w.rollout.Spec.Approve = revision
		w.settle(20)
	}
	var said []string
	for _, notice := range w.stored.Notices {
		said = append(said, fmt.Sprint(notice.Event, " ", notice.Revision, notice.For))
		w.delivered = append(w.delivered, Delivery{notice.ID, "all"})
	}
	assert.Equal(t, []string{
		"AwaitingApproval second[all]", "Started second[all]", "Succeeded second[all]",
		"AwaitingApproval third[all]", "Started third[all]", "Failed third[all bad news]", "RolledBack third[all]",
	}, said)
	w.run()
	require.Len(t, w.stored.Notices, 1)
	assert.Equal(t, []string{"bad news"}, w.stored.Notices[0].For)
}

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

const (
	managedPool, guardedPool, watchedPool = "managed", "guarded", "watched"
	// secondFailsVerify lets the revision "second" reach the pool, and then fails it.
	secondFailsVerify = "verify: [{name: second, " + anyCheck + "}]"
)

// forKinds runs a test on a full pool of each of some kinds.
func forKinds(t *testing.T, kinds []string, more string, test func(*testing.T, *world)) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			if kind == guardedPool {
				test(t, newGuarded(t, liveCopy, 2, more))
			} else {
				test(t, newWorld(t, kind == managedPool, 2, more))
			}
		})
	}
}

var (
	checkedKinds = []string{managedPool, guardedPool}
	allKinds     = []string{managedPool, guardedPool, watchedPool}
)

func (w *world) membersOn(revision string) int {
	return w.count(func(b *box) bool { return b.revision == revision })
}

func TestAFailureOutlivesAModuleConfigThatIsDeletedAndAppliedAgain(t *testing.T) {
	for _, policy := range []string{"", "deletionPolicy: Keep, "} {
		kinds := allKinds
		if policy != "" {
			kinds = []string{managedPool}
		}
		forKinds(t, kinds, policy+secondFailsVerify, func(t *testing.T, w *world) {
			w.edit("second")
			w.settle(20)
			writes, history := w.templateWrites, len(w.status().History)
			require.Equal(t, v1alpha1.ReasonStepFailed, w.status().Reason)

			w.leave(w.site)
			w.settle(5)
			w.restart()
			w.settle(1)
			require.True(t, w.lock != nil && w.lock.Locked)
			w.enter(w.site)
			w.settle(20)
			assert.Equal(t, []any{v1alpha1.ReasonStepFailed, true, writes, history},
				[]any{w.status().Reason, w.lock.Locked, w.templateWrites, len(w.status().History)})
		})
	}
}

func TestAPoolThatIsNotDeletedIsLetGoAfterItsDelay(t *testing.T) {
	forKinds(t, []string{guardedPool, watchedPool}, "deletionDelay: 1m", func(t *testing.T, w *world) {
		w.leave(w.site)
		w.settle(55)
		require.NotNil(t, w.stored)
		assert.False(t, w.lock.Locked)
		assert.Nil(t, w.status().DeleteAt, "nothing will be deleted")
		assert.Contains(t, w.status().Message, "put its entry back")
		w.settle(10)
		assert.Equal(t, []bool{true, true, true}, []bool{w.stored == nil, w.lock == nil, w.ready() == 2})
	})
}

func TestAPauseOutlivesItsPoolRollout(t *testing.T) {
	forKinds(t, allKinds, "", func(t *testing.T, w *world) {
		w.rollout.Spec = v1alpha1.PoolRolloutSpec{Pause: true, PauseReason: "an incident"}
		w.edit("second")
		w.settle(3)
		w.deleteRollout(w.site)
		w.restart()
		w.settle(15)
		assert.Equal(t, []any{v1alpha1.PhasePaused, 2}, []any{w.status().Phase, w.membersOn("first")})
		require.Equal(t, v1alpha1.PoolRolloutSpec{Pause: true, PauseReason: "an incident"}, w.rollout.Spec, "`resume` has something to take back")

		w.rollout.Spec = v1alpha1.PoolRolloutSpec{}
		w.settle(15)
		assert.Equal(t, "second", w.lock.Revision)
		w.deleteRollout(w.site)
		w.settle(2)
		assert.Equal(t, v1alpha1.PhaseSteady, w.status().Phase)
	})
}

func TestAnAbortOfABlockedPoolIsNotLost(t *testing.T) {
	forKinds(t, allKinds, "", func(t *testing.T, w *world) {
		w.rollout.Spec.Pause = true
		w.edit("second")
		w.settle(3)
		w.entry = new(*w.entry)
		w.entry.Invalid = "a typo"
		w.rollout.Spec.Abort = "now"
		w.settle(2)
		w.enter(w.site)
		w.rollout.Spec.Pause = false
		w.settle(15)
		assert.Equal(t, []any{v1alpha1.ReasonAborted, 2}, []any{w.status().Reason, w.membersOn("first")})
	})
}

func TestRestartsAndFailuresDoNotPushTheWayBackOutOfTheHistory(t *testing.T) {
	for name, again := range map[string]func(w *world, i int){
		"restarts": func(w *world, i int) { w.rollout.Spec.Restart = fmt.Sprint(i) },
		"failures": func(w *world, i int) { w.edit(fmt.Sprint("bad", i)) },
	} {
		w := newWorld(t, true, 1, "")
		w.edit("second")
		for i := range 3 * historyLength {
			w.settle(8)
			again(w, i)
		}
		history := w.status().History
		for _, good := range []string{"first", "second"} {
			passed := func(past v1alpha1.Outcome) bool {
				return past.Revision.Name == good && past.Outcome == v1alpha1.OutcomeSucceeded
			}
			assert.True(t, slices.ContainsFunc(history, passed), "%s after %s", good, name)
		}
		assert.LessOrEqual(t, len(history), historyLength+2, name)
	}
}

func TestAChangeOfReplicasRetriesNothing(t *testing.T) {
	for revision, more := range map[string]string{"bad": "", "second": secondFailsVerify} {
		w := newWorld(t, true, 2, "replicas: 2, "+more)
		w.edit(revision)
		w.settle(20)
		w.more = "replicas: 0, " + more
		w.enter(w.site)
		w.settle(20)
		assert.Equal(t, []any{v1alpha1.PhaseFailed, "first", 1, 0}, []any{w.status().Phase, w.live(), w.stored.Rollouts, w.pool.Replicas}, revision)
	}
}

func TestAPoolThatComesBackBeforeItsRecordWaitsForIt(t *testing.T) {
	forKinds(t, checkedKinds, secondFailsVerify, func(t *testing.T, w *world) {
		w.edit("second")
		w.settle(20)
		backup, writes := w.stored, w.templateWrites
		restore := func() {
			w.stored, w.lock = nil, nil
			w.deleteRollout(w.site)
			w.templates[w.pool.Template].Created = w.now.Unix()
			w.restart()
			w.settle(30)
			require.Equal(t, []any{writes, true}, []any{w.templateWrites, w.lock.Locked})
			require.Contains(t, w.status().Message, "restored")
		}
		restore()
		w.stored = backup
		w.settle(5)
		assert.Equal(t, []any{v1alpha1.ReasonStepFailed, writes}, []any{w.status().Reason, w.templateWrites})

		restore()
		w.idle(settings.DefaultDeletionDelay)
		assert.Equal(t, v1alpha1.PhasePreflight, w.status().Phase, "a record that never comes is not awaited for ever")
	})
}

func TestAPauseThatEndsInAFreezeStartsNothing(t *testing.T) {
	for name, pause := range map[string]func(*world){
		"paused before the edit": func(w *world) { w.rollout.Spec.Pause = true; w.edit("second") },
		"paused in the preflight": func(w *world) {
			w.edit("second")
			w.idle(2 * time.Second)
			w.rollout.Spec.Pause = true
		},
	} {
		t.Run(name, func(t *testing.T) {
			forKinds(t, allKinds, "preflight: {enabled: true}, "+oneToTwo, func(t *testing.T, w *world) {
				w.receivers = []*settings.Notification{{SecretName: "all", Events: []string{settings.Started}}}
				w.now = epoch.Add(time.Hour)
				pause(w)
				w.settle(3)
				w.now, w.rollout.Spec.Pause = epoch.Add(3*time.Hour), false
				w.settle(15)
				assert.Equal(t, []any{v1alpha1.ReasonOutsideWindow, 2}, []any{w.status().Reason, w.membersOn("first")})

				w.now = epoch.Add(25 * time.Hour)
				w.settle(15)
				assert.Equal(t, "second", w.lock.Revision)
				assert.Len(t, w.stored.Notices, 1)
			})
		})
	}
}

package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func newGuarded(t *testing.T, template string, replicas int, more string) *world {
	w := emptyWorld(t)
	w.add("pool", template, false, replicas, more)
	w.begin()
	return w
}

func TestAGuardedPoolKeepsABadEditFromItsLiveCopyEvenWithNoReplicas(t *testing.T) {
	for _, replicas := range []int{0, 3} {
		w := newGuarded(t, liveCopy, replicas, "")
		w.edit("bad")
		w.settle(5)
		assert.Equal(t, []any{"first", true, "first"}, []any{w.live(), w.lock.Locked, w.lock.ServingRevision})
		assert.Contains(t, w.status().Message, "revert SandboxTemplate theirs")
		w.edit("first")
		w.settle(2)
		assert.False(t, w.lock.Locked)
	}
}

func TestAGuardIsSeededFromTheLastGoodRevisionWhateverTheSourceSays(t *testing.T) {
	for _, paused := range []bool{false, true} {
		w := newGuarded(t, source, 4, "")
		w.rollout.Spec.Pause = paused
		w.guard(true)
		w.edit("bad")
		w.run()
		assert.Equal(t, "first", w.live())
		w.loseStatus(w.site)
		w.restart()
		w.run()
		w.rollout.Spec.Pause = false
		for range 12 {
			w.settle(1)
			require.Equal(t, []any{"first", true}, []any{w.live(), w.ready() >= 4})
		}
		assert.Equal(t, v1alpha1.ReasonDoesNotBoot, w.status().Reason)
	}
}

// newWithoutEntry returns someone else's pool that the operator knows nothing of.
func newWithoutEntry(t *testing.T, replicas int) *world {
	w := newGuarded(t, source, replicas, "deletionDelay: 0s")
	w.leave(w.site)
	w.run()
	require.Nil(t, w.stored)
	return w
}

func TestARunningPoolThatGetsItsGuardAndItsEntryAtOnceHasItsCopyAtOnce(t *testing.T) {
	for _, replicas := range []int{0, 2} {
		for _, edit := range []string{"first", "bad"} {
			w := newWithoutEntry(t, replicas)
			w.guard(true)
			w.edit(edit)
			w.enter(w.site)
			w.run()
			assert.Equal(t, "first", w.live())
			w.settle(12)
			assert.Equal(t, []any{"first", edit == "bad", replicas}, []any{w.live(), w.lock.Locked, w.ready()}, w.status().Message)
		}
	}
}

func TestWhatAnEmptyPoolPointedAtHasNotPassed(t *testing.T) {
	w := newWithoutEntry(t, 0)
	w.edit("bad")
	w.guard(true)
	w.enter(w.site)
	w.exposed = true
	w.settle(5)
	assert.Equal(t, []any{v1alpha1.ReasonDoesNotBoot, true}, []any{w.status().Reason, w.stored.LastGood == nil})
}

func TestAGuardThatNothingHasServedForMakesItsCopyAfterThePreflight(t *testing.T) {
	w := newWithoutEntry(t, 0)
	w.guard(true)
	w.restart()
	w.enter(w.site)
	w.idle(5 * time.Second)
	assert.Equal(t, []any{"", v1alpha1.PhasePreflight}, []any{w.live(), w.status().Phase})
	w.settle(5)
	assert.Equal(t, []any{"first", false}, []any{w.live(), w.lock.Locked})
}

func TestALiveCopyIsRetiredOnlyWhenItsLastGuardIsGone(t *testing.T) {
	w := emptyWorld(t)
	w.add("a", liveCopy, false, 1, "")
	w.add("b", liveCopy, false, 1, "")
	w.begin()
	for i, role := range []string{v1alpha1.RoleGuarded, v1alpha1.RoleRetired} {
		w.sites[i].guard(false)
		w.settle(5)
		assert.Equal(t, role, w.templates[liveCopy].Role)
	}
}

func TestTrackConfigRestartsOnlyForDataThatHasChanged(t *testing.T) {
	for name, c := range map[string]struct {
		key, was, is string
		restarts     bool
	}{
		"the same":        {"k", "a", "a", false},
		"other data":      {"k", "a", "b", true},
		"deleted":         {"k", "a", "", false},
		"created":         {"k", "", "a", true},
		"not known yet":   {"", "a", "b", false},
		"under a new key": {"new", "a", "b", false},
	} {
		w := newWorld(t, false, 1, "trackConfig: true")
		w.stored.Config = record.Config{Key: "k", Digests: map[string]string{"Secret/s": c.was}}
		d := w.decideOnce(func(g *Group) {
			live := *g.Templates["t"]
			live.Spec = tree.Map{"podTemplate": tree.Map{"spec": tree.Map{"imagePullSecrets": []any{tree.Map{"name": "s"}, tree.Map{"name": "new"}}}}}
			g.Templates["t"], g.Pools[0].Config = &live, map[string]snapshot.Config{
				"Secret/s": {Key: c.key, Version: c.is, Tracked: c.is}, "Secret/new": {Key: c.key, Version: "1", Tracked: "x"},
			}
		})
		assert.Equal(t, []bool{c.restarts, false}, []bool{d.State == record.Preflight, d.Lock.Locked}, name)
	}
}

package model

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// undo does what the plugin does for a guarded pool, if that has a revision to go back to.
func (w *world) undo(p *pool) {
	if p.record != nil && p.record.Previous != nil {
		w.ask(p, "undo", p.record.Previous.Digest+"@"+w.nextName("token"))
	}
}

func (w *world) expectHealth(p *pool, want v1alpha1.HealthStatus, available bool) {
	health, condition := w.status(p).Health, w.available(p)
	w.holds(health.Status == want && (condition.Status == "True") == available,
		"promise 11: %s is %v with %+v, and should be %s, Available %t", p.name, health, *condition, want, available)
}

func TestAPoolWhoseMembersStopBeingReadyIsUnavailableUntilOneIs(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		p := &pool{name: "pool", template: source, replicas: 2}
		w.begin(p)
		w.idle(time.Minute)
		for _, member := range w.members(p.name) {
			w.setReady(member, "False", "the probe fails")
		}
		w.idle(20 * time.Second)
		w.expectHealth(p, v1alpha1.Unhealthy, false)
		assert.Equal(t, []any{v1alpha1.PhaseSteady, v1alpha1.ReasonNoReadyMember}, []any{w.status(p).Phase, w.available(p).Reason})

		// agent-sandbox replaces them, and the new ones look as if they were booting.
		for _, member := range w.members(p.name) {
			w.remove(byCluster, member)
		}
		w.refill()
		w.restartAfter(0)
		w.idle(5 * time.Second)
		w.expectHealth(p, v1alpha1.Unhealthy, false)
		w.settle(3)
		w.expectHealth(p, v1alpha1.Healthy, true)
	})
}

func TestAPoolOf0AndOneThatClaimsKeepEmptyAreAvailable(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		none, busy := &pool{name: "none", managed: true}, &pool{name: "busy", template: source, replicas: 1, options: "strategy: {progressDeadlineSeconds: 60},"}
		w.begin(none, busy)
		for range 8 {
			w.claim(busy.name, 0)
			w.bootAll()
			w.refill()
			w.idle(25 * time.Second)
			w.expectHealth(busy, v1alpha1.Progressing, true)
		}
		w.expectHealth(none, v1alpha1.Healthy, true)
		w.idle(time.Minute)
		w.expectHealth(busy, v1alpha1.Unhealthy, false)
	})
}

func TestAPoolThatItsGuardHasSavedIsFailedAndHealthy(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		w.release("bad")
		w.awaitFailure(p)
		w.expectHealth(p, v1alpha1.Healthy, true)
		assert.Equal(t, "first", w.status(p).ServingRevision)
	})
}

func TestAPoolWhoseClaimsCrashIsUnhealthyUntilUndoTakesItBack(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		w.sync("flawed", "two")
		w.await("the rollout", func() bool { return w.allOpenAt("flawed") })
		for i := range 3 {
			w.expectHealth(p, v1alpha1.Healthy, true)
			w.claim(p.name, 0)
			w.settle(3)
			if i == 0 {
				// It still counts.
				w.remove(byPerson, w.all(claimKind)[0])
			}
		}
		w.expectHealth(p, v1alpha1.Unhealthy, true)

		w.undo(p)
		w.settle(20)
		w.restartAfter(0)
		w.remove(byPerson, w.get(rolloutKind, p.name))
		w.enter(p, " strategy: {maxSurge: 2},")
		w.settle(20)
		assert.Equal(t, []any{v1alpha1.ReasonUndone, true, "first"}, []any{w.status(p).Reason, p.lock.Locked, p.lock.ServingRevision})
		w.expectServing(p, asBefore)
		w.expectHealth(p, v1alpha1.Healthy, true)

		w.ask(p, "retry", "now")
		w.await("the retry", func() bool { return w.allOpenAt("flawed") })
	})
}

func TestUndoTakesPoolsThatShareATemplateBackTogether(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		a, b := &pool{name: "a", template: liveCopy, replicas: 2}, &pool{name: "b", template: liveCopy, replicas: 1}
		w.begin(a, b)
		w.release("second")
		w.await("the rollout", func() bool { return w.allOpenAt("second") })
		w.undo(b)
		w.settle(20)
		assert.Equal(t, []string{"first", "first"}, []string{a.lock.ServingRevision, b.lock.ServingRevision})
		w.release("third")
		w.await("the next edit", func() bool { return w.allOpenAt("third") })
	})
}

func TestPromoteStartsARestartInAFreezeAndNoRevisionThatWaits(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		w.frozen = true
		w.writeConfig()
		w.settle(1)
		w.release("second")
		w.putSecret("secret", "rotated")
		w.ask(p, "restart", "now")
		w.settle(20)
		w.expectMembers(p, asBefore)

		w.ask(p, "skipAfter", w.status(p).Requests.WaitingRestart)
		w.settle(20)
		w.expectMembers(p, running{"one", "rotated", "1"})
		assert.Equal(t, []string{"first", "second"}, []string{p.lock.ServingRevision, w.status(p).Pending.Revision})
		assert.Equal(t, "unknown", w.status(p).History[0].PromotedBy)
	})
}

func TestAPromotedRestartTakesTheImageThatItFindsInAFreeze(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		w.frozen = true
		w.writeConfig()
		w.push("first", "2")
		w.ask(p, "restart", "now")
		w.settle(20)
		w.expectMembers(p, asBefore)
		w.ask(p, "skipAfter", w.status(p).Requests.WaitingRestart)
		w.settle(40)
		w.expectMembers(p, running{"one", "one", "2"})

		w.putConfig("config", "two")
		w.settle(40)
		w.expectMembers(p, running{"one", "one", "2"})
	})
}

func TestAnAfterThatNamesNoPoolIsReported(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		p, other := &pool{name: "pool", template: liveCopy}, &pool{name: "other", template: source}
		w.begin(p, other)
		w.enter(p, " after: {pools: [other]},")
		w.settle(2)
		assert.NotContains(t, w.status(p).Message, "no such pool")
		w.moreEntries = []string{"{selector: {matchLabels: {picks: none}}}"}
		w.enter(p, " after: {pools: [typo]},")
		w.settle(2)
		assert.Contains(t, w.status(p).Message, "`after` names ns/typo, and there is no such pool")
	})
}

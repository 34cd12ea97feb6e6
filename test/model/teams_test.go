package model

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

const neverOpen = "freezes: [{from: 1999-01-01, to: 2100-01-01}]"

// putPolicy takes the inside of its spec.
func (w *world) putPolicy(p *pool, spec string) {
	if stored := w.get(policyKind, p.name); stored != nil {
		w.edit(byPerson, stored, func(o *object) { o.Object["spec"] = fromYAML("%s", "{"+spec+"}") })
	} else {
		must(w.create(byPerson, newObject(v1alpha1.PoolPolicyKind, p.name, fromYAML("spec: {%s}", spec)), false))
	}
}

// policyIs returns the kstatus condition that holds for the policy as it is now.
func (w *world) policyIs(p *pool) string {
	policy := snapshot.PolicyOf(w.get(policyKind, p.name))
	for _, condition := range policy.Status.Conditions {
		if condition.Status == "True" && condition.Type != v1alpha1.ConditionAvailable && policy.Answered == policy.Generation {
			return condition.Type
		}
	}
	return v1alpha1.ConditionReconciling
}

// onATeamsPool plays a story on a pool that has an annotation and no entry.
func onATeamsPool(t *testing.T, story func(*world, *pool)) {
	expectPromisesKept(t, func(w *world) {
		p := &pool{name: "pool", template: liveCopy, replicas: 2, noEntry: true}
		w.teams = true
		w.begin(p)
		story(w, p)
	})
}

func TestAnAnnotationAloneKeepsABadRevisionFromClaims(t *testing.T) {
	onATeamsPool(t, func(w *world, p *pool) {
		w.release("bad")
		w.awaitFailure(p)
		assert.Equal(t, "first", p.lock.ServingRevision)
		w.release("second")
		w.await("the rollout", func() bool { return w.allOpenAt("second") })
	})
}

func TestAPolicyIsReadyOrStalledOnlyForItsRevisionInEitherOrder(t *testing.T) {
	for _, policyFirst := range []bool{true, false} {
		onATeamsPool(t, func(w *world, p *pool) {
			ship := func(r revision, want string) {
				if policyFirst {
					w.putPolicy(p, "revision: "+r.name())
					w.settle(8)
					assert.Equal(t, v1alpha1.ConditionReconciling, w.policyIs(p))
				}
				w.release(r)
				w.settle(1)
				w.putPolicy(p, "revision: "+r.name())
				w.await("an answer", func() bool { return w.policyIs(p) != v1alpha1.ConditionReconciling })
				assert.Equal(t, want, w.policyIs(p))
				assert.Equal(t, want == v1alpha1.ConditionReady, w.allOpenAt(r.name()))
			}
			ship("second", v1alpha1.ConditionReady)
			ship("bad", v1alpha1.ConditionStalled)
			w.restartAfter(0)
			w.remove(byPerson, w.get(rolloutKind, p.name))
			w.settle(3)
			assert.Equal(t, v1alpha1.ConditionStalled, w.policyIs(p))
			ship("third", v1alpha1.ConditionReady)
		})
	}
}

func TestAPolicyThatIsWrongForAMomentIsNotStalled(t *testing.T) {
	onATeamsPool(t, func(w *world, p *pool) {
		w.putPolicy(p, "strategy: {maxSurge: lots}")
		w.idle(2 * time.Second)
		assert.Equal(t, v1alpha1.ConditionReconciling, w.policyIs(p))
		w.release("second")
		w.idle(time.Minute)
		assert.Equal(t, []string{v1alpha1.ConditionStalled, "first"}, []string{w.policyIs(p), p.lock.ServingRevision})
		assert.Contains(t, w.status(p).Message, "PoolPolicy pool: spec.strategy.maxSurge")
	})
}

func TestRulesThatVanishHoldThroughTheDelayAlsoOverARestart(t *testing.T) {
	for name, rules := range map[string]struct{ put, take func(*world, *pool) }{
		"entry, beside a selector": {
			func(w *world, p *pool) { p.noEntry, p.extra = false, neverOpen+","; w.writeConfig() },
			func(w *world, p *pool) { p.noEntry, w.general = true, "pools: [{selector: {}}]"; w.writeConfig() },
		},
		"PoolPolicy": {
			func(w *world, p *pool) { w.putPolicy(p, neverOpen) },
			func(w *world, p *pool) { w.remove(byPerson, w.get(policyKind, p.name)) },
		},
		"entry": {
			func(w *world, p *pool) { p.noEntry, p.extra = false, neverOpen+","; w.writeConfig() },
			func(w *world, p *pool) { p.noEntry = true; w.writeConfig() },
		},
		"ModuleConfig": {
			func(w *world, _ *pool) { w.general = neverOpen; w.writeConfig() },
			func(w *world, _ *pool) { w.general = ""; w.writeConfig() },
		},
	} {
		for _, restarts := range []bool{false, true} {
			onATeamsPool(t, func(w *world, p *pool) {
				rules.put(w, p)
				w.settle(2)
				rules.take(w, p)
				w.release("second")
				w.idle(time.Minute)
				if restarts {
					w.restartAfter(time.Minute)
				}
				w.idle(2 * time.Minute)
				assert.Contains(t, w.status(p).Message, "the pool's "+strings.Split(name, ",")[0]+" has gone")
				assert.Equal(t, "first", p.lock.ServingRevision)
				w.idle(2*time.Minute + 5*time.Second)
				w.await("the rollout", func() bool { return w.allOpenAt("second") })
				assert.Len(t, w.status(p).History, 2)
			})
		}
	}
}

func TestARefusedModuleConfigLeavesNoBareGuard(t *testing.T) {
	onATeamsPool(t, func(w *world, p *pool) {
		w.refused = true
		w.writeConfig()
		w.release("second")
		w.settle(20)
		assert.Equal(t, []string{v1alpha1.ReasonInvalidSettings, "first"}, []string{w.status(p).Reason, p.lock.ServingRevision})
		w.refused = false
		w.writeConfig()
		w.await("the rollout", func() bool { return w.allOpenAt("second") })
	})
}

func TestAPolicyNeitherChangesNorSavesAManagedPool(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		p := &pool{name: "pool", managed: true, replicas: 1, options: "deletionDelay: 0s,"}
		w.teams = true
		w.begin(p)
		w.putPolicy(p, neverOpen)
		w.release("second")
		w.await("the rollout", func() bool { return w.allOpenAt("second") })
		assert.Equal(t, v1alpha1.ConditionStalled, w.policyIs(p))
		p.left = true
		w.writeConfig()
		w.await("the pool to go", func() bool { return w.get(poolKind, p.name) == nil })
	})
}

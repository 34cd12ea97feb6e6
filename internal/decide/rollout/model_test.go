package rollout

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

const anyCheck = "fields: [{of: Pool, path: .spec.replicas, value: 1}]"

// drawWorld returns one to three pools that share templates, or do not.
func drawWorld(t *rapid.T) *world {
	w := emptyWorld(t)
	w.limit, w.unprobed = rapid.SampledFrom([]int{200, 200, 1, 3}).Draw(t, "limit"), rapid.Bool().Draw(t, "unprobed")
	for _, name := range []string{"a", "b", "c"}[:rapid.IntRange(1, 3).Draw(t, "pools")] {
		more := fmt.Sprintf("strategy: {%s, minReadySeconds: %d, onFailure: %s}, %s",
			rapid.SampledFrom([]string{"maxSurge: 25%", "maxSurge: 1", "maxSurge: 100%", "maxSurge: 0, maxUnavailable: 1", "maxSurge: 2, maxUnavailable: 50%"}).Draw(t, "window"),
			rapid.SampledFrom([]int{0, 0, 3}).Draw(t, "minReady"), rapid.SampledFrom([]string{"Rollback", "Halt"}).Draw(t, "onFailure"),
			rapid.SampledFrom([]string{
				"", "", "preflight: {steps: [{name: second, " + anyCheck + "}]}, ", "beforeRoll: [{name: third, " + anyCheck + "}], ", "verify: [{name: second, " + anyCheck + "}], ",
			}).Draw(t, "steps"))
		managed, template := rapid.Bool().Draw(t, "managed"), "t"
		if !managed {
			template = rapid.SampledFrom([]string{"t", source, liveCopy}).Draw(t, "template")
		} else {
			more += rapid.SampledFrom([]string{"", "canary: [{weight: 10%, minClaims: 2, duration: 1s}], ", "canary: [{weight: 50%, minClaims: 1, duration: 0s}, {weight: 20%, minClaims: 1, duration: 2s, timeout: 5m}], "}).Draw(t, "canary")
		}
		w.add(name, template, managed, rapid.IntRange(0, 6).Draw(t, "replicas"), more)
	}
	w.begin()
	return w
}

// TestModel lets anything happen between any two writes of the operator. The world checks the promises at each.
func TestModel(t *testing.T) {
	steps := 0
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		strategies := map[*site]string{}
		for _, s := range w.sites {
			strategies[s] = s.more
		}
		revisions := rapid.SampledFrom([]string{"first", "second", "third", "bad", "second/other", "second/bad", "first+policy", "second+bad policy"})
		on := func(do func(*rapid.T, *site)) func(*rapid.T) {
			return func(t *rapid.T) { do(t, w.sites[rapid.IntRange(0, len(w.sites)-1).Draw(t, "pool")]) }
		}
		member := func(do func(*site, *box)) func(*rapid.T) {
			return on(func(t *rapid.T, s *site) {
				if len(s.members) > 0 {
					do(s, s.members[rapid.IntRange(0, len(s.members)-1).Draw(t, "member")])
				}
			})
		}
		operate := on(func(t *rapid.T, s *site) {
			for range rapid.IntRange(1, 12).Draw(t, "writes") {
				if w.reconcile(s); len(s.pending) > 0 {
					w.write(s)
				}
			}
		})
		troubles := []func(*rapid.T){
			on(func(t *rapid.T, s *site) { s.scale(rapid.IntRange(0, 6).Draw(t, "replicas")) }),
			func(t *rapid.T) {
				w.editByHand(rapid.SampledFrom(slices.Sorted(maps.Keys(w.templates))).Draw(t, "template"), revisions.Draw(t, "revision"))
			},
			func(*rapid.T) { w.restart() },
			func(*rapid.T) { w.stopFor(3 * time.Hour) },
			func(*rapid.T) { w.toggleModuleConfig() },
			on(func(_ *rapid.T, s *site) { w.deleteRollout(s) }),
			on(func(_ *rapid.T, s *site) { s.scale(0) }),
			func(*rapid.T) { w.frozen = !w.frozen; w.edit(w.revision) },
			func(*rapid.T) { w.now = w.now.Add(11 * time.Minute) },
			func(*rapid.T) { w.readsFail = !w.readsFail },
			func(t *rapid.T) {
				w.mistake = rapid.SampledFrom([]*catalog.Mistake{nil, {Message: "a typo"}}).Draw(t, "doubt")
			},
			on(func(_ *rapid.T, s *site) { w.fail(s) }),
			on(func(_ *rapid.T, s *site) { s.lock, s.pending, s.exposed = nil, nil, true }),
			on(func(_ *rapid.T, s *site) { w.loseStatus(s) }),
			on(func(_ *rapid.T, s *site) { s.rollout.Spec.Pause = !s.rollout.Spec.Pause }),
			on(func(_ *rapid.T, s *site) { s.rollout.Spec.Abort = fmt.Sprint(steps) }),
			on(func(_ *rapid.T, s *site) { s.rollout.Spec.Retry = fmt.Sprint(steps) }),
			on(func(_ *rapid.T, s *site) { s.rollout.Spec.Restart = fmt.Sprint(steps) }),
			on(func(_ *rapid.T, s *site) { w.leave(s) }),
			on(func(_ *rapid.T, s *site) {
				if s.entry != nil {
					s.entry, s.exposed = new(*s.entry), true
					s.entry.Invalid, s.lastEntry = "a typo", s.entry
				}
			}),
			// A managed pool splits off to a template of its own, or comes back.
			on(func(t *rapid.T, s *site) {
				if s.more = strategies[s]; s.managed {
					s.more += rapid.SampledFrom([]string{"", "templateName: " + s.name, "deletionPolicy: Keep", "replicas: 0"}).Draw(t, "entry")
				}
				w.enter(s)
			}),
			on(func(_ *rapid.T, s *site) {
				if !s.managed && s.pool.Template != "t" {
					s.guard(s.pool.Source == "")
				}
			}),
			member((*site).take),
			member(func(s *site, b *box) {
				if b.Ready && !b.Canary() {
					s.lost++
				}
				b.Ready = false
				b.Version++
			}),
		}
		trouble := func(t *rapid.T) { troubles[rapid.IntRange(0, len(troubles)-1).Draw(t, "trouble")](t) }
		t.Repeat(map[string]func(*rapid.T){
			"edit":    func(t *rapid.T) { w.edit(revisions.Draw(t, "revision")) },
			"claim":   on(func(t *rapid.T, s *site) { w.claimFrom(s, rapid.IntRange(0, 20).Draw(t, "choice")) }),
			"refill":  func(*rapid.T) { w.refill() },
			"boot":    member(func(_ *site, b *box) { w.boot(b) }),
			"bootAll": func(*rapid.T) { w.bootAll() },
			"tick": func(t *rapid.T) {
				w.now = w.now.Add(time.Duration(rapid.IntRange(1, 3000).Draw(t, "ms")) * time.Millisecond)
			},
			"calm":    func(t *rapid.T) { w.settle(rapid.IntRange(1, 4).Draw(t, "seconds")) },
			"watch":   func(*rapid.T) { w.watch(); w.hook() },
			"close":   on(func(_ *rapid.T, s *site) { w.closeLocks(s) }),
			"operate": operate, "operateToo": operate, "trouble": trouble, "troubleToo": trouble,
			"": func(*rapid.T) {
				steps++
				w.check()
			},
		})
		w.expectAGoodRolloutToEnd(rapid.Bool().Draw(t, "drained"))
	})
	t.Logf("%d steps", steps)
}

// expectAGoodRolloutToEnd holds promise 5, also while claims keep the pools empty.
func (w *world) expectAGoodRolloutToEnd(drained bool) {
	w.readsFail, w.mistake, w.frozen = false, nil, false
	for _, s := range w.sites {
		w.enter(s)
	}
	w.run()
	for _, s := range w.sites {
		s.rollout.Spec.Pause = false
	}
	w.run()
	w.edit("last")
	done := &snapshot.LockState{Revision: "last", TargetRevision: "last", ServingRevision: "last"}
	writes := w.templateWrites
	for i := 0; i < 300 && slices.ContainsFunc(w.sites, func(s *site) bool { return *s.lock != *done || s.stored.Rollout != nil }); i++ {
		w.settle(1)
		for _, s := range w.sites {
			// A canary ends by its claims or, in a pool that has too few, by a person.
			if s.status().Phase == v1alpha1.PhaseCanary {
				if w.claimFrom(s, i); i > 30 {
					s.rollout.Spec.SkipAfter = "last"
				}
			}
			// A watched pool's owner takes over a template that the managed pools have left.
			wanted := func(m *site) bool {
				return m.managed && (m.entry.TemplateName == s.pool.Template || (m.pool != nil && m.pool.Template == s.pool.Template))
			}
			if !s.managed && s.pool.Source == "" && w.liveOf(s) != "last" && !slices.ContainsFunc(w.sites, wanted) {
				w.editByHand(s.pool.Template, "last")
			}
			for drained && len(s.members) > 0 && w.liveOf(s) != "" {
				w.claimFrom(s, 0)
			}
		}
	}
	w.hook()
	for _, s := range w.sites {
		require.Equal(w.t, done, s.lock, "%s: %s", s.name, s.status().Message)
		require.False(w.t, s.gauge || s.status().Locked, "the gauge and the status of %s", s.name)
		require.Zero(w.t, s.setAside()+len(s.preflights)+s.count((*box).Canary))
		require.Nil(w.t, s.side)
	}
	require.LessOrEqual(w.t, w.templateWrites-writes, 2*len(w.sites), "pools overwrite each other's template")
}

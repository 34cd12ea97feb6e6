package plan

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// TestModel lets anything happen between any two writes of the operator. The world checks promises 1 to 4 at each.
func TestModel(t *testing.T) {
	steps := 0
	rapid.Check(t, func(t *rapid.T) {
		strategy := fmt.Sprintf("strategy: {%s, minReadySeconds: %d, onFailure: %s}",
			rapid.SampledFrom([]string{"maxSurge: 25%", "maxSurge: 1", "maxSurge: 100%", "maxSurge: 0, maxUnavailable: 1", "maxSurge: 2, maxUnavailable: 50%"}).Draw(t, "window"),
			rapid.SampledFrom([]int{0, 0, 3}).Draw(t, "minReady"), rapid.SampledFrom([]string{"Rollback", "Halt"}).Draw(t, "onFailure"))
		w := newWorld(t, rapid.Bool().Draw(t, "managed"), rapid.IntRange(0, 8).Draw(t, "replicas"), strategy)
		w.unprobed = rapid.Bool().Draw(t, "unprobed")
		revisions := rapid.SampledFrom([]string{"first", "second", "third", "bad"})
		member := func(do func(*box)) func(*rapid.T) {
			return func(t *rapid.T) {
				if len(w.members) > 0 {
					do(w.members[rapid.IntRange(0, len(w.members)-1).Draw(t, "member")])
				}
			}
		}
		ask := func(token *string) func(*rapid.T) { return func(*rapid.T) { *token = fmt.Sprint(steps) } }
		// Claimed sandboxes are the one thing that a plan takes from a snapshot.
		var oldClaimed []*snapshot.Sandbox
		operate := func(t *rapid.T) {
			for range rapid.IntRange(1, 12).Draw(t, "writes") {
				if len(w.pending) == 0 {
					in := w.input()
					if rapid.Bool().Draw(t, "stale") {
						in.Claimed = oldClaimed
					}
					oldClaimed = in.Claimed
					w.look(in)
				}
				w.write()
			}
		}
		actions := map[string]func(*rapid.T){
			"edit":    func(t *rapid.T) { w.edit(revisions.Draw(t, "revision")) },
			"claim":   func(t *rapid.T) { w.claim(rapid.IntRange(0, 20).Draw(t, "choice")) },
			"refill":  func(*rapid.T) { w.refill() },
			"boot":    member(w.boot),
			"bootAll": func(*rapid.T) { w.bootAll() },
			"tick": func(t *rapid.T) {
				w.now = w.now.Add(time.Duration(rapid.IntRange(1, 3000).Draw(t, "ms")) * time.Millisecond)
			},
			"calm":       func(t *rapid.T) { w.settle(rapid.IntRange(1, 4).Draw(t, "seconds")) },
			"operate":    operate,
			"operateToo": operate,
		}
		troubles := []func(*rapid.T){
			func(t *rapid.T) { w.scale(rapid.IntRange(0, 8).Draw(t, "replicas")) },
			func(t *rapid.T) { w.editByHand(revisions.Draw(t, "revision")) },
			func(*rapid.T) { w.pending = nil },
			func(*rapid.T) { w.lock, w.pending = nil, nil },
			func(*rapid.T) { w.now = w.now.Add(11 * time.Minute) },
			func(*rapid.T) { w.rollout.Spec.Pause = !w.rollout.Spec.Pause },
			member(w.take),
			member(func(b *box) {
				if b.Ready {
					w.lost++
				}
				b.Ready = false
				b.version++
			}),
			ask(&w.rollout.Spec.Abort), ask(&w.rollout.Spec.Retry), ask(&w.rollout.Spec.Restart),
		}
		actions["trouble"] = func(t *rapid.T) { troubles[rapid.IntRange(0, len(troubles)-1).Draw(t, "trouble")](t) }
		actions["troubleToo"] = actions["trouble"]
		actions[""] = func(*rapid.T) {
			steps++
			w.checkLock()
		}
		t.Repeat(actions)

		// Promise 5: whatever has happened, a good revision rolls out, also while claims keep the pool empty.
		w.rollout.Spec.Pause = false
		w.run()
		w.edit("last")
		drained := rapid.Bool().Draw(t, "drained")
		for i := 0; i < 120 && (w.lock.Locked || w.lock.Revision != "last"); i++ {
			w.settle(1)
			for drained && len(w.members) > 0 {
				w.claim(0)
			}
		}
		require.Equal(t, &snapshot.LockState{Revision: "last", TargetRevision: "last"}, w.lock, w.status().Message)
		require.Zero(t, w.setAside())
	})
	t.Logf("%d steps", steps)
}

package model

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// onBothKinds plays a story on a guarded and on a managed pool of 2, which read a ConfigMap and a Secret that both say "one".
func onBothKinds(t *testing.T, options string, story func(*world, *pool)) {
	t.Helper()
	for name, p := range map[string]pool{"guarded": {template: liveCopy}, "managed": {managed: true}} {
		t.Run(name, func(t *testing.T) {
			expectPromisesKept(t, func(w *world) {
				p.name, p.replicas, p.readsConfig, p.options = "pool", 2, true, options
				w.begin(&p)
				story(w, &p)
			})
		})
	}
}

// expectServing turns the pool over, and starts one claim cold. All must boot from the same.
func (w *world) expectServing(p *pool, want running) {
	for range len(w.members(p.name)) + 1 {
		w.claim(p.name, 0)
	}
	cold := w.all(claimKind)[len(w.all(claimKind))-1].GetName()
	w.settle(3)
	w.holds(w.booted[cold] == want, "promise 10: a cold claim runs %+v, and not %+v", w.booted[cold], want)
	w.expectMembers(p, want)
}

func (w *world) expectMembers(p *pool, want running) {
	members := slices.DeleteFunc(w.members(p.name), isCanary)
	w.holds(len(members) > 0, "%s has no member", p.name)
	for _, member := range members {
		w.holds(w.booted[member.GetName()] == want, "member %s runs %+v, and not %+v", member.GetName(), w.booted[member.GetName()], want)
	}
}

func (w *world) memberNames(p *pool) (names []string) {
	for _, member := range w.members(p.name) {
		names = append(names, member.GetName())
	}
	return names
}

func (w *world) outcomes(p *pool) (list []string) {
	for _, past := range slices.Backward(w.status(p).History) {
		list = append(list, past.Outcome)
	}
	return list[1:]
}

func (w *world) awaitFailure(p *pool) {
	w.await("the failure", func() bool { return failureOf(p.record) != "" })
	w.settle(10)
}

var asBefore = running{"one", "one", "1"}

func TestAFirstInstallIsPinnedWithNoMemberReplaced(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		assert.Equal(t, "agent:first@sha256:1", imageOf(w.templateOf(p.name)))
		assert.Equal(t, 2, count(w.created(sandboxKind), func(o *object) bool { return ownerOf(o)["name"] == p.name }), "members that were built")
		w.claim(p.name, 0)
		w.settle(3)
		w.claim(p.name, 1)
		w.settle(3)
		assert.Zero(t, w.status(p).OutdatedClaims, "of a sandbox from before the digest, and one from after")
	})
}

func (w *world) created(kind string) (all []*object) {
	for _, c := range w.log {
		if c.before == nil && c.after.GetKind() == kind {
			all = append(all, c.after)
		}
	}
	return all
}

func TestABadEditOfAConfigMapReachesNobody(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		w.putConfig("config", "bad")
		w.settle(1)
		assert.True(t, p.lock.Locked)
		w.expectServing(p, asBefore)
		w.awaitFailure(p)
		assert.Contains(t, w.status(p).Message, "first (ConfigMap config changes value) failed")
		w.expectServing(p, asBefore)

		members := w.memberNames(p)
		w.putConfig("config", "one")
		w.settle(3)
		assert.True(t, w.allOpenAt("first"))
		assert.Equal(t, members, w.memberNames(p))

		w.putConfig("config", "two")
		w.settle(45)
		w.expectServing(p, running{"two", "one", "1"})
		assert.Positive(t, w.status(p).OutdatedClaims)
	})
}

func TestWhatTheTemplateDoesNotReadChangesNothing(t *testing.T) {
	onBothKinds(t, "trackConfig: true,", func(w *world, p *pool) {
		members := w.memberNames(p)
		w.edit(byPerson, w.get(configMapKind, "config"), func(o *object) { tree.Object(o.Object, "data")["other"] = "bad" })
		w.settle(30)
		assert.Equal(t, members, w.memberNames(p))
		assert.Empty(t, w.outcomes(p))
	})
}

func TestASyncInEitherOrderIsOneRollout(t *testing.T) {
	for name, configFirst := range map[string]bool{"the ConfigMap first": true, "the template first": false} {
		t.Run(name, func(t *testing.T) {
			onBothKinds(t, "", func(w *world, p *pool) {
				writes := []func(){func() { w.release("second") }, func() { w.putConfig("config", "two") }}
				if configFirst {
					slices.Reverse(writes)
				}
				writes[0]()
				w.settle(8)
				writes[1]()
				w.settle(45)
				assert.Equal(t, []string{v1alpha1.OutcomeSucceeded}, w.outcomes(p))
				w.expectMembers(p, running{"two", "one", "1"})
			})
		})
	}
}

func TestAnEditOfAConfigMapWaitsForTheRolloutInFlight(t *testing.T) {
	onBothKinds(t, "strategy: {minReadySeconds: 10},", func(w *world, p *pool) {
		w.release("second")
		w.settle(15)
		w.putConfig("config", "two")
		w.await("both rollouts", func() bool {
			ready := slices.ContainsFunc(w.status(p).Conditions, func(c metav1.Condition) bool { return c.Type == "Ready" && c.Status == "True" })
			return ready
		})
		assert.Equal(t, []string{v1alpha1.OutcomeSucceeded, v1alpha1.OutcomeSucceeded}, w.outcomes(p))
		w.expectMembers(p, running{"two", "one", "1"})
	})
}

func TestAnOptionalConfigMapThatAppearsIsChecked(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		w.configName, w.optional = "later", true
		w.release("second")
		w.await("the rollout", func() bool { return w.allOpenAt("second") })
		w.putConfig("later", "bad")
		w.awaitFailure(p)
		w.expectServing(p, running{"", "one", "1"})
	})
}

func TestThePoolSurvivesAPruneInEveryState(t *testing.T) {
	for state, story := range map[string]struct {
		options string
		before  func(*world, *pool)
		next    revision
	}{
		"waiting":     {next: "second", before: func(w *world, _ *pool) { w.frozen = true; w.writeConfig() }},
		"paused":      {next: "second", before: func(w *world, p *pool) { w.ask(p, "pause", true) }},
		"in a canary": {next: "second", options: "canary: [{weight: 1%, minClaims: 50}],"},
		"failed":      {next: "bad"},
		"gone back":   {next: "second", options: "verify: " + stepThatFails("second") + ","},
	} {
		t.Run(state, func(t *testing.T) {
			onBothKinds(t, story.options, func(w *world, p *pool) {
				if story.before != nil {
					story.before(w, p)
					w.settle(1)
				}
				w.sync(story.next, "two")
				w.settle(90)
				w.restartAfter(0)
				w.idle(10 * time.Minute)
				if state == "in a canary" {
					// The one claim that it may have.
					w.claim(p.name, len(w.members(p.name))-1)
				}
				w.expectServing(p, asBefore)
			})
		})
	}
}

func TestCopiesLiveAsLongAsARevisionOrASandboxNamesThem(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		first := nameIn(w.templateOf(p.name), configMapKind)
		w.claim(p.name, 0)
		for _, r := range []revision{"second", "third", "last"} {
			w.sync(r, string(r))
			w.await("the rollout", func() bool { return w.allOpenAt(string(r)) })
		}
		w.settle(30)
		assert.Len(t, w.copies(), 5, "two each of the last two revisions, and the claimed sandbox's ConfigMap")
		assert.Contains(t, w.copies(), first)

		w.remove(byPerson, w.all(claimKind)[0])
		w.settle(30)
		assert.NotContains(t, w.copies(), first)
	})
}

func TestDeletingASecretThatTheTemplateNamesRevokesIt(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		w.remove(byPerson, w.get(secretKind, "secret"))
		w.settle(70)
		assert.Equal(t, "secret", nameIn(w.templateOf(p.name), secretKind))
		assert.Len(t, w.copies(), 1, "only the ConfigMap's")
	})
}

func TestASecretThatIsPrunedBeforeItsTemplateChangesIsStoodIn(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		w.putSecret("secret", "rotated")
		w.settle(1)
		w.remove(byPerson, w.get(secretKind, "secret"))
		w.claim(p.name, 0)
		w.claim(p.name, 0)
		w.settle(5)
		w.putSecret("next", "two")
		w.release("bad")
		w.settle(5)
		w.expectMembers(p, running{"one", "rotated", "1"})
	})
}

func TestARotatedSecretRenewsTheLiveRevisionBesideANewerOne(t *testing.T) {
	for state, before := range map[string]func(*world){
		"that has failed": func(w *world) { w.release("bad") },
		"that waits":      func(w *world) { w.frozen = true; w.writeConfig(); w.settle(1); w.release("second") },
	} {
		t.Run(state, func(t *testing.T) {
			onBothKinds(t, "trackConfig: true,", func(w *world, p *pool) {
				before(w)
				w.settle(150)
				w.putSecret("secret", "rotated")
				w.settle(30)
				w.expectMembers(p, running{"one", "rotated", "1"})
				assert.Equal(t, revision("first"), revisionOf(w.members(p.name)[0]))
				assert.Zero(t, count(w.members(p.name), isSetAside))
			})
		})
	}
}

func TestATagThatIsPushedAgainChangesNothingUntilARestart(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		w.push("first", "bad")
		w.expectServing(p, asBefore)

		w.push("first", "2")
		w.ask(p, "restart", "now")
		w.await("the lock to close", func() bool { return p.lock.Locked })
		w.await("the rollout", func() bool { return w.allOpenAt("first") })
		w.expectServing(p, running{"one", "one", "2"})
		assert.Equal(t, "agent:first is now sha256:2", w.status(p).History[0].Revision.Changes)

		since := len(w.log)
		w.ask(p, "restart", "again")
		w.settle(30)
		assert.True(t, w.status(p).History[0].Restart)
		assert.False(t, slices.ContainsFunc(w.log[since:], func(c change) bool { return isLock(c.object()) }), "the lock has been written")
	})
}

func TestAWayBackBringsTheOldDataAndDigest(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		w.push("first", "bad")
		pools := len(w.created(poolKind))
		w.sync("second", "two")
		w.await("the rollout", func() bool { return w.allOpenAt("second") })
		assert.Len(t, w.created(poolKind), pools+1, "the preflight that finds the digest is the only one")

		w.putConfig("config", "one")
		w.putSecret("secret", "one")
		w.release("first")
		w.await("the way back", func() bool { return w.allOpenAt("first") })
		w.expectServing(p, asBefore)
	})
}

func TestANetworkPolicyAloneReplacesNoPinnedMember(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		members := w.memberNames(p)
		w.release("first+policy")
		w.settle(30)
		assert.Equal(t, revision("first+policy"), revisionOf(w.templateOf(p.name)))
		assert.Equal(t, members, w.memberNames(p))
	})
}

func TestTheNextStageTakesTheDigestThatHasPassed(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		staging := &pool{name: "staging", managed: true, replicas: 1, readsConfig: true}
		production := &pool{name: "production", managed: true, replicas: 1, options: "templateName: other, after: {pools: [staging], soak: 1m},"}
		w.begin(staging, production)
		w.release("second")
		w.settle(40)
		w.push("second", "bad")
		w.await("both rollouts", func() bool { return w.allOpenAt("second") })
		w.expectMembers(production, asBefore)
	})
}

func TestWhatIsNotPinnedIsReadAsItIs(t *testing.T) {
	onBothKinds(t, "pin: {images: false, config: false},", func(w *world, p *pool) {
		w.putConfig("config", "two")
		w.push("first", "2")
		w.expectServing(p, running{"two", "one", "2"})
		assert.Empty(t, w.copies())
	})
	onBothKinds(t, "", func(w *world, p *pool) {
		members := w.memberNames(p)
		w.edit(byPerson, w.get(configMapKind, "config"), func(o *object) { kube.SetAnnotation(o, v1alpha1.PinAnnotation, "false") })
		w.settle(5)
		assert.Equal(t, "config", nameIn(w.templateOf(p.name), configMapKind))
		assert.Equal(t, members, w.memberNames(p))
	})
}

// TestModelOfPins lets ConfigMaps, Secrets and tags change between any two requests, under pools that may share a template.
func TestModelOfPins(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds/2; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			expectPromisesKept(t, func(w *world) {
				d := newDice(seed, 2)
				w.order = newDice(seed, 3).Rand
				var pools []*pool
				for _, name := range []string{"a", "b"}[:1+d.IntN(2)] {
					options := pick(d, "", "trackConfig: true,", "verify: "+stepThatFails("second")+",")
					pools = append(pools, &pool{name: name, managed: pick(d, false, true), template: liveCopy, replicas: d.IntN(3), readsConfig: true, options: options})
				}
				w.begin(pools...)
				for range eventsPerSeed {
					w.anyEventOfPins(d)
					w.judgeWhatIsLive()
				}
				w.putConfig(w.configName, "last")
				w.expectAGoodRolloutToEnd(false)
				for _, p := range pools {
					live, found := w.gather(w.templateOf(p.name))
					w.holds(found && live.config == "last", "promise 5: %s ends with %+v", p.name, live)
				}
			})
		})
	}
}

func (w *world) anyEventOfPins(d dice) {
	p, n := pick(d, w.pools...), d.IntN(1<<20)
	r, value := pick[revision](d, "first", "second", "third", "bad", "first+policy"), pick(d, "1", "2", "3", "bad")
	settle := func() { w.settle(1 + n%14) }
	event := pick(d, settle, settle, settle, settle, w.refill, w.bootAll, w.catchUp,
		func() { w.advance(1+n%24, func() bool { return true }) },
		func() { w.release(r) },
		func() { w.sync(r, value) },
		func() { w.putConfig(w.configName, value) },
		func() { w.putSecret(w.secretName, value) },
		func() { w.push(r.pod(), value) },
		func() { w.claim(p.name, n) },
		pick(d,
			func() { w.restartAfter(0) },
			func() { w.faults = append(make([]fault, n%8), pick(d, notServed, answerLost)) },
			func() { w.frozen = !w.frozen; w.writeConfig() },
			func() { w.remove(byPerson, w.get(rolloutKind, p.name)) },
			func() { w.ask(p, "pause", !asksForPause(w.get(rolloutKind, p.name))) },
			func() { w.ask(p, pick(d, "abort", "retry", "restart"), fmt.Sprint(n)) }),
	)
	if w.broken == "" {
		event()
	}
}

// judgeWhatIsLive holds promises 4 and 10. A Secret may be missing for as long as the operator has not seen its prune.
func (w *world) judgeWhatIsLive() {
	for _, p := range w.pools {
		template := w.templateOf(p.name)
		live, _ := w.gather(template)
		w.holds(live.boots() && live.config != "", "promise 4 or 10: %s builds %+v", p.name, live)
		w.holds(strings.Contains(imageOf(template), "@"), "%s is not pinned", p.name)
	}
}

func TestARetryInTheSecondOfARefusedCopyAsksAgain(t *testing.T) {
	onBothKinds(t, "", func(w *world, p *pool) {
		w.forbidden = "create ConfigMap"
		w.putConfig("config", "two")
		w.await("the failure", func() bool { return failureOf(p.record) != "" })
		w.forbidden = ""
		w.ask(p, "retry", "1")
		w.settle(60)
		w.expectMembers(p, running{"two", "one", "1"})
	})
}

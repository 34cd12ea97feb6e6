package model

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestModel; 0 draws a new one")
	seeds     = flag.Uint64("seeds", 40, "how many seeds TestModel tries")
)

const eventsPerSeed = 80

// TestMain uses one thread, which is quicker here and leaves less to chance.
func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(400)
	m.Run()
}

// TestModel lets anything happen between any two requests of the controller. The world checks the promises at each write.
func TestModel(t *testing.T) {
	first := *firstSeed
	if first == 0 {
		first = uint64(rand.Uint32())
	}
	for seed := first; seed < first+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			expectPromisesKept(t, func(w *world) {
				d := newDice(seed, 0)
				w.order = newDice(seed, 1).Rand
				w.limit, w.unprobed = pick(d, 200, 200, 1, 3), pick(d, false, true)
				w.begin(drawPools(d)...)
				for range eventsPerSeed {
					w.anyEvent(d)
				}
				w.expectAGoodRolloutToEnd(pick(d, false, true))
			})
			if t.Failed() {
				t.Logf("to see it again: go test ./test/model -run TestModel -seed %d -seeds 1 -count 10", seed)
			}
		})
	}
}

// TestATroubleAtEachMoveOfARollout leaves to no seed the moments that are only one request wide.
func TestATroubleAtEachMoveOfARollout(t *testing.T) {
	for name, trouble := range map[string]func(*world, *pool){
		"an edit by hand that is seen at once": func(w *world, _ *pool) {
			w.putTemplate(shared, "third")
			w.catchUp()
		},
		"claims that are not seen": func(w *world, p *pool) {
			for range w.members(p.name) {
				w.claim(p.name, 0)
			}
			w.serveAll()
		},
	} {
		t.Run(name, func(t *testing.T) {
			for moves, over := 0, false; !over && !t.Failed(); moves++ {
				expectPromisesKept(t, func(w *world) {
					p := &pool{name: "pool", managed: true, replicas: 1}
					w.begin(p)
					w.release("second")
					over = w.advance(moves, func() bool { return w.allOpenAt("second") })
					trouble(w, p)
					w.await("the rollout to end", func() bool { return w.allOpenAt("second") })
				})
			}
		})
	}
}

func TestTheTemplateWaitsForALockThatCannotBeWritten(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		w.begin(&pool{name: "pool", managed: true, replicas: 1})
		w.release("second")
		w.run()
		w.outage = "update " + secretKind
		w.settle(60)
		w.outage = ""
		w.await("the rollout to end", func() bool { return w.allOpenAt("second") })
	})
}

func TestTheTemplateWaitsForAHookThatDoesNotRun(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		w.begin(&pool{name: "pool", managed: true, replicas: 1})
		w.release("second")
		// This run passes the settings on, and is too early to raise the gauge.
		w.hook()
		for range 10 {
			w.serveAll()
			w.refill()
			w.bootAll()
			w.deliver(sandboxKind)
			w.sleep(time.Second)
		}
		w.await("the rollout to end", func() bool { return w.allOpenAt("second") })
	})
}

func TestAPoolThatHasLeftStaysWhileTheModuleConfigIsRefused(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		p := &pool{name: "pool", managed: true, replicas: 1}
		w.begin(p)
		w.leave(p)
		w.settle(1)
		w.refused = true
		w.writeConfig()
		w.idle(time.Hour)
		w.refused = false
		w.writeConfig()
		w.await("the pool to go", func() bool { return w.get(poolKind, p.name) == nil })
	})
}

// advance makes so many moves. It reports whether something came to hold before the last.
func (w *world) advance(moves int, done func() bool) bool {
	for pauses := 0; moves > 0; {
		w.catchUp()
		if w.step() {
			moves--
			continue
		}
		pauses++
		if done() || !w.holds(pauses < 100, "promise 5: the rollout does not end") {
			return true
		}
		w.refill()
		w.bootAll()
		w.sleep(time.Second)
	}
	return false
}

// expectPromisesKept plays a story. The driver cannot choose the order of Go's maps, or of the controller's goroutines
// within one move, so two plays of one seed may differ. The promises hold in any order.
func expectPromisesKept(t *testing.T, story func(*world)) {
	t.Helper()
	if w := play(t, story); w.broken != "" {
		t.Errorf("%s\n\n%s", strings.Join(w.transcript, "\n"), w.broken)
	}
}

type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice {
	return dice{rand.New(rand.NewPCG(seed, stream))}
}

func pick[T any](d dice, among ...T) T { return among[d.IntN(len(among))] }

// stepThatFails passes every revision but the one that it is named after.
func stepThatFails(name string) string {
	const check = `{object: {apiVersion: v1, kind: ConfigMap, name: empty}, path: .absent, default: %[1]s, operator: "!=", value: "${revision}"}`
	return fmt.Sprintf("[{name: %[1]s, timeout: 5s, fields: ["+check+"]}]", name)
}

// drawPools returns one to three that share templates, or do not.
func drawPools(d dice) (pools []*pool) {
	for _, name := range []string{"a", "b", "c"}[:1+d.IntN(3)] {
		p := &pool{name: name, managed: pick(d, false, true), template: pick(d, shared, source, liveCopy), replicas: d.IntN(7)}
		blueGreen := pick(d, "", "", "", "type: BlueGreen, ", "type: BlueGreen, blueGreen: {keepPrevious: 1m}, ",
			"type: BlueGreen, blueGreen: {approval: true, keepPrevious: 1m}, ")
		if !p.managed && p.template != liveCopy {
			blueGreen = ""
		}
		p.options = fmt.Sprintf("strategy: {%s%s, minReadySeconds: %d, onFailure: %s},", blueGreen,
			pick(d, "maxSurge: 25%", "maxSurge: 1", "maxSurge: 100%",
				"maxSurge: 0, maxUnavailable: 1", "maxSurge: 2, maxUnavailable: 50%"),
			pick(d, 0, 0, 3), pick(d, "Rollback", "Halt"))
		p.options += pick(d, "", "", " preflight: {steps: "+stepThatFails("second")+"},",
			" beforeRoll: "+stepThatFails("third")+",", " verify: "+stepThatFails("second")+",")
		if p.managed && blueGreen == "" {
			p.options += pick(d, "", " canary: [{weight: 10%, minClaims: 2, duration: 1s}],",
				" canary: [{weight: 50%, minClaims: 1, duration: 0s}, {weight: 20%, minClaims: 1, duration: 2s, timeout: 5m}],")
		}
		pools = append(pools, p)
	}
	return pools
}

// anyEvent throws the dice equally often whatever state the world is in, so a seed always gives the same events.
func (w *world) anyEvent(d dice) {
	p, n := pick(d, w.pools...), d.IntN(1<<20)
	r := pick[revision](d, "first", "second", "third", "bad", "second.other", "second.bad", "first+policy", "second+bad")
	operate := func() {
		for range 1 + n%24 {
			if n%3 > 0 {
				w.catchUp()
			}
			w.step()
		}
	}
	trouble := pick(d, w.troubles(p, r, n)...)
	event := pick(d, operate, operate, operate, trouble, trouble, w.refill, w.bootAll, w.catchUp,
		func() { w.release(r) },
		func() { w.claim(p.name, n) },
		func() { w.claimFromSide(p, n) },
		func() { withOne(w.members(p.name), n, w.boot) },
		func() { w.sleep(time.Duration(n%3000) * time.Millisecond) },
		func() { w.settle(1 + n%4) },
		func() { w.hook() },
		func() { w.deliver([]string{sandboxKind, claimKind, rolloutKind, recordKind}[n%4]) },
	)
	if w.broken == "" {
		event()
	}
}

func withOne(among []*object, n int, do func(*object)) {
	if len(among) > 0 {
		do(among[n%len(among)])
	}
}

// troubles returns what may befall a pool, given a revision and a number to choose by.
func (w *world) troubles(p *pool, r revision, n int) []func() {
	toggle := func(what string, on *bool) func() {
		return func() {
			*on = !*on
			w.say(byPerson, "%s: %t", what, *on)
			w.writeConfig()
		}
	}
	return []func(){
		func() { w.scale(p, n%7) },
		func() { w.scale(p, 0) },
		func() {
			edited := slices.DeleteFunc(w.all(templateKind), isSide)
			withOne(edited, n, func(o *object) { w.putTemplate(o.GetName(), r) })
		},
		func() { w.restartAfter(0) },
		func() { w.restartAfter(3 * time.Hour) },
		func() { w.idle(11 * time.Minute) },
		func() { w.faults = append(make([]fault, n%8), notServed) },
		func() { w.faults = append(make([]fault, n%8), answerLost) },
		func() { w.outage = []string{"", "", "", "", "get ", "list ", secretKind, recordKind}[n%8] },
		toggle("the pools are frozen", &w.frozen),
		toggle("the ModuleConfig is refused", &w.refused),
		w.toggleModuleConfig,
		func() { w.leave(p) },
		func() { w.enter(p, " typo: true,") },
		func() {
			// A managed pool splits off to a template of its own, or comes back.
			extras := []string{""}
			if p.managed {
				extras = append(extras, " templateName: "+p.name+",", " deletionPolicy: Keep,", " replicas: 0,")
			}
			w.enter(p, extras[n%len(extras)])
		},
		func() {
			if !p.managed && p.template != shared && !p.isBlueGreen() {
				w.toggleGuard(p)
			}
		},
		func() { w.remove(byPerson, w.get(rolloutKind, p.name)) },
		func() { w.remove(byPerson, w.get(secretKind, p.name+"-lock")) },
		func() { w.ask(p, "pause", !asksForPause(w.get(rolloutKind, p.name))) },
		func() { w.ask(p, "abort", fmt.Sprint(n)) },
		func() { w.ask(p, "retry", fmt.Sprint(n)) },
		func() { w.ask(p, "restart", fmt.Sprint(n)) },
		func() { w.undo(p) },
		func() { w.approve(p) },
		func() { withOne(w.members(p.name), n, func(o *object) { w.remove(byPerson, o) }) },
		func() { withOne(w.members(p.name), n, func(o *object) { w.setReady(o, "False", "") }) },
	}
}

// toggleModuleConfig deletes it or, if no pool has an entry, applies it again.
func (w *world) toggleModuleConfig() {
	exists := slices.ContainsFunc(w.pools, func(p *pool) bool { return !p.left })
	w.say(byPerson, "the ModuleConfig exists: %t", !exists)
	for _, p := range w.pools {
		p.left = exists
	}
	w.writeConfig()
}

// expectAGoodRolloutToEnd ends all troubles and holds promise 5, also while claims keep the pools empty. Then the writes have to stop.
func (w *world) expectAGoodRolloutToEnd(drained bool) {
	w.say(byPerson, "ends all troubles")
	w.outage, w.faults, w.refused, w.frozen = "", nil, false, false
	for _, p := range w.pools {
		if strings.Contains(p.extra, "typo") {
			p.extra = ""
		}
		w.enter(p, p.extra)
	}
	w.idle(time.Minute) // The back-offs end.
	w.expectPausesToStand()
	for _, p := range w.pools {
		w.ask(p, "pause", nil)
	}
	w.run()
	w.release("last")
	since, rounds := len(w.log), 0
	w.await("the rollout to last", func() bool {
		rounds++
		for _, p := range w.pools {
			w.helpAlong(p, rounds, drained)
		}
		return w.allOpenAt("last")
	})
	w.settle(10)
	w.endSideClaims()
	w.idle(time.Minute)
	if w.pools[0].readsConfig {
		w.idle(5 * time.Minute) // The copies from before a restart go.
	}
	w.expectNothingLeftOver()

	overwrites := 0
	for _, c := range w.log[since:] {
		if c.by == byOperator && c.after != nil && c.after.GetKind() == templateKind && c.before != nil {
			overwrites += int(c.after.GetGeneration() - c.before.GetGeneration())
		}
	}
	w.holds(overwrites <= 2*len(w.pools), "pools overwrite each other's template")
	writes := len(w.log)
	w.idle(2 * time.Minute)
	w.holds(len(w.log) == writes, "the writes do not stop: the last was of %s", w.log[len(w.log)-1].object().GetName())
}

// helpAlong does what only people can do for a rollout.
func (w *world) helpAlong(p *pool, round int, drained bool) {
	// A canary ends by its claims or, in a pool that has too few, by a person.
	if field(w.get(rolloutKind, p.name), "status", "phase") == string(v1alpha1.PhaseCanary) {
		w.claim(p.name, round)
		if round > 20 {
			w.ask(p, "skipAfter", "last")
		}
	}
	w.approve(p)
	// A template that was handed back, and has been edited since, is someone else's.
	if strings.Contains(field(w.get(rolloutKind, p.name), "status", "message"), "set `adopt: true`") && !p.entry.Adopt {
		w.enter(p, p.extra+" adopt: true,")
	}
	// A watched pool's owner takes over a template that the managed pools have left.
	template := templateNameOf(w.get(poolKind, p.name))
	wanted := slices.ContainsFunc(w.pools, func(other *pool) bool {
		return other.managed && (other.entry.TemplateName == template || templateNameOf(w.get(poolKind, other.name)) == template)
	})
	if !p.managed && template != liveCopy && !wanted && revisionOf(w.templateOf(p.name)) != "last" {
		w.putTemplate(template, "last")
	}
	if drained {
		for range w.members(p.name) {
			w.claim(p.name, 0)
		}
	}
}

func (w *world) expectNothingLeftOver() {
	w.holds(w.allOpenAt("last"), "promise 5: a lock has closed again")
	for _, p := range w.pools {
		w.holds(w.available(p).Status == "True", "promise 11: %s is not Available: %s", p.name, w.available(p).Message)
		w.holds(!w.gauge(p) && !w.status(p).Locked, "promise 1: the gauge or the status of %s says that it is locked", p.name)
	}
	w.holds(count(w.objects[sandboxKind], isSetAside)+count(w.objects[sandboxKind], isCanary) == 0, "a member is left out of its slot")
	w.holds(len(w.objects[poolKind]) == len(w.pools), "a side pool is left")
	w.holds(count(w.objects[sandboxKind], func(o *object) bool { return len(o.GetFinalizers()) > 0 }) == 0, "a slot is still held")
}

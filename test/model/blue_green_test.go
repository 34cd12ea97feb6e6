package model

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

const (
	switches        = "strategy: {type: BlueGreen},"
	keeps           = "strategy: {type: BlueGreen, blueGreen: {keepPrevious: 10m}},"
	approvedAndKept = "strategy: {type: BlueGreen, blueGreen: {approval: true, keepPrevious: 10m}},"
)

func (p *pool) isBlueGreen() bool { return strings.Contains(p.options, "BlueGreen") }

// approve does what the plugin's command does.
func (w *world) approve(p *pool) {
	if current := w.status(p).Rollout; current != nil && current.NeedsApproval {
		w.ask(p, "approve", current.Target.Digest+"@"+w.nextName("token"))
	}
}

// claimFromSide is an application that takes a name from the lock.
func (w *world) claimFromSide(p *pool, choice int) {
	if p.lock != nil {
		w.claim(cmp.Or(p.lock.PreviewPool, p.lock.PreviousPool), choice)
	}
}

func poolOfClaim(claim *object) string { return field(claim, "spec", "warmPoolRef", "name") }

// endSideClaims also waits for the previous sets to go.
func (w *world) endSideClaims() {
	if !slices.ContainsFunc(w.pools, (*pool).isBlueGreen) {
		return
	}
	for _, claim := range w.all(claimKind) {
		if w.named(poolOfClaim(claim)) == nil {
			w.remove(byPerson, claim)
		}
	}
	w.idle(2 * time.Minute)
	w.settle(3)
}

// judgeSides holds the lock's other names to promise 1, and a claimed sandbox to its NetworkPolicy.
func (w *world) judgeSides(p *pool, c change) {
	if !p.isBlueGreen() {
		return
	}
	if p.lock != nil {
		for side, named := range map[string]string{p.lock.PreviewPool: p.lock.PreviewRevision, p.lock.PreviousPool: p.lock.PreviousRevision} {
			builds := revisionOf(w.templateOf(side)).pod()
			wrong := count(w.members(side), func(o *object) bool { return revisionOf(o) != builds })
			w.holds(side == "" || (builds.name() == named && wrong == 0), "promise 1: %s has %+v, and %s builds %q", p.name, *p.lock, side, builds)
		}
	}
	if c.by != byOperator || c.after != nil {
		return
	}
	name := c.before.GetName()
	switch c.before.GetKind() {
	case templateKind:
		bare := count(w.objects[sandboxKind], func(o *object) bool {
			return ownerOf(o)["kind"] == claimKind && label(o, agentsandbox.TemplateRefHashLabel) == agentsandbox.Hash(name)
		})
		w.holds(bare == 0, "promise 2: a claimed sandbox has lost its NetworkPolicy with template %s", name)
	case poolKind:
		named := slices.ContainsFunc(w.objects[claimKind], func(o *object) bool { return poolOfClaim(o) == name })
		ours := field(c.before, "metadata", "annotations", v1alpha1.PoolAnnotation) == p.name
		w.holds(!named || !ours || p.exposed, "side pool %s has gone while a claim names it", name)
	}
}

// eagerly has agent-sandbox answer each write at once, until something holds. It returns how many sandboxes that has built.
func (w *world) eagerly(done func() bool) (built int) {
	since := len(w.log)
	for pauses := 0; !done() && w.holds(pauses < 100, "promise 5: the switch does not end"); {
		w.catchUp()
		if !w.step() {
			pauses++
			w.noteRest()
			w.sleep(time.Second)
			w.bootAll()
		}
		w.refill()
	}
	for _, c := range w.log[since:] {
		if c.by == byCluster && c.before == nil && c.after.GetKind() == sandboxKind {
			built++
		}
	}
	return built
}

func (w *world) awaitPreview(p *pool) {
	w.await("the preview", func() bool { return p.lock.PreviewPool != "" })
}

func (w *world) expectFull(pool string, replicas int, of revision) {
	good := count(w.members(pool), func(o *object) bool { return isReady(o) && revisionOf(o) == of && !isSetAside(o) })
	w.holds(good == replicas && len(w.members(pool)) == replicas, "%s has %d of %s, and should have only %d", pool, good, of, replicas)
}

func TestASwitchAndEachWayBackBootNothing(t *testing.T) {
	for name, back := range map[string]func(*world, *pool){
		"undo":     (*world).undo,
		"a revert": func(w *world, _ *pool) { w.release("first") },
	} {
		for _, managed := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				expectPromisesKept(t, func(w *world) {
					p := &pool{name: "pool", managed: managed, template: liveCopy, replicas: 30, options: approvedAndKept}
					w.begin(p)
					w.release("second")
					w.awaitPreview(p)
					w.idle(time.Hour)
					w.holds(p.lock.ServingRevision == "first" && w.status(p).Reason == v1alpha1.ReasonAwaitingApproval, "it did not wait")
					w.expectFull(p.lock.PreviewPool, 30, "second")

					w.approve(p)
					built := w.eagerly(func() bool { return w.allOpenAt("second") && p.lock.PreviousPool != "" })
					w.settle(2)
					w.expectFull(p.name, 30, "second")
					w.expectFull(p.lock.PreviousPool, 30, "first")

					back(w, p)
					built += w.eagerly(func() bool { return p.lock.ServingRevision == "first" && len(w.owned(p.name)) == 30 })
					w.holds(built == 0, "agent-sandbox has built %d sandboxes", built)
					w.settle(2)
					w.expectFull(p.name, 30, "first")
				})
			})
		}
	}
}

func TestAFailedVerifySwitchesBack(t *testing.T) {
	for options, builds := range map[string]int{keeps: 1 + 3, switches: 1 + 3 + 3} {
		expectPromisesKept(t, func(w *world) {
			p := &pool{name: "pool", managed: true, replicas: 3, options: options + " verify: " + stepThatFails("second") + ","}
			w.begin(p)
			w.release("second")
			built := w.eagerly(func() bool { return failureOf(p.record) != "" && p.lock.ServingRevision == "first" })
			w.holds(built == builds, "%d sandboxes were built with %s", built, options)
			w.settle(2)
			w.expectFull(p.name, 3, "first")
			w.holds(len(w.objects[poolKind]) == 1 || p.record.Offered != nil, "a side pool is left")
		})
	}
}

// A person's requests and a crash may come between any two writes, and the pool must not stay mixed until something boots.
func TestATroubleAtEachMoveOfASwitch(t *testing.T) {
	for name, trouble := range map[string]func(*world, *pool){
		"a crash":  func(w *world, _ *pool) { w.restartAfter(0) },
		"a pause":  func(w *world, p *pool) { w.ask(p, "pause", true) },
		"an abort": func(w *world, p *pool) { w.ask(p, "abort", "now") },
		"claims that are not seen": func(w *world, p *pool) {
			w.claim(p.name, 0)
			w.claimFromSide(p, 0)
			w.serveAll()
			w.settle(3)
		},
	} {
		t.Run(name, func(t *testing.T) {
			for moves, over := 0, false; !over && !t.Failed(); moves += 2 {
				expectPromisesKept(t, func(w *world) {
					p := &pool{name: "pool", managed: true, replicas: 2, options: approvedAndKept}
					w.begin(p)
					w.release("second")
					w.awaitPreview(p)
					w.approve(p)
					over = w.advance(moves, func() bool { return w.allOpenAt("second") })
					trouble(w, p)
					w.idle(3 * time.Second)
					w.refill()
					w.holds(p.lock.ServingRevision != "", "the pool stays mixed")
					w.expectFull(p.name, 2, revisionOf(w.templateOf(p.name)))
				})
			}
		})
	}
}

func TestThePreviewFollowsThePoolsSizeAndOutgrowsTheCap(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		p := &pool{name: "pool", template: liveCopy, replicas: 5, options: approvedAndKept}
		w.limit = 2
		w.begin(p)
		w.release("second")
		for range 20 {
			w.run()
			w.refill()
			booting := count(w.objects[sandboxKind], func(o *object) bool { return !isReady(o) })
			w.holds(booting <= 2, "%d sandboxes boot at once", booting)
			w.settle(1)
		}
		for _, replicas := range []int{5, 7, 0, 3} {
			w.scale(p, replicas)
			w.settle(3)
			w.expectFull(p.lock.PreviewPool, replicas, "second")
		}
	})
}

func TestASidePoolStaysWhileAClaimNamesIt(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		p := &pool{name: "pool", template: liveCopy, replicas: 2, options: approvedAndKept}
		w.begin(p)
		w.release("second")
		w.awaitPreview(p)
		preview := p.lock.PreviewPool
		w.claimFromSide(p, 0)
		w.remove(byPerson, w.get(rolloutKind, p.name))
		w.settle(3)
		w.approve(p)
		w.await("the switch", func() bool { return w.allOpenAt("second") })
		w.settle(3)
		w.claimFromSide(p, 0)
		w.settle(3)
		w.holds(w.status(p).OutdatedClaims == 1, "%d claims count as outdated", w.status(p).OutdatedClaims)

		w.idle(time.Hour)
		w.settle(3)
		w.holds(p.lock.PreviousPool == "" && len(w.objects[sandboxKind]) == 2+2, "the previous set has outlived keepPrevious")
		w.holds(len(w.objects[poolKind]) == 3 && revisionOf(w.templateOf(preview)) == "second", "a side pool has gone")
		w.endSideClaims()
		w.holds(len(w.objects[poolKind]) == 1 && len(w.objects[templateKind]) == 2, "a side pool or its template is left")
	})
}

func TestEachSwitchNeedsItsOwnApproval(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		p := &pool{name: "pool", template: liveCopy, replicas: 1, options: approvedAndKept, readsConfig: true}
		w.begin(p)
		w.ask(p, "approve", "second")
		w.release("second")
		w.await("the approved switch", func() bool { return w.allOpenAt("second") })

		w.putConfig("config", "two")
		w.awaitPreview(p)
		w.settle(30)
		w.holds(w.status(p).Reason == v1alpha1.ReasonAwaitingApproval, "the earlier approval has passed an edit of the ConfigMap")
		w.approve(p)
		w.await("the second switch", func() bool { return w.allOpenAt("second") })
	})
}

func TestAPoolOfNoneSwitchesAndOffersBothSides(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		p := &pool{name: "pool", template: liveCopy, options: approvedAndKept}
		w.begin(p)
		w.release("second")
		w.awaitPreview(p)
		w.approve(p)
		w.await("the switch", func() bool { return w.allOpenAt("second") && p.lock.PreviousRevision == "first" })
	})
}

func TestASharedTemplateWaitsForTheApprovalOfEachPool(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		p := &pool{name: "a", managed: true, replicas: 2, options: approvedAndKept}
		w.begin(p, &pool{name: "b", managed: true, replicas: 2}, &pool{name: "c", managed: true, replicas: 2, options: switches})
		w.release("second")
		w.settle(30)
		w.holds(revisionOf(w.get(templateKind, shared)) == "first" && w.pools[2].lock.PreviewPool != "", "the template did not wait")
		w.approve(p)
		w.await("all three", func() bool { return w.allOpenAt("second") })
	})
}

func TestARestartBesideAPreviewRenewsBothSets(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		p := &pool{name: "pool", template: liveCopy, replicas: 2, options: approvedAndKept}
		w.begin(p)
		w.release("second")
		w.awaitPreview(p)
		w.settle(2)
		before := w.all(sandboxKind)
		w.ask(p, "restart", "now")
		w.settle(15)
		w.holds(count(before, func(o *object) bool { return w.get(sandboxKind, o.GetName()) != nil }) == 0, "a sandbox was not renewed")
		w.expectFull(p.name, 2, "first")
		w.expectFull(p.lock.PreviewPool, 2, "second")
	})
}

func TestAnEditOfAPreviewsTemplateIsUndone(t *testing.T) {
	expectPromisesKept(t, func(w *world) {
		p := &pool{name: "pool", template: liveCopy, replicas: 2, options: approvedAndKept}
		w.begin(p)
		w.release("second")
		w.awaitPreview(p)
		side := p.lock.PreviewPool
		p.lock = nil // It says what it did until the operator has seen the edit.
		w.edit(byPerson, w.get(templateKind, side), func(o *object) { containerOf(o)["image"] = "agent:third" })
		w.remove(byPerson, w.members(side)[0])
		w.refill()
		w.settle(5)
		w.expectFull(side, 2, "second")
		w.holds(tree.Text(containerOf(w.get(templateKind, side)), "image") != "agent:third", "the edit stands")
	})
}

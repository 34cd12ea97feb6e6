package main

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// change is a way to bring a new revision to a guarded pool, and what came of it.
type change struct {
	method
	strategy      string
	mixed, toOpen []time.Duration
}

func (b bench) blueGreen() {
	b.startOperator(thisCheckout)
	b.say("A guarded pool of %d with a 5 s boot gets a claim every %s, from %s before an edit until %s after it.\n"+
		"The methods take turns, %d times. Mixed is from the first moment to the last at which a claim could get either revision.",
		claimsReplicas, claimEvery, lead, window, rounds)
	alone, roll := &change{method: method{name: "left alone"}}, &change{method: method{name: "roll"}}
	recreate := &change{method: method{name: "Recreate"}}
	switched := &change{method: method{name: "blue-green"}, strategy: "type: BlueGreen, blueGreen: {keepPrevious: 1m}"}
	all := []*change{alone, roll, recreate, switched}
	var deployment []time.Duration
	b.Watch("peer")
	b.rollDeployment("peer", "r0", claimsReplicas)
	for round := range rounds {
		for i, c := range all {
			b.changeUnderClaims(c, fmt.Sprintf("change-%d-%d", i, round))
		}
		deployment = append(deployment, timed(func() { b.rollDeployment("peer", fmt.Sprint("r", round+1), claimsReplicas) }))
	}
	b.say("%-12s%-10s%-14s%-14s%-10s%s", "method", "mixed", "edit to open", "cold starts", "p99", "p99 against left alone")
	for _, c := range all {
		b.say("%-12s%-10s%-14s%-14s%-10s%.2f", c.name, percentile(c.mixed, 50), percentile(c.toOpen, 50),
			fmt.Sprintf("%d of %d", scene.Cold(c.served), len(c.served)), c.latency(99), c.latency(99).Seconds()/alone.latency(99).Seconds())
	}
	b.say("A Deployment's roll: %s", percentile(deployment, 50))
	b.switchBack(switched)
}

func (b bench) guard(namespace string, c *change) {
	b.Watch(namespace)
	pool := scene.Pool(namespace, "pool", "live", claimsReplicas)
	pool.SetAnnotations(map[string]string{v1alpha1.SourceAnnotation: "agent"})
	if c.name == "Recreate" {
		scene.Recreating(pool)
	}
	b.Configure(scene.YAML("pools: [{namespace: %s, name: pool, strategy: {%s}}]", namespace, c.strategy))
	b.putTemplate(namespace, "agent", slowBoot("old"))
	b.Put(pool)
	b.AwaitOpen(namespace, "pool", "old")
	b.AwaitFull(namespace, "pool", claimsReplicas)
	b.Sleep(2 * time.Second)
}

func (b bench) changeUnderClaims(c *change, namespace string) {
	b.guard(namespace, c)
	stop := b.Stream(namespace, "pool", claimEvery)
	b.Sleep(lead)
	edit := time.Now()
	if c.name != "left alone" {
		b.putTemplate(namespace, "agent", slowBoot("new"))
		b.AwaitOpen(namespace, "pool", "new")
		c.toOpen = append(c.toOpen, time.Since(edit))
	}
	b.Sleep(time.Until(edit.Add(window)))
	c.served = append(c.served, stop()...)
	c.mixed = append(c.mixed, b.mixedSince(edit, namespace))
}

// mixedSince counts from the write of the live template, because a cold claim gets the new revision from then on.
func (b bench) mixedSince(since time.Time, namespace string) time.Duration {
	var first, last time.Time
	stale := false
	for _, sample := range b.Record().Timelines[types.NamespacedName{Namespace: namespace, Name: "pool"}] {
		if sample.At.After(since) && (stale || sample.Stale > 0) {
			if last = sample.At; first.IsZero() {
				first = sample.At
			}
			stale = sample.Stale > 0
		}
	}
	return last.Sub(first)
}

// switchBack has no claims, so that every Pod which boots is the switch's doing.
func (b bench) switchBack(c *change) {
	const namespace = "back"
	b.guard(namespace, c)
	for _, revision := range []string{"new", "old"} {
		start := time.Now()
		b.putTemplate(namespace, "agent", slowBoot(revision))
		b.AwaitOpen(namespace, "pool", revision)
		took := time.Since(start)
		b.Sleep(5 * time.Second)
		built := map[types.UID]bool{}
		for _, event := range b.Record().Events {
			isNew := event.Object.GetKind() == agentsandbox.Sandbox.Kind && event.Object.GetCreationTimestamp().After(start.Add(-time.Second))
			if isNew && event.Object.GetNamespace() == namespace && witness.PoolOf(event.Object) != "" {
				built[event.Object.GetUID()] = true
			}
		}
		b.say("With no claims, to the %s revision: mixed for %s, open after %s, %d sandboxes built",
			revision, b.mixedSince(start, namespace).Round(time.Millisecond), took.Round(time.Millisecond), len(built))
	}
}

package main

import (
	"fmt"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

const (
	canaryReplicas = 20
	// canaryPeriod is how long claims are counted after the edit.
	canaryPeriod = 75 * time.Second
)

func (b bench) manage(namespace, revision, tag, more string) {
	settings := scene.YAML("pools: [{namespace: %s, name: pool, template: agent, replicas: %d, deletionDelay: 0s, %s}]", namespace, canaryReplicas, more)
	settings["templates"] = tree.Map{"agent": tree.Map{"revision": revision, "spec": scene.NewSpec("").Boot("2s").Tag(tag)}}
	b.Configure(settings)
}

func reached(served []scene.Served) (n int) {
	for _, one := range served {
		if witness.Marker(one.Sandbox) == "new" {
			n++
		}
	}
	return n
}

func (b bench) canary() {
	b.startOperator(thisCheckout)
	b.Terms.CanaryPercent = 10
	b.say("A pool of %d with a 2 s boot gets a claim every %s, for %s after an edit. The new revision boots well, and crashes once it is claimed.", canaryReplicas, claimEvery, canaryPeriod)
	// The check is a Job that takes 10 s to find the flaw.
	verify := fmt.Sprintf("verify: [{name: work, job: {spec: {template: {metadata: {annotations: {%s: 10s}}, spec: {containers: [{name: check, image: '%s:%s'}]}}}}}]", cluster.BootAnnotation, scene.Image, cluster.TagCrash)
	for i, method := range []struct{ name, entry string }{{"a 10% canary", "canary: [{weight: 10%}]"}, {"a roll with verify", verify}, {"Recreate", ""}} {
		namespace := fmt.Sprint("flawed-", i)
		edit := func(revision, tag, more string) { b.manage(namespace, revision, tag, more) }
		if b.Watch(namespace); method.entry == "" {
			b.Put(scene.Recreating(scene.Pool(namespace, "pool", "agent", canaryReplicas)))
			edit = func(revision, tag, _ string) {
				b.putTemplate(namespace, "agent", scene.NewSpec(revision).Boot("2s").Tag(tag))
			}
		}
		edit("old", scene.Tag, "")
		if b.AwaitFull(namespace, "pool", canaryReplicas); method.entry != "" {
			b.AwaitOpen(namespace, "pool", "old")
		}
		stop := b.Stream(namespace, "pool", claimEvery)
		edit("new", cluster.TagFlawed, method.entry)
		b.Sleep(canaryPeriod)
		served := stop()
		b.say("  %-20s it reached %d of %d claims  %s", method.name, reached(served), len(served), b.Witness.Status(namespace, "pool").Reason)
	}

	const namespace, claims = "share", 1000
	b.Watch(namespace)
	b.manage(namespace, "old", scene.Tag, "")
	b.AwaitOpen(namespace, "pool", "old")
	b.manage(namespace, "new", scene.Tag, "canary: [{weight: 10%, duration: 1h}]")
	b.Until("the canary", time.Second, func() bool { return b.Witness.Status(namespace, "pool").Phase == v1alpha1.PhaseCanary })
	const every = 200 * time.Millisecond
	stop := b.Stream(namespace, "pool", every)
	b.Sleep(claims * every)
	served := stop()
	b.Record()
	b.say("A good revision with a 10%% canary and a claim every %s got %d of %d claims (%.1f%%). %d claims waited for a boot.",
		every, reached(served), len(served), 100*float64(reached(served))/float64(len(served)), scene.Cold(served))
}

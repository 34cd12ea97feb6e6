package main

import (
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// claimLatency compares enough claims for a p99. A roll and as long a time without one take turns on one pool.
func (b bench) claimLatency() {
	const namespace, replicas, every, claims = "latency", 80, 250 * time.Millisecond, 2000
	b.startOperator(thisCheckout)
	b.say("A watched pool of %d with a 5 s boot gets a claim every %s. It rolls, and is left alone for as long, in turns.", replicas, every)
	b.Watch(namespace)
	b.Configure(scene.YAML("pools: [{namespace: %s, name: pool}]", namespace))
	b.putTemplate(namespace, "agent", slowBoot("r0"))
	b.Put(scene.Pool(namespace, "pool", "agent", replicas))
	b.AwaitOpen(namespace, "pool", "r0")
	b.AwaitFull(namespace, "pool", replicas)

	var rolling, alone method
	claimDuring := func(m *method, do func()) time.Duration {
		stop := b.Stream(namespace, "pool", every)
		took := timed(do)
		m.served = append(m.served, stop()...)
		b.Must(b.Client.DeleteAllOf(b.Ctx, kube.Object(agentsandbox.Claim, "", ""), client.InNamespace(namespace)))
		b.Until("the claimed sandboxes to go", 200*time.Millisecond, func() bool {
			return len(b.Witness.All(agentsandbox.Sandbox, namespace)) == replicas
		})
		b.AwaitFull(namespace, "pool", replicas)
		return took
	}
	for round := 1; min(len(rolling.served), len(alone.served)) < claims && b.Err() == nil; round++ {
		took := claimDuring(&rolling, func() {
			b.putTemplate(namespace, "agent", slowBoot(fmt.Sprint("r", round)))
			b.AwaitOpen(namespace, "pool", fmt.Sprint("r", round))
		})
		claimDuring(&alone, func() { b.Sleep(took) })
	}
	for name, m := range map[string]*method{"left alone": &alone, "during a roll": &rolling} {
		b.say("%-15s%d claims, %d cold; p50 %s, p99 %s", name, len(m.served), scene.Cold(m.served), m.latency(50), m.latency(99))
	}
	b.say("p99 against left alone: %.2f", rolling.latency(99).Seconds()/alone.latency(99).Seconds())
}

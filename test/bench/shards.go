package main

import (
	"syscall"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// shards gives one operator a fleet, and then two shards a half each. Without the comparison, only the shards get it.
func (b bench) shards(pools int, compare bool) {
	b.say("%d watched pools of %d, %d to a namespace, with no node or controller. Memory is resident, %s after every pool is Steady.", pools, largePool, poolsPerNamespace, period)
	b.startOperator(thisCheckout)
	b.Sleep(period)
	b.say("an operator with no pool: %s", b.memory())
	if b.Err() != nil {
		return
	}
	first := b.Operator
	first.Stop(syscall.SIGTERM)
	b.fillFleet(pools)
	if compare {
		b.Configure(scene.YAML("pools: [{selector: {}}]"))
		b.Must(first.Start())
		b.awaitSteady(pools)
		b.Sleep(period)
		b.say("one operator: %s", b.memory())
		first.Stop(syscall.SIGTERM)
	}

	names := []string{"east", "west"}
	for pool := 0; pool < pools; pool += poolsPerNamespace {
		namespace, _ := fleetPool(pool)
		patch := scene.YAML("metadata: {labels: {%s: %s}}", v1alpha1.ShardLabel, names[2*pool/pools])
		b.Must(b.Client.Patch(b.Ctx, kube.Object(snapshot.NamespaceKind, "", namespace), kube.MergePatch(patch)))
	}
	b.Configure(scene.YAML("pools: [{selector: {}}]"))
	for _, name := range names {
		took := timed(func() {
			b.RunOperator(cluster.OperatorOptions{Flags: []string{"--shard", name}})
			b.awaitSteady(pools / 2)
		})
		b.Sleep(period)
		b.say("shard %s: %s; %s from its start until its pools are Steady", name, b.memory(), took.Round(time.Second))
	}
	b.Operator = first
	b.Must(first.Start())
	b.Must(first.AwaitReady(b.Ctx))
	b.Sleep(period)
	b.say("the default operator beside them: %s", b.memory())
}

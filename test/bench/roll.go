package main

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

const rounds = 3

// roller is a way to roll, and what its rounds took.
type roller struct {
	name  string
	roll  func(revision string)
	times []time.Duration
	cpu   cpuUse
}

func (b bench) roll(sizes ...int) {
	b.startOperator(thisCheckout)
	b.say("An idle watched pool, a Deployment and a bare loop take turns, %d times: the same Pod, a 5 s boot, maxSurge 25%%, maxUnavailable 0.\n"+
		"The loop makes our writes to Sandboxes on a pool of its own, with no read, lock or status: it shows what the cluster allows.\n"+
		"Each time is from the edit until the lock opens, or until `kubectl rollout status` would return; the median is shown.", rounds)
	for _, replicas := range sizes {
		b.rollAt(replicas)
	}
}

func (b bench) rollAt(replicas int) {
	namespace, bare := fmt.Sprint("roll-", replicas), fmt.Sprint("bare-", replicas)
	for _, namespace := range []string{namespace, bare} {
		b.Watch(namespace)
		b.putTemplate(namespace, "agent", slowBoot("r0"))
		b.Put(scene.Pool(namespace, "pool", "agent", replicas))
		b.AwaitFull(namespace, "pool", replicas)
	}
	b.Configure(scene.YAML("pools: [{namespace: %s, name: pool}]", namespace))
	b.rollDeployment(namespace, "r0", replicas)

	rollers := []*roller{
		{name: "Deployment", roll: func(revision string) { b.rollDeployment(namespace, revision, replicas) }},
		{name: "sandbox-rollout", roll: func(revision string) {
			b.putTemplate(namespace, "agent", slowBoot(revision))
			b.AwaitOpen(namespace, "pool", revision)
		}},
		{name: "bare loop", roll: func(revision string) { b.rollBare(bare, revision) }},
	}
	start := time.Now()
	for round := range rounds {
		for _, r := range rollers {
			b.Sleep(3 * time.Second)
			b.measureCPU(&r.cpu, func() { r.times = append(r.times, timed(func() { r.roll(fmt.Sprint("r", round+1)) })) })
		}
	}
	b.say("%d replicas", replicas)
	for _, r := range rollers {
		median := percentile(r.times, 50)
		b.say("  %-17s%-9s %.2f of the Deployment, %.2f of the loop; CPU seconds a roll: %s", r.name, median,
			median.Seconds()/percentile(rollers[0].times, 50).Seconds(), median.Seconds()/percentile(rollers[2].times, 50).Seconds(), r.cpu.per(rounds))
	}
	fewest := replicas
	for _, sample := range b.Record().Timelines[types.NamespacedName{Namespace: namespace, Name: "pool"}] {
		if sample.At.After(start) {
			fewest = min(fewest, sample.Ready)
		}
	}
	b.say("  ours: fewest Ready %d; writes to a Sandbox for each one replaced %.2f; most status writes in a second %d",
		fewest, float64(len(b.writes(start, "sandboxes")))/float64(rounds*replicas), busiestSecond(b.writes(start, "poolrollouts")))
}

// rollAgainstRelease has the two operators take turns at one pool.
func (b bench) rollAgainstRelease() {
	const namespace = "roll"
	b.Watch(namespace)
	b.putTemplate(namespace, "agent", slowBoot("r0"))
	b.Put(scene.Pool(namespace, "pool", "agent", largePool))
	b.AwaitFull(namespace, "pool", largePool)

	times := map[string][]time.Duration{}
	for turn, operator := range slices.Repeat([]string{thisCheckout, released}, rounds) {
		b.startOperator(operator)
		b.Configure(scene.YAML("pools: [{namespace: %s, name: pool}]", namespace))
		b.AwaitOpen(namespace, "pool", fmt.Sprint("r", turn))
		b.Sleep(3 * time.Second)
		revision := fmt.Sprint("r", turn+1)
		times[operator] = append(times[operator], timed(func() {
			b.putTemplate(namespace, "agent", slowBoot(revision))
			b.AwaitOpen(namespace, "pool", revision)
		}))
		if b.Err() != nil {
			return
		}
		b.Operator.Stop(syscall.SIGTERM)
		b.forget(namespace)
	}
	ours, theirs := percentile(times[thisCheckout], 50), percentile(times[released], 50)
	b.say("A roll of %d, median of %d: %s for %s, %s for %s, a ratio of %.2f",
		largePool, rounds, ours, thisCheckout, theirs, released, ours.Seconds()/theirs.Seconds())
}

// rollBare slides the window by what the witness has seen, which is safe only while nothing claims or dies.
func (b bench) rollBare(namespace, revision string) {
	old := b.Witness.Members(namespace, "pool")
	surge, ready := (len(old)+3)/4, 0
	// The operator would put back a member that bears its own value.
	aside := kube.MergePatch(scene.YAML("metadata: {labels: {%s: bare}}", agentsandbox.PoolLabel))
	b.putTemplate(namespace, "agent", slowBoot(revision))
	b.Sleep(100 * time.Millisecond) // Until agent-sandbox has seen the edit, it would build the old revision.
	for i := range len(old) + surge {
		if done := i - surge; done >= 0 {
			b.Until("a replacement", 20*time.Millisecond, func() bool {
				if ready <= done {
					ready = b.readyOn(namespace, revision)
				}
				return ready > done
			})
			// Those that are set aside go last.
			b.Must(b.Client.Delete(b.Ctx, old[i%len(old)].DeepCopy()))
		} else {
			b.Must(b.Client.Patch(b.Ctx, old[i].DeepCopy(), aside))
		}
	}
}

func (b bench) readyOn(namespace, revision string) (n int) {
	for _, sandbox := range b.Witness.All(agentsandbox.Sandbox, namespace) {
		if witness.Marker(sandbox) == revision && witness.Ready(sandbox) {
			n++
		}
	}
	return n
}

func (b bench) rollDeployment(namespace, revision string, replicas int) {
	object := scene.Deployment(namespace, "peer", slowBoot(revision), replicas)
	tree.Object(object.Object, "spec")["strategy"] = scene.YAML("rollingUpdate: {maxSurge: 25%%, maxUnavailable: 0}")
	b.Put(object)
	b.Until("the Deployment", 50*time.Millisecond, func() bool {
		var live appsv1.Deployment
		b.Must(b.Client.Get(b.Ctx, client.ObjectKeyFromObject(object), &live))
		status := live.Status
		return status.ObservedGeneration == live.Generation &&
			int(status.UpdatedReplicas) == replicas && int(status.Replicas) == replicas && int(status.AvailableReplicas) == replicas
	})
}

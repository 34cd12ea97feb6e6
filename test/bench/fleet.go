package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/publish"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

const (
	poolSize          = 20
	poolsPerNamespace = 10
	managedEdits      = 20
	// observed is the namespace whose pools are edited.
	observed = "fleet-0"
	period   = 30 * time.Second
)

func fleetPool(i int) (namespace, name string) {
	return fmt.Sprint("fleet-", i/poolsPerNamespace), fmt.Sprint("pool-", i%poolsPerNamespace)
}

// quickBoot skips the scheduler, which has no part in what is measured.
func quickBoot(revision string) scene.Spec {
	return scene.NewSpec(revision).With("podTemplate: {spec: {nodeName: %s}}", cluster.NodeName)
}

// fleetSettings has an entry for each watched pool, and one managed pool at a revision.
func fleetSettings(pools int, revision string) tree.Map {
	entries := []any{scene.YAML("{namespace: %s, name: managed, template: managed, replicas: 1}", observed)}
	for i := range pools {
		namespace, name := fleetPool(i)
		entries = append(entries, scene.YAML("{namespace: %s, name: %s, strategy: {maxSurge: 100%%}, lock: {blockClaims: %t}}", namespace, name, namespace == observed))
	}
	return tree.Map{"pools": entries, "templates": tree.Map{"managed": tree.Map{"revision": revision, "spec": tree.Map(quickBoot(""))}}}
}

func (b bench) fleet(pools int) {
	b.startOperator(thisCheckout)
	b.say("%d watched pools of %d, %d to a namespace. Memory is resident, and CPU is in percent of one core over %s.", pools, poolSize, poolsPerNamespace, period)
	b.Watch(observed)
	b.Configure(fleetSettings(0, "r0"))
	for i := range pools {
		namespace, name := fleetPool(i)
		b.Must(scene.Namespace(b.Ctx, b.Client, namespace))
		b.putTemplate(namespace, name, quickBoot("r0"))
		b.Put(scene.Pool(namespace, name, name, poolSize))
	}
	b.Until("the pools to fill", 5*time.Second, func() bool {
		all, err := b.Client.All(b.Ctx, agentsandbox.Pool)
		b.Must(err)
		return !slices.ContainsFunc(all, func(pool unstructured.Unstructured) bool {
			return tree.Get[int64](pool.Object, "status", "readyReplicas") != tree.Get[int64](pool.Object, "spec", "replicas")
		})
	})
	b.Configure(fleetSettings(pools, "r0"))
	b.awaitSteady(pools + 1)

	start := time.Now()
	b.say("idle: CPU %.0f%%, %d writes", b.cpuOver(func() { b.Sleep(period) }), len(b.writes(start, "")))
	b.churn(pools)
	b.lockLatency(pools)
	b.say("memory: %s", b.memory())
	b.Record()
}

// settling is the time that the last writes get once every pool is Steady.
const settling = 5 * time.Second

func (b bench) awaitSteady(pools int) {
	b.Until("every pool to be Steady", time.Second, func() bool {
		values, _ := b.Operator.Series(b.Ctx, publish.MetricPrefix+"phase", `phase="Steady"`) // It may still be starting.
		return len(values) == pools
	})
	b.Sleep(settling)
}

func (b bench) process() procfs.Proc {
	if b.Err() != nil {
		return procfs.Proc{}
	}
	process, err := procfs.NewProc(b.Operator.PID())
	b.Must(err)
	return process
}

// cpuSeconds includes the processes that the operator starts.
func (b bench) cpuSeconds() float64 {
	stat, err := b.process().Stat()
	b.Must(err)
	return stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/100
}

func (b bench) cpuOver(do func()) float64 {
	before := b.cpuSeconds()
	took := timed(do)
	return 100 * (b.cpuSeconds() - before) / took.Seconds()
}

func (b bench) memory() string {
	status, err := b.process().NewStatus()
	b.Must(err)
	return fmt.Sprintf("%d MiB, at most %d MiB since the start", status.VmRSS>>20, status.VmHWM>>20)
}

func (b bench) churn(pools int) {
	const every = 200 * time.Millisecond
	start := time.Now()
	cpu := b.cpuOver(func() {
		for i := range int(period / every) {
			b.Must(b.Client.Create(b.Ctx, scene.NewClaim(fleetPool(rand.IntN(pools)))))
			b.Sleep(time.Until(start.Add(time.Duration(i+1) * every)))
		}
	})
	secrets := b.writes(start, "secrets")
	locks := slices.DeleteFunc(slices.Clone(secrets), func(r proxy.Request) bool { return !strings.HasSuffix(r.Name, "-lock") })
	b.say("a claim every %s: CPU %.0f%%, %d lock writes, %d writes of Helm's, at most %d status writes in a second",
		every, cpu, len(locks), len(secrets)-len(locks), busiestSecond(b.writes(start, "poolrollouts")))
	b.Sleep(5 * time.Second)
}

// lockLatency rolls one pool at a time. Its times are those at which a client's watch gets the events.
func (b bench) lockLatency(pools int) {
	var closing, opening, managed, gate []time.Duration
	untilLocked := func(pool string, edit func()) time.Duration {
		// An edit falls anywhere between two polls of the hook's queue.
		b.Sleep(rand.N(time.Second))
		edit()
		return timed(func() { b.Until("the lock", 2*time.Millisecond, func() bool { return b.locked(pool) }) })
	}
	for i := range pools / 5 {
		_, pool := fleetPool(i)
		revision := fmt.Sprint("r", i+1)
		closing = append(closing, untilLocked(pool, func() { b.putTemplate(observed, pool, quickBoot(revision)) }))
		gate = append(gate, closing[i]+timed(func() { b.awaitGate(pool) }))
		b.AwaitOpen(observed, pool, revision)
	}
	for i := range managedEdits {
		revision := fmt.Sprint("r", i+1)
		managed = append(managed, untilLocked("managed", func() { b.Configure(fleetSettings(pools, revision)) }))
		b.AwaitOpen(observed, "managed", revision)
	}

	timelines := b.Record().Timelines
	for i := range poolsPerNamespace {
		_, pool := fleetPool(i)
		var doneAt time.Time
		for _, sample := range timelines[types.NamespacedName{Namespace: observed, Name: pool}] {
			switch done := sample.Stale == 0 && sample.Ready >= poolSize; {
			case sample.Locked && done && doneAt.IsZero():
				doneAt = sample.At
			case !sample.Locked && !doneAt.IsZero():
				opening, doneAt = append(opening, sample.At.Sub(doneAt)), time.Time{}
			}
		}
	}
	b.say("template edit to lock: %s\nlast member to unlock: %s\nModuleConfig edit to lock: %s\ntemplate edit to a shut claim gate: %s",
		spread(closing), spread(opening), spread(managed), spread(gate))
}

func (b bench) locked(pool string) bool {
	lock, _ := b.Witness.Lock(observed, pool)
	return lock.Locked
}

// awaitGate also ends with the roll, so that a gate which never shuts shows as a slow one.
func (b bench) awaitGate(pool string) {
	b.Until("the claim gate", 10*time.Millisecond, func() bool {
		return b.Client.Create(b.Ctx, scene.NewClaim(observed, pool), client.DryRunAll) != nil || !b.locked(pool)
	})
}

package main

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

const (
	largePool = 200
	// editedPools are edited one at a time, and get no claims.
	editedPools = 15
)

// scale gives both operators, in turn, the same fleet with nothing behind its Sandboxes.
func (b bench) scale(pools int) {
	b.say("%d watched pools of %d, %d to a namespace, with no node or controller. Memory is resident, and CPU is in percent of one core over %s.",
		pools, largePool, poolsPerNamespace, period)
	// The release is built now, or that would count as its start.
	_, err := b.Released(b.Ctx, cluster.LastRelease)
	b.Must(err)
	sandboxes := b.fillFleet(pools)
	if b.Err() != nil {
		return
	}
	locks := b.watchLocks()

	for _, operator := range []string{thisCheckout, released} {
		b.say("%s", operator)
		start := timed(func() {
			b.startOperator(operator)
			b.Configure(scene.YAML("pools: [{selector: {}}]"))
			b.awaitSteady(pools)
		}) - settling
		b.say("  from its start until every pool is Steady: %s, with %.1f s of CPU; memory %s", start.Round(time.Second), b.cpuSeconds(), b.memory())
		b.say("  idle: CPU %.1f%%; memory %s", b.cpuOver(func() { b.Sleep(period) }), b.memory())

		stop := b.claimAt(sandboxes, 20)
		b.say("  20 claims a second: CPU %.1f%%", b.cpuOver(func() { b.Sleep(period) }))
		b.say("  and a template edit a second: CPU %.1f%%", b.cpuOver(b.editAndRevert))
		stop()
		b.awaitSteady(pools)
		locks.Clear()

		var latencies []time.Duration
		stop = b.claimAt(sandboxes, 100)
		for pool := range editedPools {
			b.Sleep(time.Second + rand.N(time.Second))
			latencies = append(latencies, b.lockLatencyOf(locks, pool, b.edit(pool, "r1")))
		}
		b.say("  %.0f claims a second: template edit to lock %s", stop(), spread(latencies))

		for pool := range editedPools {
			b.edit(pool, "r0")
		}
		b.awaitSteady(pools)
		b.editAll(locks, pools-1)
		b.say("  memory %s", b.memory())
		b.changeLeader(operator, locks, pools-1)
		b.reset(pools)
	}
}

// editAndRevert makes an edit a second. Each sets a quarter of its pool aside, or puts that back.
func (b bench) editAndRevert() {
	for _, revision := range []string{"r1", "r0"} {
		for pool := range editedPools {
			b.Sleep(time.Until(b.edit(pool, revision).Add(time.Second)))
		}
	}
}

// changeLeader kills the leader beside a standby, and edits a template at once.
func (b bench) changeLeader(operator string, locks *sync.Map, pool int) {
	leader := b.Operator
	b.RunOperator(b.optionsOf(operator))
	if b.Err() == nil {
		leader.Stop(syscall.SIGKILL)
		b.say("  from the leader's death until an edit locks: %s", b.lockLatencyOf(locks, pool, b.edit(pool, "r2")).Round(100*time.Millisecond))
	}
}

// fillFleet makes the pools, and their Sandboxes. It returns nil once the benchmark has failed.
func (b bench) fillFleet(pools int) *direct {
	for i := range pools {
		namespace, name := fleetPool(i)
		b.Must(scene.Namespace(b.Ctx, b.Client, namespace))
		b.putTemplate(namespace, name, quickBoot("r0"))
		b.Put(scene.Pool(namespace, name, name, largePool))
	}
	template, err := b.Client.Find(b.Ctx, agentsandbox.Template, observed, "pool-0")
	if b.Must(err); b.Err() != nil {
		return nil
	}
	sandboxes := newDirect(b, template)
	sandboxes.fill(pools, largePool)
	// The API server has to read them all first, which would count as the first operator's start.
	b.Until("the API server's cache", time.Second, func() bool {
		list := kube.List(agentsandbox.Sandbox)
		namespace, _ := fleetPool(pools - 1)
		err := b.Client.List(b.Ctx, list, client.InNamespace(namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		return err == nil && len(list.Items) == poolsPerNamespace*largePool
	})
	return sandboxes
}

// claimAt claims at a steady rate. Its result stops that, and returns the rate that was reached.
func (b bench) claimAt(sandboxes *direct, perSecond int) (stop func() float64) {
	var stopped atomic.Bool
	made, start := make(chan int), time.Now()
	go func() {
		n := 0
		for ; !stopped.Load() && b.Err() == nil; n++ {
			sandboxes.claim(editedPools + rand.IntN(len(sandboxes.members)-editedPools))
			b.Sleep(time.Until(start.Add(time.Duration(n+1) * time.Second / time.Duration(perSecond))))
		}
		made <- n
	}()
	return func() float64 {
		stopped.Store(true)
		return float64(<-made) / time.Since(start).Seconds()
	}
}

// edit returns when the API server had taken it.
func (b bench) edit(pool int, revision string) time.Time {
	namespace, name := fleetPool(pool)
	b.Must(b.Client.Patch(b.Ctx, kube.Object(agentsandbox.Template, namespace, name), kube.MergePatch(tree.Map{"spec": quickBoot(revision)})))
	return time.Now()
}

// editAll edits every template, 100 a second if the API server allows.
func (b bench) editAll(locks *sync.Map, pools int) {
	edited := make([]time.Time, pools)
	var edits sync.WaitGroup
	start := time.Now()
	for pool := range pools {
		b.Sleep(time.Until(start.Add(time.Duration(pool) * 9 * time.Millisecond)))
		edits.Go(func() { edited[pool] = b.edit(pool, "r2") })
	}
	edits.Wait()
	sending := time.Since(start)
	var slowest time.Duration
	for pool := range pools {
		slowest = max(slowest, b.lockLatencyOf(locks, pool, edited[pool]))
	}
	b.say("  %d templates edited in %s: the slowest lock took %s", pools, sending.Round(100*time.Millisecond), slowest.Round(10*time.Millisecond))
}

// watchLocks notes when each lock is seen to close, by namespace/name.
func (b bench) watchLocks() *sync.Map {
	closed := &sync.Map{}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(b.Clientset.CoreV1().RESTClient(), "secrets", "", func(options *metav1.ListOptions) { options.LabelSelector = v1alpha1.LockLabel }),
		ObjectType:    &corev1.Secret{},
		Handler: cache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
			if secret := after.(*corev1.Secret); secret.Annotations[v1alpha1.LockedAnnotation] == "" {
				closed.Delete(secret.Namespace + "/" + secret.Name)
			} else if before.(*corev1.Secret).Annotations[v1alpha1.LockedAnnotation] == "" {
				closed.Store(secret.Namespace+"/"+secret.Name, time.Now())
			}
		}},
	})
	go informer.Run(b.Ctx.Done())
	return closed
}

func (b bench) lockLatencyOf(locks *sync.Map, pool int, edited time.Time) (latency time.Duration) {
	namespace, name := fleetPool(pool)
	b.Until("the lock of "+name, 20*time.Millisecond, func() bool {
		at, ok := locks.LoadAndDelete(namespace + "/" + name + snapshot.LockSuffix)
		if ok {
			latency = at.(time.Time).Sub(edited)
		}
		return ok
	})
	return latency
}

// reset leaves the fleet as the operator found it.
func (b bench) reset(pools int) {
	if b.Err() != nil {
		return
	}
	b.Operator.Stop(syscall.SIGTERM)
	aside, err := b.Client.All(b.Ctx, agentsandbox.Sandbox, client.MatchingLabels{agentsandbox.PoolLabel: v1alpha1.SetAsideValue})
	b.Must(err)
	for i := range aside {
		slot := agentsandbox.Hash(snapshot.SandboxOf(&aside[i]).Pool)
		b.Must(b.Client.PatchExactly(b.Ctx, &aside[i], kube.Metadata{Labels: map[string]*string{agentsandbox.PoolLabel: &slot}}))
	}
	for pool := range pools {
		b.edit(pool, "r0")
	}
	for pool := 0; pool < pools; pool += poolsPerNamespace {
		namespace, _ := fleetPool(pool)
		b.forget(namespace)
	}
}

// forget deletes what an operator has stored in a namespace.
func (b bench) forget(namespace string) {
	for _, kind := range []schema.GroupVersionKind{v1alpha1.PoolRolloutKind, snapshot.SecretKind, store.Kind} {
		b.Must(b.Client.DeleteAllOf(b.Ctx, kube.Object(kind, "", ""), client.InNamespace(namespace)))
	}
}

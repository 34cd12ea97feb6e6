package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

const suspendedSandboxes = 10000

// suspended has the operator update one pool's suspended sandboxes, while other pools' templates are edited.
func (b bench) suspended() {
	const sleeping = editedPools
	b.say("One pool has %d suspended sandboxes, with no node or controller behind them. %d other pools are edited, one at a time.", suspendedSandboxes, editedPools)
	for i := range editedPools + 1 {
		namespace, name := fleetPool(i)
		b.Must(scene.Namespace(b.Ctx, b.Client, namespace))
		b.putTemplate(namespace, name, quickBoot("r0"))
		b.Put(scene.Pool(namespace, name, name, min(1, sleeping-i)))
	}
	template, err := b.Client.Find(b.Ctx, agentsandbox.Template, observed, "pool-0")
	if b.Must(err); b.Err() != nil {
		return
	}
	sandboxes := newDirect(b, template)
	sandboxes.fill(editedPools, 1)
	sandboxes.suspend(sleeping, suspendedSandboxes)
	locks := b.watchLocks()
	b.startOperator(thisCheckout)
	b.Configure(scene.YAML("pools: [{selector: {}, claimed: {updateSuspended: true}}]"))
	b.awaitSteady(editedPools + 1)
	b.say("  memory before: %s", b.memory())

	editEach := func() (latencies []time.Duration) {
		for pool := range editedPools {
			b.Sleep(time.Second + rand.N(time.Second))
			latencies = append(latencies, b.lockLatencyOf(locks, pool, b.edit(pool, "r1")))
			b.edit(pool, "r0")
		}
		return latencies
	}
	b.say("  template edit to lock, idle: %s", spread(editEach()))
	b.awaitSteady(editedPools + 1)
	namespace, _ := fleetPool(sleeping)
	updates := func() []proxy.Request {
		return b.Operator.Proxy.Requests(func(r *proxy.Request) bool {
			return r.Wrote() && r.Namespace == namespace && strings.HasPrefix(r.Name, "asleep-")
		})
	}
	b.edit(sleeping, "r1")
	b.Until("the first update", time.Second, func() bool { return len(updates()) > 0 })
	b.say("  template edit to lock, during the updates: %s", spread(editEach()))
	b.Until("the last update", time.Second, func() bool { return len(updates()) >= suspendedSandboxes })
	if b.Sleep(3 * time.Second); b.Err() == nil {
		all, perSecond := updates(), map[int64]int{}
		for _, update := range all {
			perSecond[update.At.Unix()]++
		}
		b.say("  %d writes in %s, at most %d in a second; memory %s", len(all), all[len(all)-1].At.Sub(all[0].At).Round(time.Second), slices.Max(slices.Collect(maps.Values(perSecond))), b.memory())
	}
}

// suspend gives a pool claims whose sandboxes are suspended.
func (d *direct) suspend(pool, n int) {
	namespace, name := fleetPool(pool)
	like := d.ready.DeepCopy()
	tree.Object(like.Object, "spec")["operatingMode"] = "Suspended"
	like.Object["status"] = scene.YAML(`conditions: [{type: Suspended, status: "True", reason: PodTerminated, message: "", observedGeneration: 1, lastTransitionTime: "2026-01-01T00:00:00Z"}]`)
	var operations []put
	for i := range n {
		sandbox := identity{pool, fmt.Sprint("asleep-", i), uuid.NewUUID()}
		claim := scene.Object(agentsandbox.Claim, namespace, sandbox.name, tree.Map{"warmPoolRef": tree.Map{"name": name}})
		claim.SetUID(ownerUID)
		operations = append(operations, d.encode(sandbox, like, agentsandbox.Claim), d.putOf("sandboxclaims", claim))
	}
	for chunk := range slices.Chunk(operations, 100) {
		d.send(chunk...)
	}
}

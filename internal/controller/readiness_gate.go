package controller

import (
	"context"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// podReadInterval is how often the Pod of a preflight that has our readiness gate is read. Pods are not watched.
const podReadInterval = time.Second

// bootTimes holds what snapshot.BootedAt last said of those Pods, by the UID of the Sandbox.
type bootTimes map[string]int64

// withoutGate begins to follow the Pod, and shows the decision a preflight's sandbox as it would be without our readiness gate.
// The caller holds the mutex.
func (p *pass) withoutGate(objects rollout.PreflightObjects) rollout.PreflightObjects {
	sandbox := objects.Sandbox
	t := p.tracked
	if sandbox == nil || objects.Template == nil || !snapshot.HasPreflightGate(objects.Template.Content.Template.Spec) {
		return objects
	}
	if t.bootTimes == nil {
		t.bootTimes = bootTimes{}
	}
	if _, followed := t.bootTimes[sandbox.UID]; !followed {
		t.bootTimes[sandbox.UID] = 0
		// After a restart, a step that is running shows that it had booted.
		if t.record != nil && t.record.Step != nil && t.record.Step.Sandbox == sandbox.Name {
			t.bootTimes[sandbox.UID] = sandbox.Created
		}
		go p.followPod(p.key, t, sandbox)
	}
	objects.Sandbox = sandbox.WithoutPreflightGate(t.bootTimes[sandbox.UID])
	return objects
}

// followPod reads a preflight's Pod for as long as its Sandbox exists, and queues the pool when there is news.
func (c *Controller) followPod(pool key, t *tracked, sandbox *snapshot.Sandbox) {
	defer c.locked(func() { delete(t.bootTimes, sandbox.UID) })
	for kept := false; c.ctx.Err() == nil && c.stillHas(pool, t, sandbox); time.Sleep(podReadInterval) {
		ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
		bootedAt, err := c.Client.BootedAt(ctx, sandbox)
		if err == nil {
			c.noteBoot(pool, t, sandbox, bootedAt)
		}
		if bootedAt != 0 && !kept {
			err = managed.KeepBooted(ctx, c.Client, sandbox)
			kept = err == nil
		}
		cancel()
		if err != nil && c.ctx.Err() == nil {
			c.Log.Warn("will look at the preflight's Pod again", "pool", pool.String(), "error", err.Error())
		}
	}
}

func (c *Controller) stillHas(pool key, t *tracked, sandbox *snapshot.Sandbox) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	current := c.cache.Sandboxes.Get(sandbox.Key())
	return c.tracked[pool] == t && current != nil && current.UID == sandbox.UID
}

func (c *Controller) noteBoot(pool key, t *tracked, sandbox *snapshot.Sandbox, bootedAt int64) {
	if bootedAt != 0 {
		// A Pod that must stay Ready for a while is then read once more after that while.
		bootedAt += int64(podReadInterval / time.Second)
	}
	c.locked(func() {
		if t.bootTimes[sandbox.UID] != bootedAt {
			t.bootTimes[sandbox.UID] = bootedAt
			c.enqueue(pool)
		}
	})
}

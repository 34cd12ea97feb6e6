package controller

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

func (c *Controller) policyChanged(at key, before, after *snapshot.Policy) {
	if before.Edition() != after.Edition() || before.Deleting != after.Deleting {
		c.track(at)
	}
	c.enqueueTeam(at)
}

// enqueueTeam queues the answer to a pool's policy or annotation, if it has either.
func (c *Controller) enqueueTeam(pool key) {
	if c.cache.Policies.Get(pool) != nil || cmp.Or(c.cache.Pools.Get(pool), &snapshot.Pool{}).Source != "" {
		c.work.Add(item{kind: teamItem, key: pool})
	}
}

// answerTeam writes the status of a pool's policy, and tells the pool if its guard is not served.
func (c *Controller) answerTeam(pool key) error {
	var view rollout.PolicyView
	c.locked(func() {
		if !c.loadedIn(pool.Namespace) || !c.serves(pool.Namespace) {
			return
		}
		view = rollout.PolicyView{
			Policy: c.cache.Policies.Get(pool), Shown: &cmp.Or(c.cache.Rollouts.Get(pool), &snapshot.Rollout{}).Status, Now: time.Now(),
		}
		if t := c.tracked[pool]; t != nil {
			view.Found, view.ChangedAt = t.found, t.entryAt
		} else {
			view.Found = c.find(pool, nil)
		}
		why := view.Found.Ignored
		if entry := view.Found.Entry; entry != nil && view.Shown.Reason == v1alpha1.ReasonInvalidSettings {
			why = view.Shown.Message
		}
		if row := c.cache.Pools.Get(pool); row != nil && c.module == rollout.Running {
			c.tellGuard(row, why)
		}
	})
	if view.Policy == nil {
		return nil
	}
	status, next := view.Status()
	if !next.IsZero() {
		c.work.AddAfter(item{kind: teamItem, key: pool}, time.Until(next))
	}
	if record.Same(&status, &view.Policy.Status) {
		return nil
	}
	return c.writePolicyStatus(view.Policy, &status)
}

func (c *Controller) writePolicyStatus(policy *snapshot.Policy, status *v1alpha1.PoolPolicyStatus) (err error) {
	ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
	defer cancel()
	object := kube.ObjectOf(v1alpha1.PoolPolicyKind, &policy.Meta)
	object.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(status)
	if err == nil {
		err = c.cache.Policies.Written(ctx, object, c.Client.Status().Update(ctx, object, kube.Owner))
	}
	if err != nil && !kube.Raced(err) {
		c.Log.Warn("will try again to write the status", "poolPolicy", policy.Key().String(), "error", err.Error())
	}
	return err
}

// tellGuard records each new reason why a pool's guard is not served as an Event on the pool. An empty one says that it is.
func (c *Controller) tellGuard(pool *snapshot.Pool, why string) {
	told := pool.UID + why
	switch {
	case why == "" || pool.Source == "":
		delete(c.toldGuards, pool.Key())
	case c.toldGuards[pool.Key()] != told:
		c.toldGuards[pool.Key()] = told
		c.RecordEvent(agentsandbox.Pool, &pool.Meta, rollout.Event{Warning: true, Reason: v1alpha1.ReasonNotServed, Message: why})
	}
}

// tellGuardsOutOfScope is for --watch-namespaces, beside which no other operator runs.
func (c *Controller) tellGuardsOutOfScope(pools []*snapshot.Pool) {
	for _, pool := range pools {
		if pool.Source != "" && !c.Scope.Contains(pool.Namespace) {
			c.tellGuard(pool, fmt.Sprintf("pool %s is not served, because sandbox-rollout is installed for other namespaces only: "+
				"ask your platform team to add this one", pool.Key()))
		}
	}
}

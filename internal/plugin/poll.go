package plugin

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/lease"
)

const (
	pollInterval = 500 * time.Millisecond
	// answerTimeout is how long the operator may take to see a change before it is taken for stopped.
	answerTimeout = time.Minute
)

// checkOperator fails if the lease shows that none runs. Without the right to read it, nothing shows.
func (p *plugin) checkOperator(ctx context.Context, status *v1alpha1.PoolRolloutStatus) error {
	namespace, shard := p.operatorNamespaceOf(status), status.Shard
	if namespace == "" {
		return nil
	}
	if leads, known, _ := lease.Leads(ctx, p.client, namespace, shard); known && !leads {
		return fmt.Errorf("no operator is running%s, so statuses and locks are out of date and requests wait: see `kubectl -n %s get pods`",
			strings.TrimSuffix(" for shard "+shard, " for shard "), namespace)
	}
	return nil
}

// operatorNamespaceOf is empty for a pool that has no status yet, and so may have an operator anywhere.
func (p *plugin) operatorNamespaceOf(status *v1alpha1.PoolRolloutStatus) string {
	if status.Phase == "" {
		return p.operatorNamespace
	}
	return cmp.Or(p.operatorNamespace, status.OperatorNamespace, v1alpha1.DefaultNamespace)
}

// poll observes a pool until visit says that it is done, or the operator turns out to be stopped.
func (p *plugin) poll(ctx context.Context, pool types.NamespacedName, visit func(*observation) (done bool, err error)) error {
	var o *observation
	reached, answered, leaderSeen := time.Now(), time.Now(), time.Now()
	for {
		fresh, err := p.observe(ctx, pool, o)
		// An API server that restarts must not fail a pipeline that has waited for an hour.
		if err != nil && (o == nil || !transient(err) || time.Since(reached) > requestTimeout) {
			return err
		}
		if err == nil {
			o = fresh
			reached = time.Now()
			if done, err := visit(o); done || err != nil {
				return err
			}
			if o.current && !overdue(o) {
				answered = reached
			}
			// A standby takes a lease's duration to notice that the leader is gone.
			if stopped := p.checkOperator(ctx, &o.rollout.Status); stopped == nil {
				leaderSeen = time.Now()
			} else if time.Since(leaderSeen) > lease.Duration/2 {
				return stopped
			}
			if time.Since(answered) > answerTimeout {
				return fmt.Errorf("the operator has not answered for pool %s in %s: check that it is running, "+
					"and see the pool's Events with `kubectl describe sandboxwarmpool %s -n %s`",
					pool, answerTimeout, pool.Name, pool.Namespace)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// overdue reports whether an operator that runs would have failed the rollout by now.
func overdue(o *observation) bool {
	rollout := o.rollout.Status.Rollout
	running := rollout != nil && !rollout.Failed && rollout.ProgressAt != nil
	return running && o.entry != nil && time.Since(rollout.ProgressAt.Time) > o.entry.Strategy.Deadline()
}

// currentStatus waits for a status that answers the latest edit.
func (p *plugin) currentStatus(ctx context.Context, pool types.NamespacedName) (found *observation, err error) {
	err = p.poll(ctx, pool, func(o *observation) (bool, error) {
		found = o
		return o.current, nil
	})
	return found, err
}

package reconcile

import (
	"context"
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

const ledgerKey = "pools"

// ledger is the ConfigMap that holds each pool's part of maxConcurrentReplacements.
// Snapshots lag behind our own writes, so counting those would overrun the cap. A
// part is reserved here before it is used, and given back after a look at the pool.
type ledger struct {
	object *corev1.ConfigMap
	lines  map[string]int
}

// ledgerLines takes a damaged ledger for an empty one, which the pools then fill again.
func ledgerLines(data map[string]string) map[string]int {
	var lines map[string]int
	_ = json.Unmarshal([]byte(data[ledgerKey]), &lines)
	return lines
}

func (v *view) ledgerRow() map[string]int {
	for _, row := range v.Rows.ConfigMaps {
		if row.Name == snapshot.LedgerName {
			return ledgerLines(row.Data)
		}
	}
	return nil
}

// reservation is what a pool needs on the ledger after a plan.
func reservation(allowance plan.Allowance, demand plan.Demand) int {
	return max(demand.Held, min(allowance.Size, demand.Want))
}

// share gives each task its allowance. It returns nil where no pool wants or holds any, or the ledger is out of reach.
func (r *run) share(ctx context.Context, tasks []*task) *ledger {
	busy := len(r.ledgerRow()) > 0
	for _, t := range tasks {
		busy = busy || t.plan.Demand.Want > 0
	}
	if !busy {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	l := &ledger{object: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: snapshot.LedgerName, Labels: v1alpha1.ModuleLabels()}}}
	err := client.IgnoreNotFound(r.Client.Get(ctx, client.ObjectKeyFromObject(l.object), l.object))
	l.lines = ledgerLines(l.object.Data)

	bids := make([]plan.Bid, len(tasks))
	for i, t := range tasks {
		bids[i] = plan.Bid{Demand: t.plan.Demand, Reserved: l.lines[t.key.String()]}
		if t.unread != nothingUnread {
			bids[i].Demand = plan.Demand{Held: bids[i].Reserved, Want: bids[i].Reserved, Rank: plan.RankRollout}
		}
		if progress := t.in.Rollout.Status.Memory.Progress; progress != nil {
			bids[i].Served = progress.At.Time
		}
	}
	allowances, reserved := plan.Share(r.Settings.MaxConcurrentReplacements, bids)
	for i, t := range tasks {
		t.reserved = reserved[i]
	}
	if err == nil {
		err = r.store(ctx, l, tasks)
	}
	if err != nil {
		r.Log.Warn("no replacement can start until the ledger is written", "configMap", r.Namespace+"/"+snapshot.LedgerName, "error", err.Error())
		l, allowances = nil, make([]plan.Allowance, len(tasks))
	}
	for i, t := range tasks {
		if t.in.Allowance != allowances[i] {
			t.in.Allowance = allowances[i]
			r.replan(t)
		}
	}
	return l
}

// settle gives back what the pools turned out not to need.
func (r *run) settle(ctx context.Context, l *ledger, tasks []*task) {
	if l == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if err := r.store(ctx, l, tasks); err != nil && !kube.Raced(err) {
		r.Log.Warn("will try again", "configMap", r.Namespace+"/"+snapshot.LedgerName, "error", err.Error())
	}
}

func (r *run) store(ctx context.Context, l *ledger, tasks []*task) error {
	lines := map[string]int{}
	for _, t := range tasks {
		if t.reserved > 0 {
			lines[t.key.String()] = t.reserved
		}
	}
	if maps.Equal(lines, l.lines) {
		return nil
	}
	text, err := json.Marshal(lines)
	if err != nil {
		return err
	}
	l.lines, l.object.Data = lines, map[string]string{ledgerKey: string(text)}
	if l.object.ResourceVersion == "" {
		return r.Client.Create(ctx, l.object, kube.Owner)
	}
	return r.Client.Update(ctx, l.object, kube.Owner)
}

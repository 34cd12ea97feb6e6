// Package lease tells whether an operator is at work, and keeps one that has lost its lease from working.
package lease

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

const (
	// Duration is how long the standby waits for a leader that has gone silent.
	Duration = 15 * time.Second
	// RenewPeriod is how often the leader renews the lease.
	RenewPeriod = 2 * time.Second
	// RenewDeadline is how long it goes on trying.
	RenewDeadline = 10 * time.Second
	// ShardPrefix begins the name of a shard's lease.
	ShardPrefix = v1alpha1.ModuleName + "-shard-"
)

// Kind is that of the operator's lease.
var Kind = coordinationv1.SchemeGroupVersion.WithKind("Lease")

// Name is that of a shard's lease and Deployment, or of the default operator's.
func Name(shard string) string {
	if shard == "" {
		return v1alpha1.ModuleName
	}
	return ShardPrefix + shard
}

// Leads reports whether an operator holds a shard's lease. Where there is no lease, known is false.
func Leads(ctx context.Context, c *kube.Client, namespace, shard string) (leads, known bool, err error) {
	lease, err := c.Find(ctx, Kind, namespace, Name(shard))
	if lease == nil {
		return false, false, err
	}
	renewed, _ := time.Parse(time.RFC3339Nano, tree.Text(lease.Object, "spec", "renewTime")) // An unreadable time is long ago.
	held := tree.Text(lease.Object, "spec", "holderIdentity") != ""
	if !held || time.Since(renewed).Abs() < Duration {
		return held, true, nil
	}
	// This machine's clock may be the one that is wrong.
	time.Sleep(RenewPeriod + time.Second)
	later, err := c.Find(ctx, Kind, namespace, Name(shard))
	return later != nil && later.GetResourceVersion() != lease.GetResourceVersion(), later != nil, err
}

// Operators selects the Pods of the default operator and of the shards.
func Operators() client.ListOption {
	selector, _ := labels.Parse("app in (" + v1alpha1.ModuleName + ", " + v1alpha1.ModuleName + "-shard)") // It is constant.
	return client.MatchingLabelsSelector{Selector: selector}
}

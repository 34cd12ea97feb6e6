package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
)

func (p *plugin) listCommand() *cobra.Command {
	return p.listingCommand("list", "List the pools in the settings", func(ctx context.Context) error {
		var list v1alpha1.PoolRolloutList
		if err := p.client.List(ctx, &list, p.scope()); err != nil {
			return err
		}
		for i := range list.Items {
			list.Items[i].SetGroupVersionKind(v1alpha1.PoolRolloutKind)
			list.Items[i].ManagedFields = nil
		}
		err := printList(p, list.Items, p.none("pool of the settings"), "NAMESPACE POOL PHASE LOCK UPDATED REVISION", func(r v1alpha1.PoolRollout) row {
			s := &r.Status
			listed := row{cells: []any{r.Namespace, r.Name, s.Phase, lockState(s), fmt.Sprintf("%d/%d", s.UpdatedReplicas, s.Replicas), cmp.Or(revisions(s), "-")}}
			if s.Pending != nil || s.Phase == v1alpha1.PhaseFailed || s.Phase == v1alpha1.PhasePaused || s.Phase == v1alpha1.PhaseWaiting {
				listed.details = []string{s.Message}
			}
			return listed
		})
		p.warnOfSettings(ctx)
		shards := sets.New(fleet.DefaultShard)
		for _, listed := range list.Items {
			shards.Insert(listed.Status.Shard)
		}
		for _, shard := range sets.List(shards) {
			err = cmp.Or(err, p.checkOperator(ctx, shard))
		}
		return err
	})
}

// revisions shows where a pool is, and where it is going.
func revisions(status *v1alpha1.PoolRolloutStatus) string {
	names := []string{status.Revision, status.TargetRevision}
	if status.Pending != nil {
		names = append(names, status.Pending.Revision+" (waits)")
	}
	return strings.Join(slices.Compact(slices.DeleteFunc(names, func(name string) bool { return name == "" })), " → ")
}

// warnOfSettings tells those who may read the ModuleConfig that the pools do not follow it.
func (p *plugin) warnOfSettings(ctx context.Context) {
	config, _ := p.client.Find(ctx, moduleconfig.Kind, "", v1alpha1.ModuleName)
	if message := moduleconfig.Validate(config).Message(); message != "" {
		p.note("warning: %s", message)
	}
}

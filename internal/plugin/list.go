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
	return p.listingCommand("list", "List the pools in the settings", p.list)
}

func (p *plugin) list(ctx context.Context) error {
	var list v1alpha1.PoolRolloutList
	if err := p.client.List(ctx, &list, p.scope()); err != nil {
		return err
	}
	byShard := map[string]*v1alpha1.PoolRolloutStatus{fleet.DefaultShard: {}}
	for i := range list.Items {
		rollout := &list.Items[i]
		rollout.SetGroupVersionKind(v1alpha1.PoolRolloutKind)
		rollout.ManagedFields = nil
		if rollout.Status.Phase != "" {
			byShard[rollout.Status.Shard] = &rollout.Status
		}
	}
	err := printList(p, list.Items, p.none("pool of the settings"),
		"NAMESPACE POOL HEALTH READY SERVING PHASE LOCK UPDATED REVISION", listRow)
	p.warnOfOtherConfigs(ctx)
	// Only those who may read the ModuleConfig are told that the pools do not follow it.
	config, _ := p.moduleConfig(ctx)
	if message := moduleconfig.Validate(config).Message(); message != "" {
		p.note("warning: %s", message)
	}
	for _, shard := range sets.List(sets.KeySet(byShard)) {
		err = cmp.Or(err, p.checkOperator(ctx, byShard[shard]))
	}
	return err
}

func listRow(rollout v1alpha1.PoolRollout) row {
	s := &rollout.Status
	updated := fmt.Sprintf("%d/%d", s.UpdatedReplicas, s.Replicas)
	r := row{cells: []any{
		rollout.Namespace, rollout.Name, cmp.Or(s.Health.Status, "-"), fmt.Sprintf("%d/%d", s.ReadyReplicas, s.Replicas),
		cmp.Or(s.ServingRevision, "-"), s.Phase, lockState(s), updated, cmp.Or(revisions(s), "-"),
	}}
	if s.Health.Status == v1alpha1.Unhealthy {
		r.details = s.Health.Issues
	}
	if s.Pending != nil || s.Phase == v1alpha1.PhaseFailed || s.Phase == v1alpha1.PhasePaused || s.Phase == v1alpha1.PhaseWaiting {
		r.details = append(slices.Clip(r.details), s.Message)
	}
	return r
}

// warnOfOtherConfigs tells those who may list ModuleConfigs of one that has our settings under a name that nothing reads.
func (p *plugin) warnOfOtherConfigs(ctx context.Context) {
	configs, _ := p.client.All(ctx, moduleconfig.Kind)
	for i := range configs {
		if isMisnamed(&configs[i]) {
			p.note("warning: %s", misnamed(&configs[i]))
		}
	}
}

// revisions shows where a pool is, and where it is going.
func revisions(status *v1alpha1.PoolRolloutStatus) string {
	names := []string{status.Revision, status.TargetRevision}
	if status.Pending != nil {
		names = append(names, status.Pending.Revision+" (waits)")
	}
	return strings.Join(slices.Compact(slices.DeleteFunc(names, func(name string) bool { return name == "" })), " → ")
}

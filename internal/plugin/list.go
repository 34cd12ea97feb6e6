package plugin

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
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
		err := printList(p, list.Items, "No pool of the settings is here; -A looks in every namespace.",
			"NAMESPACE POOL PHASE LOCK REVISION TARGET UPDATED STALE READY", func(r v1alpha1.PoolRollout) []any {
				s := &r.Status
				return []any{r.Namespace, r.Name, s.Phase, lockState(s), cmp.Or(s.Revision, "-"), cmp.Or(s.TargetRevision, "-"),
					fmt.Sprintf("%d/%d", s.UpdatedReplicas, s.Replicas), s.StaleReplicas, s.ReadyReplicas}
			})
		return cmp.Or(err, p.checkOperator(ctx))
	})
}

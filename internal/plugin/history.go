package plugin

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

func (p *plugin) historyCommand() *cobra.Command {
	return p.withOutput(p.poolCommand("history POOL", "List a pool's last ten rollouts", p.history))
}

func (p *plugin) history(ctx context.Context, pool types.NamespacedName, _ []string) error {
	rollout, err := p.rollout(ctx, pool)
	if err != nil {
		return err
	}
	return printList(p, rollout.Status.History, "No rollout has ended yet.", "NUMBER REVISION OUTCOME AGE TOOK", historyRow)
}

func historyRow(o v1alpha1.Outcome) row {
	name := o.Revision.Name
	if o.Restart {
		name += " (restart)"
	}
	r := row{cells: []any{"#" + strconv.Itoa(o.Number), name, o.Outcome, age(o.FinishedAt.Time), o.FinishedAt.Sub(o.StartedAt.Time)}}
	add := func(label, text string) {
		if text != "" {
			r.details = append(r.details, label+text)
		}
	}
	add("images: ", strings.Join(revision.PinnedImages(&o.Revision), " "))
	if !o.Restart {
		add("", o.Revision.Changes)
	}
	add("approved by ", o.ApprovedBy)
	add("promoted by ", o.PromotedBy)
	add("undo by ", o.UndoneBy)
	add("", o.Message)
	return r
}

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
	return p.withOutput(p.poolsCommand("history", "List a pool's last ten rollouts", p.history))
}

// pastRollout names its pool only among several.
type pastRollout struct {
	Namespace string `json:"namespace,omitempty"`
	Pool      string `json:"pool,omitempty"`
	v1alpha1.Outcome
}

func (p *plugin) history(ctx context.Context, chosen selection) error {
	var list []pastRollout
	for _, pool := range chosen.pools {
		rollout, err := p.rollout(ctx, pool)
		if err != nil {
			return err
		}
		if !chosen.several {
			pool = types.NamespacedName{}
		}
		for _, past := range rollout.Status.History {
			list = append(list, pastRollout{pool.Namespace, pool.Name, past})
		}
	}
	header := "NUMBER REVISION OUTCOME AGE TOOK"
	if chosen.several {
		header = "NAMESPACE POOL " + header
	}
	return printList(p, list, "No rollout has ended yet.", header, func(past pastRollout) row {
		r := historyRow(past.Outcome)
		if chosen.several {
			r.cells = append([]any{past.Namespace, past.Pool}, r.cells...)
		}
		return r
	})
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

package plugin

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// outdated is a claimed sandbox on an older revision.
type outdated struct {
	Claim   string `json:"claim"`
	Sandbox string `json:"sandbox"`
	// Revision is empty where the sandbox has no marker.
	Revision string    `json:"revision"`
	Created  time.Time `json:"created"`
}

func (p *plugin) claimsCommand() *cobra.Command {
	return p.withOutput(p.poolCommand("claims POOL", "List the claimed sandboxes that run an older revision", func(ctx context.Context, pool types.NamespacedName, _ []string) error {
		object, err := p.rollout(ctx, pool)
		if err != nil {
			return err
		}
		claims := map[types.UID]bool{}
		err = p.client.Each(ctx, agentsandbox.Claim, func(claim *unstructured.Unstructured) {
			claims[claim.GetUID()] = tree.Text(claim.Object, "spec", "warmPoolRef", "name") == pool.Name
		}, client.InNamespace(pool.Namespace))
		if err != nil {
			return err
		}
		var list []outdated
		err = p.client.Each(ctx, agentsandbox.Sandbox, func(sandbox *unstructured.Unstructured) {
			owner, row := metav1.GetControllerOf(sandbox), snapshot.SandboxOf(sandbox)
			if owner != nil && claims[owner.UID] && rollout.Outdated(row, &object.Status) {
				list = append(list, outdated{owner.Name, row.Name, row.Marker, time.Unix(row.Created, 0).UTC()})
			}
		}, client.InNamespace(pool.Namespace))
		if err != nil {
			return err
		}
		return printList(p, list, "No claimed sandbox runs an older revision.", "CLAIM SANDBOX REVISION AGE", func(o outdated) row {
			return row{cells: []any{o.Claim, o.Sandbox, cmp.Or(o.Revision, "(older)"), age(o.Created)}}
		})
	}))
}

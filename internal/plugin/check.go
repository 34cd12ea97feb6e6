package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// checked is what `check` finds out about a pool.
type checked struct {
	Namespace string `json:"namespace"`
	Pool      string `json:"pool"`
	Template  string `json:"template"`
	// Revision is empty where the template does not exist.
	Revision       string   `json:"revision"`
	Members        int      `json:"members"`
	Stale          int      `json:"stale"`
	StaleRevisions []string `json:"staleRevisions"`

	judge revision.Judge
}

func (p *plugin) checkCommand() *cobra.Command {
	return p.listingCommand("check", "Find pools that hand out stale sandboxes; needs no operator", func(ctx context.Context) error {
		pools, err := p.check(ctx)
		if err != nil {
			return err
		}
		err = printList(p, pools, p.none("SandboxWarmPool"), "NAMESPACE POOL REVISION MEMBERS STALE", func(c *checked) row {
			stale := strconv.Itoa(c.Stale)
			if c.Stale > 0 {
				stale += " (" + strings.Join(c.StaleRevisions, ", ") + ")"
			}
			return row{cells: []any{c.Namespace, c.Pool, cmp.Or(c.Revision, "(no template)"), c.Members, stale}}
		})
		if i := slices.IndexFunc(pools, func(c *checked) bool { return c.Stale > 0 }); i >= 0 && err == nil {
			return fmt.Errorf("%w: see why with `kubectl sandbox-rollout diff %s -n %s`", errStale, pools[i].Pool, pools[i].Namespace)
		}
		return err
	})
}

func (p *plugin) check(ctx context.Context) ([]*checked, error) {
	templates := map[types.NamespacedName]revision.Template{}
	err := p.client.Each(ctx, agentsandbox.Template, func(object *unstructured.Unstructured) {
		templates[client.ObjectKeyFromObject(object)] = revision.Of(object)
	}, p.scope())
	if err != nil {
		return nil, err
	}

	var list []*checked
	pools := map[types.NamespacedName]*checked{}
	err = p.client.Each(ctx, agentsandbox.Pool, func(object *unstructured.Unstructured) {
		row := snapshot.PoolOf(object)
		if row.Role == v1alpha1.RolePreflight {
			return
		}
		c := &checked{Namespace: row.Namespace, Pool: row.Name, Template: row.Template, StaleRevisions: []string{}}
		if template, ok := templates[types.NamespacedName{Namespace: row.Namespace, Name: row.Template}]; ok {
			c.Revision, c.judge.Live = template.Name, &template
		}
		list, pools[row.Key()] = append(list, c), c
	}, p.scope())
	if err != nil {
		return nil, err
	}

	// An operator, where there is one, can also ask admission, and so has the better verdict under a webhook.
	var rollouts v1alpha1.PoolRolloutList
	_ = p.client.List(ctx, &rollouts, p.scope())
	for _, rollout := range rollouts.Items {
		if c := pools[client.ObjectKeyFromObject(&rollout)]; c != nil {
			c.judge.Earlier = rollout.Status.Members
		}
	}

	return list, p.client.Each(ctx, agentsandbox.Sandbox, func(object *unstructured.Unstructured) {
		row := snapshot.SandboxOf(object)
		if c := pools[types.NamespacedName{Namespace: row.Namespace, Name: row.Pool}]; c != nil && !row.Deleting && !row.Lent {
			c.count(row)
		}
	}, p.scope(), client.HasLabels{agentsandbox.PoolLabel})
}

func (c *checked) count(row *snapshot.Sandbox) {
	c.Members++
	if fingerprint, _ := c.judge.Fingerprint(row.Built.Value()); c.judge.Live == nil || fingerprint != c.judge.Live.Fingerprint {
		c.Stale++
		if name := revision.Name("", row.Marker, fingerprint); !slices.Contains(c.StaleRevisions, name) {
			c.StaleRevisions = append(c.StaleRevisions, name)
		}
	}
}

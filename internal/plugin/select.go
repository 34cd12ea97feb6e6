package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
)

// selection is the pools that a command is for.
type selection struct {
	pools []types.NamespacedName
	// several is true unless one pool was named. It decides the form of the output, whatever a selector happens to find.
	several bool
}

// poolsCommand is one for the pools that are named, or that -l and -A select.
func (p *plugin) poolsCommand(name, short string, run func(context.Context, selection) error) *cobra.Command {
	var selector string
	command := &cobra.Command{
		Use: name + " [POOL...]", Short: short, ValidArgsFunction: p.completePools,
		RunE: func(cmd *cobra.Command, names []string) error {
			named, selected := len(names) > 0, selector != "" || p.allNamespaces
			if named == selected {
				return errors.New("either name pools, or select them with -l or -A")
			}
			err := p.connect()
			chosen := selection{several: len(names) != 1}
			for _, name := range names {
				chosen.pools = append(chosen.pools, p.poolNamed(name))
			}
			if selected && err == nil {
				chosen.pools, err = p.selectPools(cmd.Context(), selector)
			}
			if err != nil {
				return err
			}
			return run(cmd.Context(), chosen)
		},
	}
	command.Flags().StringVarP(&selector, "selector", "l", "", "select by the SandboxWarmPools' labels")
	p.takesAllNamespaces(command, "select in every namespace")
	return command
}

func (p *plugin) selectPools(ctx context.Context, selector string) (pools []types.NamespacedName, err error) {
	var list v1alpha1.PoolRolloutList
	if err := p.client.List(ctx, &list, p.scope()); err != nil {
		return nil, err
	}
	for _, rollout := range list.Items {
		if rollout.Status.Phase != "" {
			pools = append(pools, client.ObjectKeyFromObject(&rollout))
		}
	}
	if selector != "" {
		parsed, err := labels.Parse(selector)
		if err != nil {
			return nil, fmt.Errorf("-l: %w", err)
		}
		matches := map[types.NamespacedName]bool{}
		err = p.client.Each(ctx, agentsandbox.Pool, func(pool *unstructured.Unstructured) {
			matches[client.ObjectKeyFromObject(pool)] = true
		}, p.scope(), client.MatchingLabelsSelector{Selector: parsed})
		if err != nil {
			return nil, err
		}
		pools = slices.DeleteFunc(pools, func(pool types.NamespacedName) bool { return !matches[pool] })
	}
	if len(pools) == 0 {
		return nil, errors.New("that selects no pool of the settings: see `kubectl sandbox-rollout list -A`")
	}
	return pools, nil
}

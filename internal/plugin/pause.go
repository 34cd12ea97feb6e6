package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func paused(spec *v1alpha1.PoolRolloutSpec) bool {
	return spec.Pause && (spec.PauseUntil == nil || time.Now().Before(spec.PauseUntil.Time))
}

// edit returns the fields to set, or nil for none, and what to tell the user.
type edit func(*v1alpha1.PoolRolloutSpec) (fields tree.Map, done string)

func (p *plugin) pauseCommand() *cobra.Command {
	var reason string
	var length time.Duration
	pause := func(spec *v1alpha1.PoolRolloutSpec) (tree.Map, string) {
		// A pause for a time must not cut short one that someone else has set.
		lastsLonger := spec.PauseUntil == nil || (length > 0 && time.Until(spec.PauseUntil.Time) > length)
		if paused(spec) && lastsLonger {
			return nil, "is already paused, and stays so"
		}
		fields := tree.Map{"pause": true, "pauseUntil": nil}
		if reason != "" || !paused(spec) {
			fields["pauseReason"] = reason
		}
		if length == 0 {
			return fields, "is paused"
		}
		until := time.Now().Add(length).UTC().Format(time.RFC3339)
		fields["pauseUntil"] = until
		return fields, "is paused until " + until
	}
	command := p.poolsCommand("pause", "Stop replacing members and changing templates", pause)
	command.Flags().StringVar(&reason, "reason", "", "why, for whoever looks at the pool")
	command.Flags().DurationVar(&length, "for", 0, "end the pause after this long, such as 2h")
	command.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("for") && length < time.Second {
			return errors.New("--for must be a second or more: leave it out to pause until someone resumes")
		}
		return nil
	}
	return command
}

func (p *plugin) resumeCommand() *cobra.Command {
	return p.poolsCommand("resume", "Go on after a pause", func(spec *v1alpha1.PoolRolloutSpec) (tree.Map, string) {
		if !paused(spec) {
			return nil, "is not paused, so nothing was changed"
		}
		return tree.Map{"pause": nil, "pauseUntil": nil, "pauseReason": nil}, "is resumed"
	})
}

// poolsCommand is one that edits the pools that are named, or that -l and -A select.
func (p *plugin) poolsCommand(name, short string, change edit) *cobra.Command {
	var selector string
	command := &cobra.Command{
		Use: name + " [POOL...]", Short: short, ValidArgsFunction: p.completePools,
		RunE: func(cmd *cobra.Command, names []string) error {
			named, selected := len(names) > 0, selector != "" || p.allNamespaces
			if named == selected {
				return errors.New("either name pools, or select them with -l or -A")
			}
			if err := p.connect(); err != nil {
				return err
			}
			pools, err := p.selectPools(cmd.Context(), names, selector)
			if err != nil {
				return err
			}
			return p.editPools(cmd.Context(), pools, change)
		},
	}
	command.Flags().StringVarP(&selector, "selector", "l", "", "select by the SandboxWarmPools' labels")
	p.takesAllNamespaces(command, "select in every namespace")
	return command
}

// selectPools fails if any name is wrong, before anything is written.
func (p *plugin) selectPools(ctx context.Context, names []string, selector string) (pools []v1alpha1.PoolRollout, err error) {
	for _, name := range names {
		o, err := p.currentStatus(ctx, p.poolNamed(name))
		if err != nil {
			return nil, err
		}
		pools = append(pools, o.rollout)
	}
	if len(names) > 0 {
		return pools, nil
	}
	var list v1alpha1.PoolRolloutList
	if err := p.client.List(ctx, &list, p.scope()); err != nil {
		return nil, err
	}
	pools = list.Items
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
		pools = slices.DeleteFunc(pools, func(pool v1alpha1.PoolRollout) bool { return !matches[client.ObjectKeyFromObject(&pool)] })
	}
	if len(pools) == 0 {
		return nil, errors.New("that selects no pool of the settings: see `kubectl sandbox-rollout list -A`")
	}
	return pools, nil
}

// editPools writes to all before it waits for any, and goes on past a pool that refuses.
func (p *plugin) editPools(ctx context.Context, pools []v1alpha1.PoolRollout, change edit) error {
	var failures []error
	done := make([]string, len(pools))
	for i, pool := range pools {
		fields, says := change(&pool.Spec)
		if fields != nil {
			if err := p.ask(ctx, client.ObjectKeyFromObject(&pool), fields); err != nil {
				failures = append(failures, fmt.Errorf("pool %s/%s is unchanged: %w", pool.Namespace, pool.Name, err))
				continue
			}
		}
		done[i] = says
	}
	for i, pool := range pools {
		if done[i] == "" {
			continue
		}
		if err := p.report(ctx, client.ObjectKeyFromObject(&pool), done[i]); err != nil {
			return errors.Join(append(failures, err)...)
		}
	}
	return errors.Join(failures...)
}

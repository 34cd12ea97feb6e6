package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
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
	command := p.pausingCommand("pause", "Stop replacing members and changing templates", pause)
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
	return p.pausingCommand("resume", "Go on after a pause", func(spec *v1alpha1.PoolRolloutSpec) (tree.Map, string) {
		if !paused(spec) {
			return nil, "is not paused, so nothing was changed"
		}
		return tree.Map{"pause": nil, "pauseUntil": nil, "pauseReason": nil}, "is resumed"
	})
}

// pausingCommand asks no question, because a pause changes no member, and has to work in a hurry.
func (p *plugin) pausingCommand(name, short string, change edit) *cobra.Command {
	return p.poolsCommand(name, short, func(ctx context.Context, chosen selection) error {
		// A wrong name fails before anything is written.
		var pools []v1alpha1.PoolRollout
		for _, pool := range chosen.pools {
			rollout, err := p.rollout(ctx, pool)
			if err != nil {
				var o *observation
				o, err = p.currentStatus(ctx, pool)
				if err != nil {
					return err
				}
				rollout = &o.rollout
			}
			pools = append(pools, *rollout)
		}
		return p.editPools(ctx, pools, change)
	})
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

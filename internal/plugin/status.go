package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

type statusOptions struct {
	wait, watch bool
	revision    string
	timeout     time.Duration
}

func (p *plugin) statusCommand() *cobra.Command {
	var options statusOptions
	command := p.poolCommand("status POOL", "Show a pool, and follow its rollout while that moves", func(ctx context.Context, pool types.NamespacedName, _ []string) error {
		return p.status(ctx, pool, options)
	})
	command.Flags().BoolVar(&options.wait, "wait", false, "exit with 0 once the latest edit has rolled out, and with 1 when it fails")
	command.Flags().StringVar(&options.revision, "revision", "", "wait for this revision, which may not have been applied yet")
	command.Flags().DurationVar(&options.timeout, "timeout", time.Hour, "give up after this long; 0 is never")
	command.Flags().BoolVarP(&options.watch, "watch", "w", true, "follow the rollout; with =false, print once")
	return p.withOutput(command)
}

func (p *plugin) status(ctx context.Context, pool types.NamespacedName, options statusOptions) error {
	if options.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, options.timeout)
		defer cancel()
	}
	waits := options.wait || options.revision != ""
	screen := newScreen(p.Out)
	var last *observation
	err := p.follow(ctx, pool, func(o *observation) (bool, error) {
		if last = o; p.format == "" {
			screen.show(o)
		}
		if waits {
			return p.rolledOut(ctx, o, options.revision)
		}
		moving := slices.Contains([]v1alpha1.Phase{v1alpha1.PhasePreflight, v1alpha1.PhaseRolling, v1alpha1.PhaseVerifying}, o.rollout.Status.Phase)
		return !options.watch || p.format != "" || (o.current && !moving), nil
	})
	if last == nil {
		return err
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("pool %s has not rolled out %s within %s: %s", pool, cmp.Or(options.revision, "the latest edit"), options.timeout, summary(last))
	}
	if p.format != "" {
		err = cmp.Or(err, p.encode(last.rollout))
	}
	if err == nil && !waits {
		err = p.checkOperator(ctx)
	}
	return err
}

// rolledOut is the test of --wait. The revision may be empty.
func (p *plugin) rolledOut(ctx context.Context, o *observation, revision string) (bool, error) {
	status := &o.rollout.Status
	switch {
	case o.verdict.Refused:
		return false, errors.New(o.verdict.Message())
	case o.left && o.current:
		return false, fmt.Errorf("pool %s/%s is not in the settings: %s", o.rollout.Namespace, o.rollout.Name, status.Message)
	case o.config == nil && !o.left && revision == "" && status.Memory.Granted != nil:
		return false, errors.New("you may not read the ModuleConfig, so the latest edit cannot be told from the one before: pass --revision")
	case !o.current:
		return false, nil
	case status.Phase == v1alpha1.PhaseFailed && (revision == "" || revision == status.TargetRevision || revision == wanted(o.entry)):
		return false, fmt.Errorf("pool %s/%s: %s", o.rollout.Namespace, o.rollout.Name, status.Message)
	case revision != "" && status.Revision == revision:
		return !status.Locked && status.Memory.Awaits == nil && (status.Pending == nil || status.Pending.Revision != revision), nil
	case status.Pending != nil && (revision == "" || revision == status.Pending.Revision):
		return false, p.upstreamFailure(ctx, o, status.Pending.ID)
	}
	restarting := status.Memory.Progress != nil && (o.entry == nil || o.entry.Strategy.MaxAge == 0)
	return revision == "" && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) && !restarting, nil
}

func wanted(entry *settings.Pool) string {
	if entry == nil || entry.Source == nil {
		return ""
	}
	return entry.Source.Name
}

// upstreamFailure finds a pool that has failed the template which this one waits for it to pass.
func (p *plugin) upstreamFailure(ctx context.Context, o *observation, source string) error {
	if o.entry == nil {
		return nil
	}
	entries, seen := fleet.Select(o.verdict.Settings).Named, map[types.NamespacedName]bool{}
	for queue := []*settings.Pool{o.entry}; len(queue) > 0; queue = queue[1:] {
		after := queue[0].After
		if after == nil || (after.Require == settings.Any && len(after.Previous) > 1) {
			continue
		}
		for _, key := range after.Previous {
			if seen[key] {
				continue
			}
			seen[key] = true
			upstream, err := p.rollout(ctx, key)
			if err != nil {
				continue
			}
			memory := &upstream.Status.Memory
			if rollout := memory.Rollout; rollout != nil && rollout.Failure != nil && rollout.Target.Source == source &&
				memory.Settings == entries[key].Checksum && upstream.Generation == upstream.Status.ObservedGeneration {
				return fmt.Errorf("pool %s, which goes first: %s", key, upstream.Status.Message)
			}
			queue = append(queue, entries[key])
		}
	}
	return nil
}

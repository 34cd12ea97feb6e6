package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/diagnose"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

type statusOptions struct {
	wait, watch, stopAtApproval bool
	revision                    string
	timeout                     time.Duration
}

func (p *plugin) statusCommand() *cobra.Command {
	var options statusOptions
	command := p.poolCommand("status POOL", "Show a pool, and follow its rollout", func(ctx context.Context, pool types.NamespacedName, _ []string) error {
		return p.status(ctx, pool, options)
	})
	command.Flags().BoolVar(&options.wait, "wait", false, "exit with 0 once the latest edit has rolled out, and with 1 when it fails")
	command.Flags().StringVar(&options.revision, "revision", "", "wait for this revision, which may not have been applied yet")
	command.Flags().DurationVar(&options.timeout, "timeout", time.Hour, "give up after this long; 0 is never")
	command.Flags().BoolVarP(&options.watch, "watch", "w", true, "follow the rollout; with =false, print once")
	command.Flags().BoolVar(&options.stopAtApproval, "stop-at-approval", false, "stop waiting when only an approval is missing (default: on with --detailed-exit-code)")
	command.PreRun = func(cmd *cobra.Command, _ []string) {
		if !cmd.Flags().Changed("stop-at-approval") {
			options.stopAtApproval = p.detailedExitCode
		}
	}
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
	err := p.poll(ctx, pool, func(o *observation) (bool, error) {
		if p.format == "" {
			o.preflightLog = p.preflightLog(ctx, o, last)
			screen.show(o)
		}
		last = o
		if waits {
			done, err := p.rolledOut(ctx, o, options)
			// A status that no operator keeps is no pass.
			return done && p.checkOperator(ctx, o.rollout.Status.Shard) == nil, err
		}
		moving := slices.Contains([]v1alpha1.Phase{v1alpha1.PhasePreflight, v1alpha1.PhaseCanary, v1alpha1.PhaseRolling, v1alpha1.PhaseVerifying}, o.rollout.Status.Phase)
		return !options.watch || p.format != "" || (o.current && !moving), nil
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		said := "the API server has not answered"
		if last != nil {
			said = summary(last)
		}
		err = withCode(exitTimedOut, "pool %s has not rolled out %s within %s: %s", pool, cmp.Or(options.revision, "the latest edit"), options.timeout, said)
	}
	if last == nil {
		return err
	}
	if p.format != "" {
		err = cmp.Or(err, p.encode(last.rollout))
	}
	if err == nil && !waits {
		err = p.checkOperator(ctx, last.rollout.Status.Shard)
	}
	return err
}

// preflightLog reads that of a failed preflight with the user's own rights, or says why it cannot. The last observation may be nil.
func (p *plugin) preflightLog(ctx context.Context, o, last *observation) string {
	pod := o.rollout.Status.PreflightPod
	if pod == "" {
		return ""
	}
	if last != nil && last.rollout.Status.PreflightPod == pod && last.preflightLog != "" {
		return last.preflightLog
	}
	log, err := diagnose.Log(ctx, p.client, types.NamespacedName{Namespace: o.rollout.Namespace, Name: pod})
	switch {
	case apierrors.IsForbidden(err):
		return "(not shown, because you may not read Pod " + pod + " or its log)"
	case err != nil:
		return fmt.Sprintf("(that of Pod %s cannot be read: %v)", pod, err)
	}
	return log
}

// rolledOut is the test of --wait.
func (p *plugin) rolledOut(ctx context.Context, o *observation, options statusOptions) (bool, error) {
	status, revision := &o.rollout.Status, options.revision
	switch {
	case o.verdict.Refused:
		return false, withCode(exitFailed, "%s", o.verdict.Message())
	case o.left && o.current:
		return false, fmt.Errorf("pool %s/%s is not in the settings: %s", o.rollout.Namespace, o.rollout.Name, status.Message)
	case o.config == nil && !o.left && revision == "" && status.DeletionPolicy != "":
		return false, withCode(exitForbidden, "you may not read the ModuleConfig, so the latest edit cannot be told from the one before: pass --revision")
	case o.templateHidden && revision == "" && wanted(o.entry) == "":
		return false, withCode(exitForbidden, "you may not read the pool's SandboxTemplate, so the latest edit cannot be told from the one before: pass --revision")
	case !o.current:
		return false, nil
	case status.Phase == v1alpha1.PhaseFailed && (revision == "" || revision == status.TargetRevision || revision == wanted(o.entry) || status.Reason == v1alpha1.ReasonInvalidSettings):
		return false, withCode(exitFailed, "pool %s: %s", o.key(), status.Message)
	case revision != "" && status.Revision == revision:
		return !status.Locked && !status.Applying && (status.Pending == nil || status.Pending.Revision != revision), nil
	case status.Pending != nil && (revision == "" || revision == status.Pending.Revision):
		if options.stopAtApproval && status.Reason == v1alpha1.ReasonAwaitingApproval {
			return false, withCode(exitAwaitingApproval, "pool %s: %s", o.key(), status.Message)
		}
		return false, p.previousStageFailure(ctx, o, status.Pending)
	}
	restarting := status.Rollout != nil
	return revision == "" && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) && !restarting, nil
}

func wanted(entry *settings.Pool) string {
	if entry == nil || entry.Source == nil || entry.Follows() != nil {
		return ""
	}
	return entry.Source.Name
}

// previousStageFailure finds a pool that has failed the template which this one waits for it to pass.
func (p *plugin) previousStageFailure(ctx context.Context, o *observation, pending *v1alpha1.Pending) error {
	if o.entry == nil {
		return nil
	}
	entries, seen := catalog.New(o.verdict.Settings).Named, map[types.NamespacedName]bool{}
	// A guarded pool waits for a name, and its previous stage may have no entry that names it.
	waitsFor := func(revision v1alpha1.Revision) bool {
		return revision.Source == pending.ID || (!o.entry.Managed() && revision.Name == pending.Revision)
	}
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
			earlier, err := p.rollout(ctx, key)
			if err != nil {
				continue
			}
			status := &earlier.Status
			failed := status.Reason == v1alpha1.ReasonInvalidSettings ||
				(status.Rollout != nil && status.Rollout.Failed && waitsFor(status.Rollout.Target))
			passed := status.LastGood != nil && waitsFor(status.LastGood.Revision)
			entry := cmp.Or(entries[key], &settings.Pool{Checksum: status.Observed.Entry})
			if failed && !passed && status.Observed.Entry == entry.Checksum && earlier.Generation == status.ObservedGeneration {
				return withCode(exitFailed, "pool %s, which goes first: %s", key, earlier.Status.Message)
			}
			queue = append(queue, entry)
		}
	}
	return nil
}

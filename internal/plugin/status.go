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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/diagnose"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

var movingPhases = []v1alpha1.Phase{v1alpha1.PhasePreflight, v1alpha1.PhaseCanary, v1alpha1.PhaseRolling, v1alpha1.PhaseVerifying}

// statusRun is a run of `status`.
type statusRun struct {
	*plugin
	wait, watch, stopAtApproval bool
	revision                    string
	timeout                     time.Duration
}

func (p *plugin) statusCommand() *cobra.Command {
	s := &statusRun{plugin: p}
	command := p.poolsCommand("status", "Show whether a pool serves claims, and follow its rollout", s.run)
	flags := command.Flags()
	flags.BoolVar(&s.wait, "wait", false, "exit with 0 once the latest edit has rolled out, and with 1 when it fails")
	flags.StringVar(&s.revision, "revision", "", "wait for this revision, which may not have been applied yet")
	flags.DurationVar(&s.timeout, "timeout", time.Hour, "give up after this long; 0 is never")
	flags.BoolVarP(&s.watch, "watch", "w", true, "follow the rollout; with =false, print once")
	flags.BoolVar(&s.stopAtApproval, "stop-at-approval", false,
		"stop waiting when only an approval is missing (default: on with --detailed-exit-code)")
	command.PreRun = func(*cobra.Command, []string) {
		if !flags.Changed("stop-at-approval") {
			s.stopAtApproval = p.detailedExitCode
		}
	}
	return p.withOutput(command)
}

// run takes several pools one after the other, under one timeout. Unless it waits, it then shows each once.
func (s *statusRun) run(ctx context.Context, chosen selection) (errs error) {
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	s.watch = s.watch && !chosen.several
	var shown []v1alpha1.PoolRollout
	for _, pool := range chosen.pools {
		if chosen.several && s.format == "" {
			s.say("%s", pool)
		}
		last, err := s.follow(ctx, pool)
		if errs = errors.Join(errs, err); last != nil {
			shown = append(shown, last.rollout)
		}
		if ctx.Err() != nil {
			break
		}
	}
	switch {
	case s.format != "" && chosen.several:
		return errors.Join(errs, s.encode(itemsOf(shown)))
	case s.format != "" && len(shown) > 0:
		return errors.Join(errs, s.encode(shown[0]))
	}
	return errs
}

// follow returns the last observation, if there has been one.
func (s *statusRun) follow(ctx context.Context, pool types.NamespacedName) (*observation, error) {
	waits := s.wait || s.revision != ""
	screen := newScreen(s.Out)
	var last *observation
	err := s.poll(ctx, pool, func(o *observation) (bool, error) {
		if s.format == "" {
			o.preflightLog = s.preflightLog(ctx, o, last)
			screen.show(o)
		}
		last = o
		if waits {
			done, err := s.rolledOut(ctx, o)
			// A status that no operator keeps is no pass.
			return done && s.checkOperator(ctx, &o.rollout.Status) == nil, err
		}
		moving := slices.Contains(movingPhases, o.rollout.Status.Phase)
		return !s.watch || s.format != "" || (o.current && !moving), nil
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		said := "the API server has not answered"
		if last != nil {
			said = summary(last)
		}
		err = withCode(exitTimedOut, "pool %s has not rolled out %s within %s: %s",
			pool, cmp.Or(s.revision, "the latest edit"), s.timeout, said)
	}
	if last != nil && err == nil && !waits {
		err = s.checkOperator(ctx, &last.rollout.Status)
	}
	return last, err
}

// startsTooLate fails a wait that could only time out. The time may be nil.
func (s *statusRun) startsTooLate(ctx context.Context, o *observation, start *metav1.Time) error {
	if end, limited := ctx.Deadline(); !limited || start == nil || start.Time.Before(end) {
		return nil
	}
	return withCode(exitTimedOut, "pool %s starts at %s, which is later than the timeout of %s, because of a window, a freeze "+
		"or a soak: %s. Raise --timeout, or run `promote`",
		o.key(), start.UTC().Format(time.RFC3339), s.timeout, o.rollout.Status.Message)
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
func (s *statusRun) rolledOut(ctx context.Context, o *observation) (bool, error) {
	status := &o.rollout.Status
	revision := s.revision
	latest := revision == ""
	const passRevision = "you may not read %s, so the latest edit cannot be told from the one before: pass --revision"
	failureCounts := latest || revision == status.TargetRevision || revision == wanted(o.entry) ||
		status.Reason == v1alpha1.ReasonInvalidSettings
	switch {
	case o.verdict.Refused:
		return false, withCode(exitFailed, "%s", o.verdict.Message())
	case o.left && o.current:
		return false, fmt.Errorf("pool %s is not in the settings: %s", o.key(), status.Message)
	case o.entry == nil && !o.left && latest && status.DeletionPolicy != "":
		return false, withCode(exitForbidden, passRevision, "the ModuleConfig")
	case o.templateHidden && latest && wanted(o.entry) == "":
		return false, withCode(exitForbidden, passRevision, "the pool's SandboxTemplate")
	case !o.current:
		return false, nil
	case !latest && status.Reason == v1alpha1.ReasonUndone && revision != status.TargetRevision:
		return status.ServingRevision == revision, nil
	case status.Phase == v1alpha1.PhaseFailed && failureCounts:
		return false, withCode(exitFailed, "pool %s: %s", o.key(), status.Message)
	case !latest && status.Revision == revision:
		return !status.Locked && !status.Applying && (status.Pending == nil || status.Pending.Revision != revision), nil
	case status.Pending != nil && (latest || revision == status.Pending.Revision):
		if s.stopAtApproval && status.Reason == v1alpha1.ReasonAwaitingApproval {
			return false, withCode(exitAwaitingApproval, "pool %s: %s", o.key(), status.Message)
		}
		return false, cmp.Or(s.startsTooLate(ctx, o, status.Pending.Until), s.previousStageFailure(ctx, o, status.Pending))
	case status.Rollout != nil && failureCounts:
		return false, s.startsTooLate(ctx, o, status.Rollout.StartsAt)
	}
	restarting := status.Rollout != nil
	return latest && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) && !restarting, nil
}

// wanted returns the name of the revision that an entry asks for, where the entry alone tells it.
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
	entries := catalog.New(o.verdict.Settings).Named
	seen := map[types.NamespacedName]bool{}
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
			current := status.Observed.Entry == entry.Checksum && earlier.Generation == status.ObservedGeneration
			if failed && !passed && current {
				return withCode(exitFailed, "pool %s, which goes first: %s", key, status.Message)
			}
			queue = append(queue, entry)
		}
	}
	return nil
}

package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

func (p *plugin) undoCommand() *cobra.Command {
	var to string
	var dryRun bool
	command := p.poolCommand("undo POOL", "Put a managed pool's last good revision back in the ModuleConfig", func(ctx context.Context, pool types.NamespacedName, _ []string) error {
		return p.undo(ctx, pool, to, dryRun)
	})
	command.Flags().StringVar(&to, "to-revision", "", "a revision's name, or a number from the history")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "print the ModuleConfig, to commit, and change nothing")
	return command
}

func (p *plugin) undo(ctx context.Context, pool types.NamespacedName, to string, dryRun bool) error {
	o, err := p.currentStatus(ctx, pool)
	switch {
	case err != nil:
		return err
	case o.left:
		return unknownPool(pool)
	case o.config == nil:
		return fmt.Errorf("undo edits ModuleConfig %s, which you may not read: ask an administrator, or use abort", v1alpha1.ModuleName)
	case o.entry == nil:
		return errors.New(o.verdict.Message())
	case o.entry.Source == nil:
		return fmt.Errorf("pool %s is watched, so its template is not ours to change: revert it where it is owned; `kubectl sandbox-rollout diff` shows the change", pool)
	}
	revision, err := undoTarget(o, to)
	if err != nil {
		return err
	}
	content, err := store.LoadContent(ctx, p.client, pool, revision.Content)
	if err != nil {
		return err
	}

	values := moduleconfig.SettingsOf(o.config)
	if tree.Object(values, "templates")[o.entry.Template], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&content.Template); err != nil {
		return err
	}
	entries := o.verdict.Settings.Pools
	entry := tree.Object(tree.Get[[]any](values, "pools")[slices.Index(entries, o.entry)])
	if delete(entry, "overrides"); len(content.Overrides) > 0 {
		entry["overrides"] = content.Overrides
	}
	if verdict := moduleconfig.Validate(o.config); verdict.Refused || len(verdict.Problems) > len(o.verdict.Problems) {
		return fmt.Errorf("going back to %s would break the settings, so edit them by hand: %s", revision.Name, settings.Summary(verdict.Problems))
	}

	others := slices.DeleteFunc(slices.Clone(entries), func(other *settings.Pool) bool { return other == o.entry || other.Template != o.entry.Template })
	if len(others) > 0 && settings.NewSource(content.Template).ID != o.entry.Source.ID {
		p.note("warning: this changes templates.%s for every pool that is built from it: %d more, such as %s", o.entry.Template, len(others), others[0].Key())
	}
	if dryRun {
		return p.encode(newModuleConfig(values))
	}
	if err := p.client.Update(ctx, o.config); err != nil {
		return fmt.Errorf("updating ModuleConfig %s: %w", v1alpha1.ModuleName, err)
	}
	if mark := snapshot.OwnershipOf(o.config).TrackedBy; mark != "" {
		p.note("warning: Git owns the ModuleConfig (it has %s), and the next sync will take this back: revert the commit too", mark)
	}
	p.say("templates.%s is back at %s", o.entry.Template, revision.Name)
	return nil
}

func undoTarget(o *observation, to string) (*v1alpha1.Revision, error) {
	status := &o.rollout.Status
	switch passed := status.Memory.Passed; {
	case to != "":
		return findRevision(&o.rollout, to)
	case passed != nil && (status.Pending != nil || status.Reason == v1alpha1.ReasonInvalidSettings):
		// The edit to undo has not become the target.
		return &passed.Revision, nil
	}
	return previous(&o.rollout)
}

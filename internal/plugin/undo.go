package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func (p *plugin) undoCommand() *cobra.Command {
	var to string
	var dryRun bool
	command := p.poolCommand("undo POOL", "Go back to the revision before this one",
		func(ctx context.Context, pool types.NamespacedName, _ []string) error {
			return p.undo(ctx, pool, to, dryRun)
		})
	command.Flags().StringVar(&to, "to-revision", "", "a revision's name, or a number from the history")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "change nothing; for a managed pool, print the ModuleConfig")
	return command
}

func (p *plugin) undo(ctx context.Context, pool types.NamespacedName, to string, dryRun bool) error {
	o, err := p.currentStatus(ctx, pool)
	switch {
	case err != nil:
		return err
	case o.left:
		return unknownPool(pool)
	case o.rollout.Status.Observed.Source != "":
		return p.undoGuarded(ctx, o, to, dryRun)
	case o.config == nil && o.rollout.Status.DeletionPolicy == "", o.entry != nil && o.entry.Source == nil:
		return fmt.Errorf("pool %s is watched, so its template is not ours to change: revert it where it is owned; "+
			"`kubectl sandbox-rollout diff` shows the change", pool)
	case o.config == nil:
		return withCode(exitForbidden, "undo edits ModuleConfig %s, which you may not read: ask an administrator, or use abort",
			v1alpha1.ModuleName)
	case o.entry == nil:
		return errors.New(o.verdict.Message())
	}
	revision, err := undoTarget(o, to)
	if err != nil {
		return err
	}
	if now := target(&o.rollout.Status); now != nil && now.Content == revision.Content && now.Digest != revision.Digest {
		// They differ only in a ConfigMap or a digest, which the settings do not hold.
		return p.undoInPlace(ctx, o, revision, dryRun)
	}
	changed, err := p.putBack(ctx, o, revision)
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range changed {
		names = append(names, entry.Key().String())
	}
	p.note("This takes templates.%s from %s back to %s, for %s.",
		o.entry.Template, o.entry.Source.Name, revision.Name, strings.Join(names, ", "))
	if dryRun {
		return p.encode(newModuleConfig(moduleconfig.SettingsOf(o.config)))
	}
	if err := p.applyUndo(ctx, o, changed); err != nil {
		return fmt.Errorf("updating ModuleConfig %s: %w", v1alpha1.ModuleName, err)
	}
	if mark := snapshot.OwnershipOf(o.config).TrackedBy; mark != "" {
		p.note("warning: Git owns the ModuleConfig (it has %s), and the next sync will take this back: revert the commit too", mark)
	}
	p.say("templates.%s is back at %s", o.entry.Template, revision.Name)
	return nil
}

func (p *plugin) undoGuarded(ctx context.Context, o *observation, to string, dryRun bool) error {
	status := &o.rollout.Status
	back, err := previous(&o.rollout)
	switch {
	case to != "":
		back, err = findRevision(&o.rollout, to)
	case status.Rollout != nil && status.Rollout.Failed && status.LastGood != nil &&
		status.ServingRevision == status.LastGood.Revision.Name:
		return fmt.Errorf("pool %s has gone back to %s already: "+
			"to go further, pass --to-revision with one from `kubectl sandbox-rollout history %s -n %s`",
			o.key(), status.ServingRevision, o.rollout.Name, o.rollout.Namespace)
	}
	if err != nil {
		return err
	}
	return p.undoInPlace(ctx, o, back, dryRun)
}

// undoInPlace has the operator take the pool back, while its source stays as it is.
func (p *plugin) undoInPlace(ctx context.Context, o *observation, back *v1alpha1.Revision, dryRun bool) error {
	status := &o.rollout.Status
	passed := slices.ContainsFunc(status.History, func(past v1alpha1.Outcome) bool {
		return past.Outcome == v1alpha1.OutcomeSucceeded && past.Revision.Digest == back.Digest
	})
	switch now := cmp.Or(target(status), back); {
	case now.Digest == back.Digest:
		return fmt.Errorf("%s is what pool %s is due to be on, so there is nothing to undo. %s", back.Name, o.key(), summary(o))
	case (!passed && cmp.Or(status.LastGood, &v1alpha1.LastGood{}).Revision.Digest != back.Digest) || now.Template != back.Template:
		return fmt.Errorf("pool %s has not passed %s on its present template, so it cannot go back to that", o.key(), back.Name)
	case status.Reason == v1alpha1.ReasonInvalidSettings || paused(&o.rollout.Spec):
		return cmp.Or(refuseIfPaused("go back", o), fmt.Errorf("pool %s cannot move until this is corrected: %s", o.key(), status.Message))
	}
	for _, pin := range back.Pins {
		if pin.Kind != v1alpha1.KindConfigMap {
			continue
		}
		if copied, err := p.client.Find(ctx, snapshot.ConfigMapKind, o.rollout.Namespace, pin.To); copied == nil && err == nil {
			return fmt.Errorf("the data that %s had in ConfigMap %s is no longer kept: revert the template and the ConfigMap instead",
				back.Name, pin.Name)
		}
	}
	p.note("Pool %s will serve %s, and show Failed until its template is corrected. `retry` would bring back what you are undoing.\n"+
		"To wait for it: kubectl sandbox-rollout status %s -n %s --revision %[2]q", o.key(), back.Name, o.rollout.Name, o.rollout.Namespace)
	if dryRun {
		return nil
	}
	if err := p.askInOwnName(ctx, o.key(), "undo", back.Digest+"@"+token()); err != nil {
		return err
	}
	return p.report(ctx, o.key(), "goes back to "+back.Name)
}

// putBack edits the observation's copy of the ModuleConfig, and returns the entries whose content that changes.
func (p *plugin) putBack(ctx context.Context, o *observation, revision *v1alpha1.Revision) (changed []*settings.Pool, err error) {
	content, err := store.LoadContent(ctx, p.client, o.key(), revision.Content)
	if err != nil {
		return nil, err
	}
	values := moduleconfig.SettingsOf(o.config)
	before := o.verdict.Settings.Pools
	template, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&content.Template)
	if err != nil {
		return nil, err
	}
	p.keepFollowing(tree.Object(values, "templates", o.entry.Template, "image", "follow"), content.Template, template)
	tree.Object(values, "templates")[o.entry.Template] = template
	index := slices.IndexFunc(before, func(entry *settings.Pool) bool { return entry.Path == o.entry.Path })
	entry := tree.Object(tree.Get[[]any](values, "pools")[index])
	delete(entry, "overrides")
	if len(content.Overrides) > 0 {
		entry["overrides"] = content.Overrides
	}
	verdict := moduleconfig.Validate(o.config)
	if verdict.Refused || len(verdict.Problems) > len(o.verdict.Problems) {
		return nil, fmt.Errorf("going back to %s would break the settings, so edit them by hand: %s",
			revision.Name, settings.Summary(verdict.Problems))
	}
	for i, after := range verdict.Settings.Pools {
		if after.Source != nil && (before[i].Source == nil || after.Content().ID() != before[i].Content().ID()) {
			changed = append(changed, after)
		}
	}
	if len(changed) == 0 {
		return nil, fmt.Errorf("the settings of pool %s already say %s, so there is nothing to undo. %s",
			o.key(), revision.Name, summary(o))
	}
	return changed, nil
}

// keepFollowing leaves `follow` in a template that goes back to a digest, which suspends it. The typed one may be nil.
func (p *plugin) keepFollowing(typed tree.Map, back settings.Template, into tree.Map) {
	if typed == nil {
		return
	}
	name, ok := back.BeforePinning(&settings.Follow{Tag: settings.Tag(tree.Text(typed, "tag"))})
	if !ok {
		p.note("That revision is from before this image.follow, so that is removed.")
		return
	}
	tree.Object(into, "image")["follow"] = typed
	into["revision"] = name
	if name == "" {
		delete(into, "revision")
	}
	p.note("The image is pinned to %s. To follow the registry again, remove image.digest.", back.Image.Digest)
}

// applyUndo tells the pools first, so that each knows the change for an undo when it arrives.
func (p *plugin) applyUndo(ctx context.Context, o *observation, changed []*settings.Pool) error {
	if err := p.client.Update(ctx, o.config.DeepCopy(), client.DryRunAll); err != nil {
		return err
	}
	for _, entry := range changed {
		if err := p.askInOwnName(ctx, entry.Key(), "undo", entry.Content().ID()+"@"+token()); err != nil {
			p.note("warning: pool %s will take this as any other change, with its soak and approval: %v", entry.Key(), err)
		}
	}
	return p.client.Update(ctx, o.config)
}

func undoTarget(o *observation, to string) (*v1alpha1.Revision, error) {
	status := &o.rollout.Status
	if to != "" {
		return findRevision(&o.rollout, to)
	}
	undone := strings.HasPrefix(status.Requests.Undo, o.entry.Content().ID()+"@")
	editWaits := status.Pending != nil || status.Reason == v1alpha1.ReasonInvalidSettings
	if !undone && editWaits && status.LastGood != nil {
		// The edit to undo has not become the target.
		return &status.LastGood.Revision, nil
	}
	if undone || wentBack(status) {
		return nil, fmt.Errorf("the last change of pool %s is already undone, and the settings say %s: "+
			"to go further, pass --to-revision with one from `kubectl sandbox-rollout history %s -n %s`",
			o.key(), o.entry.Source.Name, o.rollout.Name, o.rollout.Namespace)
	}
	return previous(&o.rollout)
}

// wentBack recognises an undo that came through Git: the target is older than the revision that the pool had before it.
func wentBack(status *v1alpha1.PoolRolloutStatus) bool {
	current := cmp.Or(target(status), &v1alpha1.Revision{}).Digest
	firstSeen := map[string]int{}
	last := ""
	for _, past := range status.History {
		firstSeen[past.Revision.Digest] = past.Number
		if past.Revision.Digest != current {
			last = cmp.Or(last, past.Revision.Digest)
		}
	}
	first, known := firstSeen[current]
	return known && first < firstSeen[last]
}

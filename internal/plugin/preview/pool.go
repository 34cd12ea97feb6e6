package preview

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
)

func because(action Action, format string, args ...any) *Change {
	return &Change{Action: action, Notes: []string{fmt.Sprintf(format, args...)}}
}

func refusal(why string) *Change { return because(Refuse, "%s", why) }

func (c *Change) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

func (now *cluster) managed(ctx context.Context, entry *settings.Pool) (*Change, error) {
	key := entry.Key()
	at := fleet.Key{Namespace: entry.Namespace, Name: entry.TemplateName}
	pool := now.pools[key]
	existing := now.templates[at]
	var template *snapshot.Template
	if existing != nil {
		template = snapshot.TemplateOf(existing)
	}
	if why := rollout.Foreign(entry, pool, template, nil); why != "" {
		return refusal(why), nil
	}
	// The operator starts from these too. It looks at the ConfigMaps and the tags when it rolls.
	var pins revision.Pins
	if template != nil {
		pins = revision.Pins(template.Revision.Pins).Where(func(pin v1alpha1.Pin) bool {
			return (pin.Kind == v1alpha1.KindImage && entry.PinsImages()) || (pin.Kind != v1alpha1.KindImage && entry.PinsConfig())
		})
	}
	next, err := managed.DryRun(ctx, now.client, entry, entry.Content(), pins, existing, pool)
	if err == nil {
		err = steps.DryRun(ctx, now.client, entry)
	}
	// A right that the user lacks says nothing about what the operator would be told.
	if managed.Refused(err) && !kube.LacksRight(err) {
		return refusal(err.Error()), nil
	} else if err != nil {
		return nil, err
	}
	now.incoming[at] = next
	now.firstImages[key], _, _ = strings.Cut(revision.Of(next).Images, " ")

	change := &Change{Action: Create, To: revision.Of(next).Name}
	if pool != nil {
		live := now.templates[fleet.Key{Namespace: key.Namespace, Name: pool.Template}]
		if err := change.compare(live, next); err != nil {
			return nil, err
		}
		if live != nil {
			refused, err := managed.RefusedClaims(ctx, now.client, key, tree.Object(live.Object, "spec"), tree.Object(next.Object, "spec"))
			if refused != "" || err != nil {
				return refusal("It would refuse " + refused + "."), err
			}
		}
		if entry.Replicas != nil && *entry.Replicas != pool.Replicas {
			change.note("Its replicas go from %d to %d.", pool.Replicas, *entry.Replicas)
		}
		if !pool.Ours() {
			change.Action = Adopt
			if err := now.noteStale(ctx, change, entry, next); err != nil {
				return nil, err
			}
		}
	}
	if change.Action == Create || change.Diff != "" {
		change.noteAfter(entry.After)
	}
	templateChanges := template != nil && template.Revision.Digest != revision.Of(next).Digest
	if templateChanges || change.ReplacesMembers || change.Action == Create {
		change.Preflight = entry.RunsPreflight(pool == nil && !templateChanges)
		if !change.Preflight {
			change.note("No preflight protects it: a bad revision can reach claims.")
		}
	}
	return now.finish(change, entry), nil
}

func (now *cluster) watched(ctx context.Context, entry *settings.Pool) (*Change, error) {
	key := entry.Key()
	change := &Change{Action: Watch}
	pool := now.pools[key]
	if pool == nil {
		if now.statuses[key] == nil {
			change.note("The SandboxWarmPool does not exist, so it is locked until it does.")
		} else {
			change.Action = Update
		}
		return now.finish(change, entry), nil
	}
	if entry.Invalid != "" {
		return refusal(entry.Invalid), nil
	}
	if entry.Guard != "" {
		return now.guarded(entry), nil
	}
	at := fleet.Key{Namespace: key.Namespace, Name: pool.Template}
	next := cmp.Or(now.incoming[at], now.templates[at])
	if next == nil {
		change.note("SandboxTemplate %s does not exist, so the pool is locked until it does.", at)
		return change, nil
	}
	if err := change.compare(now.templates[at], next); err != nil {
		return nil, err
	}
	if entry.Revision != "" && entry.Revision != change.To {
		change.note("It is locked until its template's owner applies %s.", entry.Revision)
	}
	last := now.lastEntry(key)
	newlyWatched := now.statuses[key] == nil || last == nil || last.Managed() || last.Mode != entry.Mode
	if newlyWatched {
		change.Action = Watch
		if err := now.noteStale(ctx, change, entry, next); err != nil {
			return nil, err
		}
	}
	if change.ReplacesMembers && entry.Mode == settings.Observe {
		change.ReplacesMembers = false
		change.note("Its mode is Observe, so it is locked, and no member is replaced.")
	}
	if change.ReplacesMembers {
		change.note("No preflight protects it: a watched pool's template is live at once.")
	}
	return now.finish(change, entry), nil
}

// guarded is for a pool whose revisions come from its team, so that new settings bring it none.
func (now *cluster) guarded(entry *settings.Pool) *Change {
	change := &Change{Action: Update, From: entry.Source.Name, To: entry.Source.Name, Preflight: entry.RunsPreflight(false)}
	if now.statuses[entry.Key()] == nil {
		change.Action = Watch
		change.note("It is guarded: SandboxTemplate %s is copied to %s once it has passed the checks.", entry.Guard, entry.TemplateName)
	}
	return now.finish(change, entry)
}

// compare fills in how the template changes. The live one may be nil.
func (c *Change) compare(live, next *unstructured.Unstructured) (err error) {
	var from revision.Template
	var spec tree.Map
	if live != nil {
		from, spec = revision.Of(live), settings.ContentOf(live).Template.Spec
	}
	to := revision.Of(next)
	c.From, c.To = from.Name, to.Name
	c.ReplacesMembers = from.Fingerprint != to.Fingerprint
	c.Action = Update
	if c.ReplacesMembers {
		c.Action = Roll
	}
	c.Diff, err = revision.Diff(revision.Side{Title: from.Name, Template: from.Template, Spec: spec},
		revision.Side{Title: to.Name, Template: to.Template, Spec: settings.ContentOf(next).Template.Spec})
	if c.Diff != "" || c.ReplacesMembers {
		c.notePins(from.Pins, to.Pins)
	}
	return err
}

// notePins says what becomes of the live revision's digests and ConfigMaps.
func (c *Change) notePins(before, after revision.Pins) {
	for _, pin := range before.Usual() {
		switch _, stays := after.Find(pin.Kind, pin.Name); {
		case pin.Kind == v1alpha1.KindImage && stays:
			c.note("%s is pinned to %s. The preflight looks at that tag again.", pin.Name, pin.To)
		case pin.Kind == v1alpha1.KindImage:
			c.note("It leaves %s@%s.", pin.Name, pin.To)
		case !stays:
			c.note("It no longer reads its copy of ConfigMap %s, which stays for a rollback.", pin.Name)
		}
	}
}

// noteStale counts the members that a pool which is new to us has kept from an older template.
func (now *cluster) noteStale(ctx context.Context, change *Change, entry *settings.Pool, next *unstructured.Unstructured) error {
	template := revision.Of(next)
	judge := revision.Judge{Live: &template}
	stale := 0
	_, err := now.client.Members(ctx, entry.Key(), nil, func(_ *unstructured.Unstructured, member *snapshot.Sandbox) {
		if fingerprint, _ := judge.Fingerprint(member.Built.Value()); !member.Deleting && fingerprint != template.Fingerprint {
			stale++
		}
	})
	if stale > 0 {
		change.ReplacesMembers = true
		change.note("Members that are not on %s: %d.", template.Name, stale)
	}
	return err
}

func (c *Change) noteAfter(after *settings.After) {
	if after == nil {
		return
	}
	c.after = after.Previous
	if len(after.Pools) > 0 {
		separator := " and "
		if after.Require == settings.Any {
			separator = " or "
		}
		c.note("It waits for %s.", strings.Join(after.Pools, separator))
	}
	if after.Soak > 0 && c.Action != Create {
		c.note("It waits for a soak of %s.", after.Soak)
	}
	if after.Approval && c.Action != Create {
		c.note("It waits for approval.")
	}
}

// finish returns nil if nothing changes after all.
func (now *cluster) finish(change *Change, entry *settings.Pool) *Change {
	status, last := now.statuses[entry.Key()], now.lastEntry(entry.Key())
	if status != nil && status.Phase == v1alpha1.PhasePaused && change.ReplacesMembers {
		change.note("It is paused, and moves once it is resumed.")
	}
	if entry.OwnsTemplate() && entry.Strategy.IsBlueGreen() && change.Action == Roll {
		change.note("A full set boots beside it and takes the members' place, so it needs room for both.")
		if entry.Strategy.BlueGreen.Approval {
			change.note("That set waits for approval.")
		}
	}
	if change.Action != Update || change.Diff != "" || change.From != change.To || len(change.Notes) > 0 {
		return change
	}
	if last != nil && last.OwnChecksum == entry.OwnChecksum {
		return nil
	}
	change.note("Its entry changes, and no member is replaced.")
	return change
}

// leaving is for a pool that the new settings have no entry for.
func (now *cluster) leaving(key fleet.Key, mistake *catalog.Mistake) *Change {
	status, last := now.statuses[key], now.lastEntry(key)
	if status == nil || last == nil {
		return nil
	}
	switch now.outcome(key, last, rollout.Running, mistake) {
	case rollout.Undecided:
		return because(Keep, "It has no entry, and is kept until this is corrected: %s.", mistake.Message)
	case rollout.DeleteLater:
		return because(Delete, "The pool and its unclaimed sandboxes are deleted after its deletionDelay, %s.", last.Delay())
	}
	return because(Release, "It keeps running. Its lock and history are removed after its deletionDelay, %s.", last.Delay())
}

// disabled is for a ModuleConfig with `enabled: false`. The entry may be nil.
func (now *cluster) disabled(key fleet.Key, entry *settings.Pool) *Change {
	switch {
	case now.statuses[key] == nil:
		return nil
	case entry != nil && now.outcome(key, entry, rollout.Disabled, nil) == rollout.DeleteNow:
		return because(Delete, "The module is disabled, so the pool and its unclaimed sandboxes are deleted at once.")
	}
	return because(Release, "The module is disabled. The pool keeps running, and its lock is removed.")
}

// outcome asks the operator's own policy what becomes of a pool after its last entry.
func (now *cluster) outcome(key fleet.Key, last *settings.Pool, module rollout.ModuleState, mistake *catalog.Mistake) rollout.Outcome {
	deletion := rollout.DeletionAfter(record.Deletion{Policy: now.statuses[key].DeletionPolicy}, last)
	return rollout.Leaving{Deletion: deletion, Pool: now.pools[key], Listed: true, Mistake: mistake, Module: module}.Outcome()
}

package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// The names of the parts, in a pool's record and in messages.
const (
	PartEntry    = settings.FromEntry
	PartPolicy   = "PoolPolicy"
	PartSettings = "ModuleConfig"
	// PartNamed goes with an entry that names a watched or guarded pool. A selector is no substitute for that.
	PartNamed = "named"
	// PartGuard is an annotation that stands alone.
	PartGuard = "guard"
)

// Parts are what a pool's entry is made of. Only the settings are always there.
type Parts struct {
	settings *settings.Settings
	entry    *settings.Pool
	policy   *snapshot.Policy
}

// Found is what the catalog has for one pool.
type Found struct {
	// Entry is nil where the pool has none.
	Entry *settings.Pool
	// Parts are for the next Observed.Last, and Names for the record.
	Parts Parts
	Names []string
	// Lost names a part that the record has, and that has gone. Next is the entry without it, if the pool has one.
	// Until the record lets go of that part, Entry still has it. After a restart it is not known, and Entry is nil.
	Lost string
	Next *settings.Pool
	// Ignored says why the pool's policy or annotation has no effect, if it has none.
	Ignored string
}

// Find returns a pool's entry: the settings' own, merged with its team's policy, with the image that `follow` has found,
// and with the guard that the pool's annotation asks for.
func (c *Catalog) Find(o Observed) Found {
	now, served, ignored := c.partsOf(o)
	kept, lost := now.keeping(o.Last, o.Recorded)
	found := Found{Lost: lost, Ignored: ignored}
	if !served {
		return found
	}
	found.Entry, found.Parts, found.Names = c.entryOf(o, now), now, now.names()
	if lost != "" {
		found.Next, found.Entry, found.Parts = found.Entry, nil, kept
		if kept.settings != nil {
			found.Entry = c.entryOf(o, kept)
		}
	}
	return found
}

// Entry returns only the entry, or nil.
func (c *Catalog) Entry(o Observed) *settings.Pool { return c.Find(o).Entry }

// Rules returns the entry without the image and the guard, or nil, and Found.Ignored.
func (c *Catalog) Rules(o Observed) (entry *settings.Pool, ignored string) {
	parts, served, ignored := c.partsOf(o)
	if served {
		entry = c.rulesOf(o, parts)
	}
	return entry, ignored
}

func (c *Catalog) partsOf(o Observed) (parts Parts, served bool, ignored string) {
	parts = Parts{settings: c.settings, entry: c.InSettings(o)}
	ignored = c.ignores(o, parts.entry)
	if ignored == "" && o.Policy != nil && !o.Policy.Deleting {
		parts.policy = o.Policy
	}
	return parts, parts.entry != nil || (ignored == "" && asks(o) && o.Namespace != nil), ignored
}

// asks reports whether a team has asked for its pool to be looked after.
func asks(o Observed) bool {
	if o.Pool != nil && o.Pool.IsSide() {
		return false
	}
	return (o.Policy != nil && !o.Policy.Deleting) || (o.Pool != nil && o.Pool.Source != "" && !o.Pool.Deleting)
}

func (c *Catalog) ignores(o Observed, entry *settings.Pool) string {
	switch {
	case !asks(o):
	case entry != nil && entry.Managed():
		return fmt.Sprintf("pool %s is managed by %s of the ModuleConfig, so a guard or a PoolPolicy has no effect on it: "+
			"ask your platform team to edit that entry", o.Key, entry.Path)
	case entry == nil && o.Namespace != nil && !c.settings.Teams.Selects(o.Namespace.Labels):
		return fmt.Sprintf("pool %s is not served, because teams.namespaceSelector of the ModuleConfig leaves out its namespace, "+
			"and no entry covers it: ask your platform team for either", o.Key)
	}
	return ""
}

// keeping puts back from the last parts each one that the record has, and that has gone. It returns no parts if one is not known.
func (p Parts) keeping(last Parts, recorded []string) (kept Parts, lost string) {
	kept, known := p, true
	if slices.Contains(recorded, PartPolicy) && p.policy == nil && (p.entry == nil || !p.entry.Managed()) {
		lost, known = PartPolicy, last.policy != nil
		if known {
			// The release that has taken the policy away brings a revision of its own.
			kept.policy = &snapshot.Policy{Spec: maps.Clone(last.policy.Spec)}
			delete(kept.policy.Spec, "revision")
		}
	}
	if slices.Contains(recorded, PartSettings) && p.settings.Empty {
		lost, known, kept.settings = PartSettings, known && last.settings != nil && !last.settings.Empty, last.settings
	}
	if (slices.Contains(recorded, PartEntry) && p.entry == nil) || (slices.Contains(recorded, PartNamed) && p.fromSelector()) {
		// A managed pool leaves as its deletionPolicy says.
		lost, known, kept.entry = PartEntry, known && last.entry != nil && !last.entry.Managed(), last.entry
	}
	if !known {
		return Parts{}, lost
	}
	return kept, lost
}

func (p Parts) fromSelector() bool { return p.entry != nil && p.entry.Selector != nil }

func (p Parts) names() (names []string) {
	if p.entry != nil {
		names = append(names, PartEntry)
	}
	if p.entry != nil && !p.fromSelector() && !p.entry.Managed() {
		names = append(names, PartNamed)
	}
	if p.policy != nil {
		names = append(names, PartPolicy)
	}
	if p.settings.RuleEveryPool() || len(p.settings.Teams.Prometheus) > 0 {
		names = append(names, PartSettings)
	}
	if names == nil {
		return []string{PartGuard}
	}
	return names
}

func (c *Catalog) entryOf(o Observed, p Parts) *settings.Pool {
	return guard(c.rulesOf(o, p).Resolved(o.Images), o.Pool, o.Source)
}

func (c *Catalog) rulesOf(o Observed, p Parts) *settings.Pool {
	var policy *settings.Policy
	if p.policy != nil {
		policy = new(o.Limits)
		policy.Spec, policy.Namespace = p.policy.Spec, cmp.Or(o.Namespace, &snapshot.Namespace{}).Labels
	}
	entry := p.settings.Combine(o.Key, p.entry, policy)
	bare := p.policy == nil && !p.settings.RuleEveryPool()
	if p.entry == nil && (c.mayHaveUnreadEntry(o.Key) || (bare && o.Refused)) {
		entry.Invalid = "the ModuleConfig has a fault that may hide this pool's checks: " +
			"ask your platform team to see `kubectl get moduleconfig " + v1alpha1.ModuleName + "`"
	}
	return entry
}

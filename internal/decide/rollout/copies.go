package rollout

import (
	"maps"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// revokedAfter is how long after pruning a Secret a sync may take to bring the template that no longer names it.
const revokedAfter = time.Minute

// copier keeps the copies that the pool's revisions name, and the pins in the templates that are ours.
type copier struct {
	*pool
	out    *output
	config configReader
}

// isThere reports whether a Pod can read a pin's copy.
func (c copier) isThere(pin v1alpha1.Pin) bool {
	copied := c.config.of(revision.Copy(pin))
	return copied.Exists() && (pin.Kind == v1alpha1.KindSecret || revision.HasData(pin, copied.Data))
}

func (c copier) isBeingSaved(pin v1alpha1.Pin) bool {
	return slices.ContainsFunc(c.out.copies, func(save SaveCopy) bool { return save.Pin.Kind == pin.Kind && save.Pin.To == pin.To })
}

// keep asks for a pin's copy to be made or brought up to date, where its original allows that.
// It returns why the API server has refused that, if it has.
func (c copier) keep(pin v1alpha1.Pin) (refusal string) {
	original, copied := c.config.of(revision.Original(pin)), c.config.of(revision.Copy(pin))
	canCopy, upToDate := revision.HasData(pin, original.Data), c.isThere(pin) && copied.IsCopy
	if pin.Kind == v1alpha1.KindSecret {
		canCopy, upToDate = original.Exists() && !original.Exempt, upToDate && copied.CopiedVersion == original.Version
	}
	if upToDate || !canCopy || c.isBeingSaved(pin) {
		return ""
	}
	refused, rollout := c.Refused[revision.Copy(pin).Object()], c.record.Rollout
	beforeRollout := rollout != nil && (refused.At.Before(rollout.StartedAt.Time) || refused.Retry != c.spec.Retry)
	if refused.Why != "" && !beforeRollout && !c.due(refused.At, recheckInterval) {
		return refused.Why
	}
	c.out.copies = append(c.out.copies, SaveCopy{pin, c.spec.Retry})
	return ""
}

func hasCopy(pin v1alpha1.Pin) bool { return pin.Kind != v1alpha1.KindImage }

// inForce returns the pins that a template is written with now.
func (c copier) inForce(pins revision.Pins) revision.Pins {
	// Without its copy, what was pinned as it was found is better read from the original than not at all.
	usual := pins.Usual().Where(func(pin v1alpha1.Pin) bool {
		return !hasCopy(pin) || !pin.AsFound || c.isThere(pin) || c.isBeingSaved(pin)
	})
	return usual.Or(pins.Of(v1alpha1.KindSecret).Where(func(pin v1alpha1.Pin) bool { return c.isOrphan(pin) && !c.teamNames(pin) }))
}

// isOrphan reports whether only the standby copy of a Secret is left.
func (c copier) isOrphan(pin v1alpha1.Pin) bool {
	return pin.Kind == v1alpha1.KindSecret && !c.config.of(revision.Original(pin)).Exists() && c.isThere(pin)
}

// teamNames tells a Secret that was deleted to revoke it from one that was pruned.
func (c copier) teamNames(pin v1alpha1.Pin) bool {
	return slices.ContainsFunc(c.sharers(), func(peer *facts) bool {
		spec, err := peer.Entry.Content().Render()
		names := func(read revision.Reference) bool { return read.Object() == revision.Original(pin).Object() }
		return err != nil || slices.ContainsFunc(revision.References(spec), names)
	})
}

// finish does what follows from any state.
func (c copier) finish() {
	if c.Entry == nil || !c.Entry.OwnsTemplate() || c.Entry.Source == nil || !c.namespaceActive() {
		return
	}
	for _, pin := range c.wanted().Where(hasCopy) {
		if refusal := c.keep(pin); refusal != "" {
			c.out.add("%s", refusal)
		}
		if c.isOrphan(pin) && c.teamNames(pin) && c.reached(c.config.of(revision.Original(pin)).ReadAt.Add(revokedAfter)) {
			c.out.repins = append(c.out.repins, DeleteCopy{pin})
		}
	}
	if goal := c.out.template; goal != nil {
		c.out.template = new(*goal)
		c.out.template.Pins = c.inForce(goal.Pins)
	} else {
		c.repinLive()
	}
	side := &c.out.throwaway
	side.Revision.Pins = c.inForce(side.Revision.Pins)
	if template := c.Preflights[side.Name].Template; template != nil {
		c.repinSecrets(template, side.Revision.Pins)
	}
	for _, name := range slices.Sorted(maps.Keys(c.out.wantedSides)) {
		// The write, if there is one, has the same Revision.
		set := c.out.wantedSides[name].Revision
		set.Pins = c.inForce(set.Pins)
		if template := c.Sides[name].Template; isAsWritten(template) {
			c.repinSecrets(template, set.Pins)
		}
	}
}

// wanted lists the pins of all that the pool serves, is checking, or may go back to. Each copy is there once.
func (c copier) wanted() (pins revision.Pins) {
	all := c.livePins
	for _, known := range c.record.Restorable() {
		rollout := c.record.Rollout
		isIdleTarget := rollout != nil && known == &rollout.Target && (rollout.State == record.Pinning || rollout.Failure != nil)
		if !isIdleTarget {
			all = slices.Concat(all, known.Pins)
		}
	}
	for _, pin := range all {
		if !slices.ContainsFunc(pins, func(listed v1alpha1.Pin) bool { return listed.Kind == pin.Kind && listed.To == pin.To }) {
			pins = append(pins, pin)
		}
	}
	return pins
}

// repinLive writes the pins that are no part of the live revision's identity. That needs no lock.
func (c copier) repinLive() {
	keepsIt := func(peer *facts) bool { return peer.live == c.live && peer.keepsLive() }
	if !c.keepsLive() || c.peers[slices.IndexFunc(c.peers, keepsIt)] != c.facts {
		return
	}
	has, wants := revision.Pins(c.live.Revision.Pins), c.inForce(c.livePins)
	// Any write would empty such a pool. Only a pruned Secret is worth that.
	recreates := slices.ContainsFunc(c.peers, func(peer *facts) bool {
		return peer.live == c.live && peer.Pool != nil && peer.Pool.UpdateStrategy == agentsandbox.Recreate
	})
	if recreates {
		c.repinSecrets(c.live, wants)
	} else if !record.Same(has, wants) {
		c.out.repins = append(c.out.repins, Repin{c.live, wants})
	}
	if len(wants.Of(v1alpha1.KindSecret)) > len(has.Of(v1alpha1.KindSecret)) && !c.paused() {
		// These may be waiting for the Secret that is gone, and would do so until their grace period ends.
		c.out.move(Delete, slices.DeleteFunc(slices.Clone(c.claimable), func(m Member) bool { return m.Ready || m.Gated })...)
	}
}

// repinSecrets changes only which standby copies a template names.
func (c copier) repinSecrets(template *snapshot.Template, wants revision.Pins) {
	has := revision.Pins(template.Revision.Pins)
	if secrets := wants.Of(v1alpha1.KindSecret); !record.Same(has.Of(v1alpha1.KindSecret), secrets) {
		c.out.repins = append(c.out.repins, Repin{template, has.Usual().Or(secrets)})
	}
}

// cacheLag is far more than the caches take to show a new use of a copy.
const cacheLag = 15 * time.Second

// CopyUse says since when no template, record or Sandbox has named a copy.
type CopyUse struct {
	Since time.Time
	// Named is true if one had before.
	Named bool
}

// MayDelete waits longer for a copy that was never named: a restore may not have reached its template yet.
func (u CopyUse) MayDelete(now time.Time) bool {
	return now.Sub(u.Since) >= restorePatience || (u.Named && now.Sub(u.Since) >= cacheLag)
}

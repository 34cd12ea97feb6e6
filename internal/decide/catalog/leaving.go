package catalog

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// Mistake is a reason to think that a pool has lost its entry by mistake.
type Mistake struct {
	Message string
	// OnlyDeletion is true where the mistake is unlikely to be about this pool. It then holds up only a deletion.
	OnlyDeletion bool
}

// Mistakes returns a function that gives the possible mistake behind a missing entry, or nil.
func (c *Catalog) Mistakes(namespaceExists func(string) bool) func(fleet.Key) *Mistake {
	if len(c.unidentified) > 0 {
		return func(fleet.Key) *Mistake { return &Mistake{Message: c.unidentified[0].Invalid} }
	}
	var first *settings.Pool
	byName := map[string]*settings.Pool{}
	for key, entry := range c.Named {
		if !namespaceExists(key.Namespace) {
			first = earlier(first, entry)
			byName[key.Name] = earlier(byName[key.Name], entry)
		}
	}
	return func(pool fleet.Key) *Mistake {
		entry := cmp.Or(byName[pool.Name], first)
		if entry == nil {
			return nil
		}
		return &Mistake{
			Message:      fmt.Sprintf("%s names namespace %q, which does not exist", entry.Path, entry.Namespace),
			OnlyDeletion: entry.Name != pool.Name,
		}
	}
}

func earlier(a, b *settings.Pool) *settings.Pool {
	if a == nil || b.Path < a.Path {
		return b
	}
	return a
}

// Config is the ModuleConfig as it is written, which may not be what is in force. It can only keep a pool from being deleted.
// The zero Config is that of an operator which has not seen the ModuleConfig.
type Config struct {
	// Written is nil where the settings cannot be read at all.
	Written *settings.Settings
	// Ignored says why they are not in force, if they are not.
	Ignored string
	// NoneInForce is true where there are no earlier ones to fall back on either.
	NoneInForce bool

	entries map[fleet.Key]*settings.Pool
}

// Indexed readies a Config for its other methods, given the pools that there are.
func (c Config) Indexed(pools iter.Seq[fleet.Key]) Config {
	c.entries = New(c.Written).Named
	if c.Written == nil {
		// Any of their entries may have been edited.
		for pool := range pools {
			c.entries[pool] = &settings.Pool{Invalid: c.Ignored}
		}
	}
	return c
}

// Differs reports whether a pool's entry is written in another way than in an earlier Config.
func (c Config) Differs(from Config, pool fleet.Key) bool {
	was, is := from.entries[pool], c.entries[pool]
	if was == nil || is == nil {
		return was != is
	}
	return is.OwnChecksum != was.OwnChecksum || is.Invalid != was.Invalid
}

// LastEntry returns the entry whose deletionPolicy counts if the pool leaves now, given the one that counted before.
// What was written last counts, so that a `Keep` is heeded even if the settings that had it never came into force.
func (c Config) LastEntry(pool fleet.Key, before, inForce *settings.Pool) *settings.Pool {
	if written := c.entries[pool]; written != nil {
		return written
	}
	// A managed pool's entry that is in force and is no longer written is older than the one before.
	outdated := inForce != nil && inForce.Managed() && c.entries != nil
	if outdated {
		return cmp.Or(before, inForce)
	}
	return cmp.Or(inForce, before)
}

// Mistake returns a reason to think that a pool has no entry by mistake, or nil, given that of the settings in force.
func (c Config) Mistake(pool fleet.Key, inSettings *Mistake, moduleRuns bool) *Mistake {
	switch {
	case c.NoneInForce:
		return &Mistake{Message: c.Ignored}
	case c.Ignored != "":
		return cmp.Or(inSettings, &Mistake{Message: c.Ignored, OnlyDeletion: true})
	case c.entries[pool] != nil && moduleRuns:
		return &Mistake{Message: "its entry is back in the ModuleConfig, and is not in force yet", OnlyDeletion: true}
	}
	return inSettings
}

package rollout

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

func TestWhatBecomesOfAPoolThatLeaves(t *testing.T) {
	edited := func(change func(*settings.Pool)) func(*world) {
		return func(w *world) {
			w.lastEntry = new(*w.entry)
			change(w.lastEntry)
		}
	}
	const deleted, kept, held = "deleted", "kept", "kept with its lock"
	for name, c := range map[string]struct {
		managed bool
		more    string
		before  func(*world)
		want    string
	}{
		"a managed pool":                  {true, "", nil, deleted},
		"one that is paused":              {true, "", func(w *world) { w.rollout.Spec.Pause = true }, deleted},
		"one that has failed":             {true, "", func(w *world) { w.edit("bad"); w.settle(5) }, deleted},
		"one whose status is lost":        {true, "", func(w *world) { w.loseStatus(w.site) }, deleted},
		"a watched pool":                  {false, "", nil, kept},
		"the policy Keep":                 {true, "deletionPolicy: Keep", nil, kept},
		"an adopted pool":                 {true, "adopt: true", nil, kept},
		"Keep in an entry never in force": {true, "", edited(func(e *settings.Pool) { e.DeletionPolicy = settings.Keep }), kept},
		"an invalid last entry":           {true, "", edited(func(e *settings.Pool) { e.Invalid = "a typo" }), kept},
		"one that Argo CD has taken":      {true, "", func(w *world) { w.pool.TrackedBy = "argocd" }, kept},
		"a doubt":                         {true, "", func(w *world) { w.mistake = &catalog.Mistake{OnlyDeletion: true} }, held},
		"a doubt about a watched pool":    {false, "", func(w *world) { w.mistake = &catalog.Mistake{} }, held},
		"a doubt about deletions alone":   {false, "", func(w *world) { w.mistake = &catalog.Mistake{OnlyDeletion: true} }, kept},
	} {
		w := newWorld(t, c.managed, 2, c.more)
		if c.before != nil {
			c.before(w)
		}
		w.leave(w.site)
		w.idle(settings.DefaultDeletionDelay - time.Second)
		require.Equal(t, 2, w.ready(), "%s, before the delay is over", name)
		w.idle(time.Hour)
		got := kept
		if w.pool == nil {
			got = deleted
		} else if w.lock != nil {
			got = held
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestOnlyAnExplicitDisableSkipsTheDelay(t *testing.T) {
	for name, c := range map[string]struct {
		module   ModuleState
		hasEntry bool
		deletes  bool
	}{
		"enabled: false":                     {Disabled, true, true},
		"enabled: false, and settings wiped": {Disabled, false, false},
		"a ModuleConfig that is gone":        {Removed, true, false},
		"an entry that is gone":              {Running, true, false},
	} {
		d := newWorld(t, true, 2, "").decideOnce(func(g *Group) {
			o := g.Pools[0]
			if o.Entry, o.Module = nil, c.module; !c.hasEntry {
				o.LastEntry = nil
			}
		})
		assert.Equal(t, c.deletes, slices.Contains(d.Actions, Action(EmptyPool{})), name)
	}
}

func TestTheDelayStartsAgainAfterTheEntryOrADoubtHasComeBetween(t *testing.T) {
	for _, between := range []func(*world){func(w *world) { w.enter(w.site) }, func(w *world) { w.mistake = &catalog.Mistake{} }} {
		w := newWorld(t, true, 1, "deletionDelay: 1m")
		w.leave(w.site)
		w.settle(50)
		between(w)
		w.settle(1)
		assert.Nil(t, w.status().DeleteAt)
		w.mistake = nil
		w.leave(w.site)
		w.settle(50)
		assert.NotNil(t, w.pool)
		w.settle(15)
		assert.Nil(t, w.pool)
	}
}

package rollout

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// These are the ways in which a change could get past the checks.

func TestAPoolThatIsDeclaredEmptyIsPreflighted(t *testing.T) {
	w := newWorld(t, true, 0, "replicas: 0")
	w.edit("bad")
	w.settle(5)
	assert.Equal(t, []any{v1alpha1.ReasonDoesNotBoot, "first", "first"}, []any{w.status().Reason, w.live(), w.stored.LastGood.Revision.Name})
}

func TestAPoolThatWasDeletedIsNoFirstInstall(t *testing.T) {
	w := newWorld(t, true, 2, "")
	w.pool, w.members = nil, nil
	delete(w.templates, "t")
	w.edit("bad")
	w.settle(5)
	assert.Equal(t, []any{v1alpha1.ReasonDoesNotBoot, "first", 1}, []any{w.status().Reason, w.live(), w.templateWrites})
}

// install gives a world a managed pool that nothing is left of.
func (w *world) install(revision, more string) {
	w.leave(w.site)
	w.idle(2 * settings.DefaultDeletionDelay)
	require.Nil(w.t, w.pool)
	w.revision, w.more = revision, more
}

func TestAFirstInstallThatHasNoMembersPassesNothingUnproven(t *testing.T) {
	for name, scaleAfter := range map[string]time.Duration{"declared empty": 0, "scaled to 0 at once": time.Second, "scaled to 0 once it has failed": time.Minute} {
		w := newWorld(t, true, 1, "")
		w.install("bad", map[bool]string{true: "replicas: 0"}[scaleAfter == 0])
		delete(w.templates, "t")
		w.enter(w.site)
		w.idle(scaleAfter)
		w.scale(0)
		w.settle(10)
		assert.Equal(t, []any{v1alpha1.ReasonDoesNotBoot, true}, []any{w.status().Reason, w.stored.LastGood == nil}, name)
	}
}

func TestANewPoolIsPreflightedIfItWouldChangeATemplateThatIsThere(t *testing.T) {
	// A pool that has no entry may be using the template.
	w := newWorld(t, true, 1, "")
	w.install("bad", "")
	w.enter(w.site)
	w.settle(5)
	assert.Equal(t, []any{v1alpha1.ReasonDoesNotBoot, "first"}, []any{w.status().Reason, w.templates["t"].Revision.Name})
}

func TestAPolicyIsCheckedAndThenAppliedWithNoMemberReplaced(t *testing.T) {
	const canary = "canary: [{weight: 10%, minClaims: 2, duration: 1s}], "
	forKinds(t, checkedKinds, canary+"preflight: {steps: [{name: check, "+anyCheck+"}]}", func(t *testing.T, w *world) {
		members := append([]*box{}, w.members...)
		w.edit("first+bad policy")
		w.settle(10)
		assert.Equal(t, []any{v1alpha1.ReasonDoesNotBoot, "first", true}, []any{w.status().Reason, w.liveContent(w.site), w.lock.Locked})

		w.edit("first+policy")
		w.idle(10 * time.Second)
		assert.Equal(t, []any{v1alpha1.PhasePreflight, "first"}, []any{w.status().Phase, w.liveContent(w.site)})
		w.settle(5)
		assert.Equal(t, []any{v1alpha1.PhaseSteady, "first+policy", members}, []any{w.status().Phase, w.liveContent(w.site), w.members})
		assert.Equal(t, v1alpha1.ResultSuccessful, w.status().Steps[0].Result)
	})
}

func TestAPolicyWaitsForAFreezeAndGoesBackIfVerifyFailsIt(t *testing.T) {
	forKinds(t, checkedKinds, "verify: [{name: first, "+anyCheck+"}]", func(t *testing.T, w *world) {
		w.frozen = true
		w.enter(w.site)
		w.edit("first+policy")
		w.settle(10)
		assert.Equal(t, []any{v1alpha1.ReasonFrozen, "first", false}, []any{w.status().Reason, w.liveContent(w.site), w.lock.Locked})

		w.frozen = false
		w.enter(w.site)
		w.settle(10)
		assert.Equal(t, []any{v1alpha1.ReasonStepFailed, "first", 2}, []any{w.status().Reason, w.liveContent(w.site), w.templateWrites})
	})
}

func TestOnlyTheRevisionBeforeTheLastGoodOneIsAWayBack(t *testing.T) {
	for name, c := range map[string]struct {
		passed []string
		edit   string
		goes   bool
	}{
		"the one before":                   {[]string{"second", "third"}, "second", true},
		"an older one":                     {[]string{"second", "third"}, "first", false},
		"the one that was gone back from":  {[]string{"second", "first"}, "second", false},
		"the same, after a long history":   {[]string{"second", "x", "x/2", "x/3", "x/4", "x/5", "x/6", "x/7", "x/8", "second", "x/8"}, "x", false},
		"the one before, with other rules": {[]string{"second"}, "first+policy", false},
	} {
		t.Run(name, func(t *testing.T) {
			forKinds(t, checkedKinds, "", func(t *testing.T, w *world) {
				for _, revision := range c.passed {
					w.edit(revision)
					w.settle(12)
				}
				w.frozen = true
				w.enter(w.site)
				w.edit(c.edit)
				w.settle(12)
				assert.Equal(t, c.goes, w.liveContent(w.site) == c.edit, w.status().Message)
			})
		})
	}
}

func TestARevisionThatHasFailedSinceIsNoWayBack(t *testing.T) {
	w := newWorld(t, true, 2, "")
	w.edit("second")
	w.settle(12)
	w.more = "verify: [{name: first, " + anyCheck + "}]"
	w.edit("first")
	w.settle(20)
	require.Equal(t, v1alpha1.ReasonStepFailed, w.status().Reason)
	w.edit("second")
	w.settle(5)
	w.frozen, w.more = true, ""
	w.edit("first")
	w.settle(12)
	assert.Equal(t, []any{v1alpha1.ReasonFrozen, "second"}, []any{w.status().Reason, w.live()})
}

func TestANameCountsAsPassedOnlyWhileItsNewestContentHas(t *testing.T) {
	for name, c := range map[string]struct {
		edits   []string
		then    func(staging *world)
		offered bool
	}{
		"it has passed":                     {[]string{"second"}, nil, true},
		"a later name has failed":           {[]string{"second", "bad"}, nil, true},
		"other content has failed":          {[]string{"second", "second/bad"}, nil, false},
		"other content has passed":          {[]string{"second", "second/other"}, nil, true},
		"it has failed, and was reverted":   {[]string{"second", "second/bad", "second"}, nil, false},
		"other content waits for its turn":  {[]string{"second"}, func(w *world) { w.frozen = true; w.enter(w.site); w.edit("second/other"); w.settle(3) }, false},
		"other content has not been tried":  {[]string{"second"}, func(w *world) { w.edit("second/other"); w.watch() }, false},
		"it has failed, and another passed": {[]string{"second", "second/bad", "third"}, nil, false},
	} {
		staging := newGuarded(t, liveCopy, 1, "")
		for _, content := range c.edits {
			staging.edit(content)
			staging.settle(12)
		}
		if c.then != nil {
			c.then(staging)
		}
		entry := parse(t, "first", "namespace: ns, name: prod, after: {pools: [pool]}", "namespace: ns, name: pool")[0]
		entry = entry.Guarded(source, liveCopy, &settings.Source{ID: "second/bad", Name: "second"})
		if c.offered {
			entry.Source.ID = "second/in production"
		}
		offer := OfferTo(entry, func(fleet.Key) Stage {
			return Stage{Record: staging.stored, Source: staging.entryOf(staging.site).Source}
		})
		assert.Equal(t, c.offered, !offer.PassedAt.IsZero(), fmt.Sprint(name, offer))
	}
}

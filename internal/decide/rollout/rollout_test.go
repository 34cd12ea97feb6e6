package rollout

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

func TestAManagedRollGoesThroughItsPhasesInOrder(t *testing.T) {
	w := newWorld(t, true, 12, "")
	w.edit("second")
	var seen []string
	for range 12 {
		w.settle(1)
		seen = append(seen, fmt.Sprint(w.status().Phase, " locked=", w.lock.Locked, " on ", w.live()))
		require.GreaterOrEqual(t, w.ready(), 12)
	}
	assert.Equal(t, []string{
		"Preflight locked=true on first", "Rolling locked=true on second", "Steady locked=false on second",
	}, slices.Compact(seen))
}

// decideOnce is the decision about the first pool, with all reads made.
func (w *world) decideOnce(change func(*Group)) Decision {
	w.watch()
	group := Group{Now: w.now, Templates: maps.Clone(w.templates), Pools: []*Observed{w.observe(w.site)}}
	group.Pools[0].Read = ^Reads(0)
	change(&group)
	return Decide(group)[0]
}

func TestASteadyPoolCostsNoReadNoWriteAndNoTimer(t *testing.T) {
	for _, managed := range []bool{true, false} {
		w := newWorld(t, managed, 3, "")
		w.now = w.now.Add(24 * time.Hour)
		cached := func(group *Group) { group.Pools[0].Read = 0 }
		d := w.decideOnce(cached)
		assert.Equal(t, Decision{State: record.Steady, Lock: w.lock, Status: d.Status}, d)

		w.claim(0)
		d = w.decideOnce(cached)
		assert.Equal(t, []Action{SaveStatus{Status: d.Status, CountsOnly: true}}, d.Actions)
	}
}

func TestWhatIsUnknownClosesTheLock(t *testing.T) {
	for says, spoil := range map[string]func(*Group, *Observed){
		"SandboxWarmPool ns/pool does not exist": func(_ *Group, o *Observed) { o.Pool = nil },
		"SandboxTemplate ns/t, which the pool":   func(g *Group, _ *Observed) { g.Templates = nil },
		"the CRD is missing":                     func(_ *Group, o *Observed) { o.Unavailable = "the CRD is missing" },
		"cannot watch":                           func(_ *Group, o *Observed) { o.Unreadable = "cannot watch" },
		"asks for v42":                           func(_ *Group, o *Observed) { o.Entry.Revision = "v42" },
		"1 old member left":                      func(_ *Group, o *Observed) { o.Members[0].Fingerprint = "odd" },
		"cannot be judged": func(_ *Group, o *Observed) {
			o.Members[0].Fingerprint, o.LastError, o.BackingOff = "", "cannot be judged", true
		},
	} {
		d := newWorld(t, false, 2, "").decideOnce(func(g *Group) { spoil(g, g.Pools[0]) })
		assert.Len(t, d.Close, 1, says)
		assert.True(t, d.Status.Locked, says)
		assert.Contains(t, d.Status.Message, says)
	}
}

func TestClosingALockNeedsNoMembersNoRecordAndNoPoolRollout(t *testing.T) {
	w := newWorld(t, false, 2, "")
	loading := func(g *Group) {
		o := g.Pools[0]
		o.Loading, o.Members, o.Stored, o.RecordStored, o.PoolRollout, o.Namespace = true, nil, record.New(), false, nil, nil
	}
	assert.Empty(t, w.decideOnce(loading).Close, "a restart moves no lock")
	w.edit("second")
	assert.Equal(t, []SetLock{{Secret: WantedLock(w.entry), State: snapshot.LockState{Locked: true, Revision: "first", TargetRevision: "second"}}}, w.decideOnce(loading).Close)
}

func TestAnInvalidEntryNeverOpensALockAndMovesNothingButOurMarks(t *testing.T) {
	w := newWorld(t, false, 4, "")
	w.edit("second")
	w.idle(2 * time.Second)
	require.Equal(t, 1, w.setAside())
	w.entry = new(*w.entry)
	w.entry.Invalid = "pools[0].mode: wrong"
	for len(w.members) > 0 {
		w.run()
		assert.Zero(t, w.setAside())
		w.claim(0)
	}
	w.settle(5)
	assert.Equal(t, []any{true, v1alpha1.ReasonInvalidSettings}, []any{w.lock.Locked, w.status().Reason})
}

func TestTheDeadlineCountsFromTheLastProgress(t *testing.T) {
	w := newWorld(t, false, 4, "strategy: {maxSurge: 1, progressDeadlineSeconds: 60}")
	w.edit("second")
	for range 2 {
		w.idle(50 * time.Second)
		w.bootAll()
	}
	w.run()
	w.rollout.Spec.Pause = true
	w.idle(time.Hour)
	w.rollout.Spec.Pause = false
	w.idle(50 * time.Second)
	assert.Equal(t, v1alpha1.PhaseRolling, w.status().Phase)

	w.idle(15 * time.Second)
	assert.Equal(t, v1alpha1.ReasonDeadlineExceeded, w.status().Reason)
	w.settle(6)
	assert.False(t, w.lock.Locked, "a revision that came up late finishes by itself")
}

func TestAWatchedPoolThatDoesNotBootKeepsEveryMemberAndRaisesItsSeries(t *testing.T) {
	w := newWorld(t, false, 8, "strategy: {maxUnavailable: 2}")
	w.edit("bad")
	w.settle(10)
	assert.Equal(t, []any{v1alpha1.ReasonDoesNotBoot, 8, 2}, []any{w.status().Reason, w.ready(), w.setAside()})
	assert.True(t, w.status().Rollout.NotBooting == v1alpha1.NotBootingLiveTemplate)
}

func TestAFailureIsTriedAgainOnlyWhenAskedOrWhenItsEntryChanges(t *testing.T) {
	w := newWorld(t, true, 1, "")
	w.edit("bad")
	w.settle(20)
	assert.Equal(t, 1, w.status().Rollouts)
	w.rollout.Spec.Retry = "now"
	w.settle(20)
	assert.Equal(t, 2, w.status().Rollouts)
	w.more = "readinessGracePeriodSeconds: 60"
	w.edit("bad")
	w.settle(20)
	assert.Equal(t, 3, w.status().Rollouts)
}

func TestTheHistoryKeepsTheLastTen(t *testing.T) {
	w := newWorld(t, false, 0, "")
	for i := range 12 {
		w.edit(fmt.Sprint("r", i))
		w.settle(3)
	}
	history := w.status().History
	require.Len(t, history, 10)
	assert.Equal(t, []string{"r11", "r2"}, []string{history[0].Revision.Name, history[9].Revision.Name})
}

func TestMembersThatWereBornTogetherDoNotExpireTogether(t *testing.T) {
	w := newWorld(t, false, 40, "strategy: {maxAge: 400s, maxSurge: 100%}")
	most := 0
	for w.now.Before(epoch.Add(405 * time.Second)) {
		w.settle(1)
		most = max(most, w.setAside())
		require.False(t, w.lock.Locked)
		require.True(t, w.setAside() == 0 || w.now.Sub(epoch) >= 300*time.Second)
	}
	assert.Zero(t, w.count(func(b *box) bool { return b.Created == epoch.Unix() }))
	assert.LessOrEqual(t, most, 10)
}

func TestTheClaimGateIsRenewedWhileStaleMembersAreLeftAndOpensOnAFailure(t *testing.T) {
	w := newWorld(t, false, 2, "lock: {blockClaims: true}")
	assert.Nil(t, w.status().BlockClaimsUntil)
	w.edit("second")
	for range 10 {
		w.idle(30 * time.Second)
		assert.WithinRange(t, w.status().BlockClaimsUntil.Time, w.now, w.now.Add(ClaimGateLease))
	}
	w.rollout.Spec.Abort = "now"
	w.run()
	assert.Nil(t, w.status().BlockClaimsUntil)
}

func TestARevisionThatPassedOnAnEmptyPoolStillHasToBootBeforeAMemberIsGivenUp(t *testing.T) {
	w := newWorld(t, false, 0, "strategy: {maxUnavailable: 2}")
	w.edit("bad")
	w.settle(3)
	w.edit("second")
	w.scale(4)
	w.refill()
	w.bootAll()
	w.edit("bad")
	w.settle(5)
	assert.Equal(t, 4, w.ready())
}

func TestAPoolThatNeedsNoPreflightRunsOneForAWatchedPoolOnItsTemplate(t *testing.T) {
	for name, before := range map[string]func(*world, *site){
		"it is declared empty": func(_ *world, s *site) { s.more = "replicas: 0" },
		"it is new": func(w *world, s *site) {
			w.leave(s)
			w.idle(2 * settings.DefaultDeletionDelay)
			require.Nil(w.t, s.pool)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := emptyWorld(t)
			w.add("watched", "t", false, 2, "")
			w.add("managed", "t", true, 0, "")
			w.begin()
			managed := w.sites[1]
			before(w, managed)
			w.revision = "bad"
			w.enter(managed)
			w.idle(time.Minute)
			assert.Equal(t, []any{v1alpha1.ReasonDoesNotBoot, "first", false}, []any{managed.status().Reason, w.live(), w.lock.Locked})

			w.edit("second")
			w.settle(20)
			assert.Equal(t, []string{"second", "second"}, []string{w.lock.Revision, managed.lock.Revision})
		})
	}
}

func TestAPoolThatShrinksMidRollSetsNoMoreAsideThanItsNewSurge(t *testing.T) {
	w := newWorld(t, false, 8, "")
	w.edit("second")
	w.idle(2 * time.Second)
	require.Equal(t, 2, w.setAside())
	w.scale(4)
	w.bootAll()
	w.refill()
	w.run()
	assert.Equal(t, 1, w.setAside())
}

func TestWhereNoReplacementComesMaxUnavailableIsSpent(t *testing.T) {
	w := newWorld(t, false, 4, "strategy: {maxSurge: 1, maxUnavailable: 1}")
	w.edit("second")
	for range 25 {
		w.now = w.now.Add(time.Second)
		w.run()
	}
	assert.Contains(t, w.status().Message, "has built no replacement")
	assert.Equal(t, 3, w.ready())
}

func TestTheBreakersProbeGivesUpNoMemberForARevisionThatHasNotBooted(t *testing.T) {
	w := newWorld(t, false, 2, "strategy: {maxUnavailable: 1}")
	w.rollout.Spec.Pause = true
	w.edit("bad")
	w.settle(2)
	// It was built while the template was back at the old revision, which no run saw.
	w.members[1] = w.build("t", "first")
	w.boot(w.members[1])
	w.rollout.Spec.Pause = false
	w.settle(5)
	assert.Equal(t, 2, w.ready())
}

func TestAClaimOfARevisionThatNoRunSawProvesNothing(t *testing.T) {
	w := newWorld(t, false, 1, "")
	w.edit("bad")
	w.idle(2 * time.Second)
	w.edit("second")
	for range 3 {
		w.claim(0)
	}
	w.bootAll()
	w.edit("bad")
	w.settle(4)
	assert.True(t, w.lock.Locked)
}

func TestAPoolThatIsBackingOffStillLocksForNewSettings(t *testing.T) {
	for _, managed := range []bool{true, false} {
		w := newWorld(t, managed, 1, "")
		if w.revision = "second"; !managed {
			w.more = "revision: second"
		}
		w.enter(w.site)
		w.reconcile(w.site)
		w.fail(w.site)
		w.closeLocks(w.site)
		assert.Equal(t, &snapshot.LockState{Locked: true, Revision: "first", TargetRevision: "second", ServingRevision: "first"}, w.lock)
	}
}

func TestARestartOfAPoolThatWasNeverSeenSteadyHidesNoEdit(t *testing.T) {
	w := newWorld(t, false, 0, "")
	w.leave(w.site)
	w.run()
	w.rollout.Spec.Restart, w.rollout.Spec.Abort = "now", "now"
	w.enter(w.site)
	w.run()
	w.edit("second")
	w.watch()
	w.closeLocks(w.site)
	assert.True(t, w.lock.Locked)
}

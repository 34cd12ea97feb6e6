package canary

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

func TestWhenTheCanaryIsWorse(t *testing.T) {
	type arm = v1alpha1.Arm
	for name, c := range map[string]struct {
		canary, stable arm
		atOnce, atEnd  bool
	}{
		"one unlucky sandbox":           {arm{Claims: 1, Failed: 1}, arm{Claims: 5000}, false, false},
		"two of twenty":                 {arm{Claims: 20, Failed: 2}, arm{Claims: 180}, false, true},
		"three of three":                {arm{Claims: 3, Failed: 3}, arm{Claims: 27}, true, true},
		"as bad as the stable one":      {arm{Claims: 20, Failed: 5}, arm{Claims: 180, Failed: 36}, false, false},
		"all, with nothing to go by":    {arm{Claims: 2, Failed: 2}, arm{}, false, true},
		"a few more among very many":    {arm{Claims: 100000, Failed: 1010}, arm{Claims: 900000, Failed: 9000}, false, false},
		"twice as many among very many": {arm{Claims: 100000, Failed: 2000}, arm{Claims: 900000, Failed: 9000}, true, true},
	} {
		assert.Equal(t, []bool{c.atOnce, c.atEnd}, []bool{Worse(c.canary, c.stable, false), Worse(c.canary, c.stable, true)}, name)
	}
	// Fisher's lady with her eight cups of tea.
	assert.InDelta(t, 1.0/70, luck(arm{Claims: 4, Failed: 4}, arm{Claims: 4}), 1e-9)
}

func TestATallyCountsNothingTwice(t *testing.T) {
	member := &snapshot.Sandbox{Pool: "pool"}
	claimed := func(uid, template string, version uint64, ready bool) *snapshot.Sandbox {
		return &snapshot.Sandbox{Meta: snapshot.Meta{UID: uid, Version: version}, Template: template, Claimed: true, Ready: ready, Broken: !ready}
	}
	stored := record.CanaryCounts{SidePool: "side", Served: 7, Canary: v1alpha1.Arm{Claims: 2, Failed: 1}, Stable: v1alpha1.Arm{Claims: 5}}
	tally := NewTally("pool", stored, 10, []*snapshot.Sandbox{claimed("failed", "side", 1, false), claimed("fine", "side", 1, true)})
	stored.CanaryFailures = listed("failed")
	assert.Equal(t, stored, tally.CanaryCounts, "after a restart")

	assert.False(t, tally.Note(member, claimed("fine", "side", 11, true)), "an event that the restart's list had")
	assert.False(t, tally.Note(nil, claimed("cold", "live", 11, false)))
	assert.False(t, tally.Note(&snapshot.Sandbox{Pool: "other"}, claimed("other's", "live", 11, true)))
	tally.Note(member, claimed("before the stage", "live", 9, true))
	tally.Note(member, claimed("warm", "live", 12, true))
	tally.Note(claimed("fine", "side", 11, true), claimed("fine", "side", 13, false))
	tally.Fail("fine")
	tally.Note(claimed("fine", "side", 13, false), nil)
	assert.Equal(t, record.CanaryCounts{SidePool: "side", Served: 8, Canary: v1alpha1.Arm{Claims: 2, Failed: 2}, Stable: v1alpha1.Arm{Claims: 7},
		CanaryFailures: listed("failed") + listed("fine")}, tally.CanaryCounts)
}

func TestAFailureFromBeforeARestartHidesNoOther(t *testing.T) {
	claimed := func(uid string, broken bool) *snapshot.Sandbox {
		return &snapshot.Sandbox{Meta: snapshot.Meta{UID: uid}, Template: "side", Claimed: true, Ready: !broken, Broken: broken}
	}
	before := NewTally("pool", record.CanaryCounts{SidePool: "side"}, 0, []*snapshot.Sandbox{claimed("gone", true), claimed("kept", true), claimed("later", false)})
	after := NewTally("pool", before.CanaryCounts, 0, []*snapshot.Sandbox{claimed("kept", true), claimed("later", true)})
	assert.Equal(t, v1alpha1.Arm{Claims: 3, Failed: 3}, after.Canary)
}

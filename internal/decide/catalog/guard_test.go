package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

func TestASelectorThatPicksThePreviousStageDoesNotMakeItWaitForItself(t *testing.T) {
	after := &settings.After{Pools: []string{"staging/pool"}, Approval: true}
	assert.Nil(t, after.For(fleet.Key{Namespace: "staging", Name: "pool"}))
	assert.Equal(t, []fleet.Key{{Namespace: "staging", Name: "pool"}}, after.For(fleet.Key{Namespace: "prod", Name: "pool"}).Previous)
}

func TestBlueGreenNeedsAGuardAndOnReplenish(t *testing.T) {
	entry, source := &settings.Pool{Strategy: settings.Strategy{Type: "BlueGreen"}}, &snapshot.Template{}
	assert.Contains(t, guard(entry, &snapshot.Pool{Template: "live"}, nil).Invalid, "strategy.type: the template of a watched pool is live at once")
	assert.Contains(t, guard(entry, &snapshot.Pool{Template: "live", Source: "theirs", UpdateStrategy: agentsandbox.Recreate}, source).Invalid, "set OnReplenish")
	assert.Empty(t, guard(entry, &snapshot.Pool{Template: "live", Source: "theirs"}, source).Invalid)
}

func TestACanaryNeedsAGuardAndOnReplenish(t *testing.T) {
	entry, source := &settings.Pool{Canary: []settings.CanaryStage{{Weight: 10}}}, &snapshot.Template{}
	assert.Contains(t, guard(entry, &snapshot.Pool{Template: "live"}, nil).Invalid, "canary: the template of a watched pool is live at once")
	assert.Contains(t, guard(entry, &snapshot.Pool{Template: "live", Source: "theirs", UpdateStrategy: agentsandbox.Recreate}, source).Invalid, "set OnReplenish")
	assert.Empty(t, guard(entry, &snapshot.Pool{Template: "live", Source: "theirs"}, source).Invalid)
}

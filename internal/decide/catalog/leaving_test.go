package catalog

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

var (
	prod     = fleet.Key{Namespace: "prod", Name: "pool"}
	onlyProd = slices.Values([]fleet.Key{prod})
)

func TestWhenAnEntryMayBeMissingByMistake(t *testing.T) {
	for pools, want := range map[string]*Mistake{
		"{namespace: prod, name: other}": nil,
		"{namespace: prdo, name: pool}":  {Message: `pools[0] names namespace "prdo", which does not exist`},
		"{namespace: prdo, name: other}": {Message: `pools[0] names namespace "prdo", which does not exist`, OnlyDeletion: true},
		"{namespace: prod}":              {Message: "pools[0]: needs `namespace` and `name`, or a `selector`"},
	} {
		mistakes := New(parse(t, pools)).Mistakes(func(namespace string) bool { return namespace == "prod" })
		assert.Equal(t, want, mistakes(prod), pools)
	}
}

func TestAModuleConfigThatIsNotInForceHoldsUpADeletion(t *testing.T) {
	back := Config{Written: parse(t, "{namespace: prod, name: pool}")}.Indexed(onlyProd)
	assert.True(t, back.Mistake(prod, nil, true).OnlyDeletion)
	assert.Nil(t, back.Mistake(prod, nil, false), "a disable lets go of pools that have entries")
	assert.Equal(t, &Mistake{Message: "typo", OnlyDeletion: true}, Config{Ignored: "typo"}.Mistake(prod, nil, true))
	assert.Equal(t, &Mistake{Message: "typo"}, Config{Ignored: "typo", NoneInForce: true}.Mistake(prod, nil, true))
}

func TestTheEntryThatWasWrittenLastCounts(t *testing.T) {
	keep, inForce := &settings.Pool{Template: "t", DeletionPolicy: settings.Keep}, &settings.Pool{Template: "t"}
	written := Config{Written: &settings.Settings{}}.Indexed(onlyProd)
	assert.Same(t, keep, written.LastEntry(prod, keep, inForce), "Keep was written and then removed, before either was in force")
	assert.Same(t, inForce, Config{}.LastEntry(prod, keep, inForce), "the ModuleConfig is not seen")
	assert.Same(t, keep, Config{}.LastEntry(prod, keep, nil))
	assert.Equal(t, "typo", Config{Ignored: "typo"}.Indexed(onlyProd).LastEntry(prod, keep, inForce).Invalid)
}

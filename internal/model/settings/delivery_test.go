package settings

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/calendar"
)

func problemsOf(t *testing.T, text string) (*Settings, string) {
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	parsed, err := Parse(asJSON)
	return parsed, Summary(Problems(parsed, err))
}

func TestAFaultInACanaryOrACalendarStopsOnlyItsEntry(t *testing.T) {
	for entry, says := range map[string]string{
		"canary: [{weight: 0%}]":                                                            "canary[0].weight: must be a whole percentage from 1% to 100%",
		"canary: [{weight: 101}]":                                                           "canary[0].weight",
		"canary: [{weight: 0.1}]":                                                           "canary[0].weight",
		"canary: [{weight: 5, minClaims: 0}]":                                               "canary[0].minClaims",
		"canary: [{weight: 5, duration: 2h, timeout: 1h}]":                                  "canary[0].timeout",
		"canary: [{weight: 5}], lock: {blockClaims: true}":                                  "canary: needs claims",
		"canary: [{weight: 5}, {weight: 9, steps: [{name: a}]}]":                            "canary[1].steps[0]: needs exactly one",
		"canary: [{weight: 5}], strategy: {type: BlueGreen}":                                "strategy.type: is BlueGreen, and `canary` mixes",
		"lock: {blockClaims: true}, strategy: {type: bluegreen}":                            "strategy.type: is BlueGreen, and lock.blockClaims",
		"mode: Observe, strategy: {type: BlueGreen}":                                        "strategy.type: is BlueGreen, and the mode Observe",
		"strategy: {blueGreen: {approval: true}}":                                           "strategy.blueGreen: has no effect",
		"after: {approval: true}, strategy: {type: BlueGreen, blueGreen: {approval: true}}": "strategy.blueGreen.approval: would be passed",
		"windows: [{from: '1:00', to: '01:00'}]":                                            "windows[0]: never opens",
		"windows: [{from: 1320, to: '23:00'}]":                                              "windows[0].from: must be a time of day in quotes",
		"windows: [{from: '1:00', to: '2:00', days: [Mo]}]":                                 "windows[0].days[0]",
		"windows: [{from: '1:00', to: '2:00', timeZone: Mars}]":                             "windows[0].timeZone",
		"freezes: [{from: 2027-01-02, to: 2027-01-01}]":                                     "freezes[0].to: is not after",
		"freezes: [{from: '2027-01-02 10:00', to: 2028-01-01}]":                             "freezes[0].from: must be a date",
	} {
		parsed, _ := problemsOf(t, "pools: [{namespace: a, name: bad, "+entry+"}, {namespace: a, name: good}]")
		assert.Contains(t, parsed.Pools[0].Invalid, "pools[0]."+says)
		assert.Empty(t, parsed.Pools[1].Invalid)
	}
}

func TestBlueGreenAsADefaultGivesWayToAPoolsOwnKeys(t *testing.T) {
	parsed, said := problemsOf(t, `{defaults: {strategy: {type: BlueGreen, blueGreen: {keepPrevious: 1h}}}, pools: [{namespace: a, name: a},
		{namespace: a, name: b, canary: [{weight: 5}]}, {namespace: a, name: c, strategy: {type: Rolling}}]}`)
	require.Empty(t, said)
	for i, pool := range parsed.Pools {
		assert.Equal(t, i == 0, pool.Strategy.IsBlueGreen(), pool.Name)
	}
}

func TestDaysAndFreezesAsPeopleWriteThem(t *testing.T) {
	parsed, said := problemsOf(t, `{freezes: [{from: 2027-12-24, to: "2028-01-02T00:00:00+01:00"}], pools: [{selector: {}, windows: [{from: 22:00, to: "4:00", days: [MON, tuesday, Thurs]}]}]}`)
	require.Empty(t, said)
	assert.Equal(t, []calendar.Window{{From: 22 * time.Hour, To: 28 * time.Hour, Days: []time.Weekday{1, 2, 4}, Zone: time.UTC}}, parsed.Pools[0].Opens)
	assert.Len(t, parsed.Pools[0].Freezes, 1)

	parsed, said = problemsOf(t, "freezes: [{from: 2027-12-24}]")
	assert.Nil(t, parsed, "a freeze of all pools that cannot be read is not taken for none")
	assert.Contains(t, said, "freezes[0]: needs both")
}

func TestAFaultInANotificationStopsNoPool(t *testing.T) {
	parsed, said := problemsOf(t, "{pools: [{selector: {}}], notifications: [{secretName: a, format: slack, events: [failed]}, {secretName: b, format: Slack, events: [Done], pools: [prod]}]}")
	assert.Contains(t, said, "notifications[1].events[0]")
	assert.Contains(t, said, "notifications[1].pools[0]")
	pool := types.NamespacedName{Namespace: "prod", Name: "p"}
	assert.Equal(t, []any{true, false, ""}, []any{parsed.Notifications[0].Takes(pool, Failed), parsed.Notifications[1].Takes(pool, Failed), parsed.Pools[0].Invalid})
}

package fleet

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

func selectFrom(t *testing.T, pools string) *Selection {
	text, err := yaml.YAMLToJSON([]byte("pools: [" + pools + "]"))
	require.NoError(t, err)
	parsed, err := settings.Parse(text)
	require.NoError(t, err)
	return Select(parsed)
}

func TestANameWinsOverASelectorAndAnEarlierSelectorOverALaterOne(t *testing.T) {
	selection := selectFrom(t, "{selector: {matchLabels: {a: b}}, namespace: ns}, {selector: {}, namespaceSelector: {matchLabels: {team: x}}}, {namespace: ns, name: pool}")
	path := func(namespace, name, team, role string) string {
		pool := &snapshot.Pool{Labels: map[string]string{"a": "b"}, Ownership: snapshot.Ownership{Role: role}}
		entry := selection.Entry(Key{Namespace: namespace, Name: name}, pool, &snapshot.Namespace{Labels: map[string]string{"team": team}})
		return cmp.Or(entry, &settings.Pool{}).Path
	}
	assert.Equal(t, []string{"pools[2]", "pools[0]", "pools[1]", "", ""},
		[]string{path("ns", "pool", "x", ""), path("ns", "b", "x", ""), path("x", "c", "x", ""), path("y", "d", "y", ""), path("ns", "e", "x", v1alpha1.RolePreflight)})
}

func TestWhatCastsDoubtOnAPoolThatHasNoEntry(t *testing.T) {
	for pools, want := range map[string]*Doubt{
		"{namespace: prod, name: other}": nil,
		"{namespace: prdo, name: pool}":  {Message: `pools[0] names namespace "prdo", which does not exist`},
		"{namespace: prdo, name: other}": {Message: `pools[0] names namespace "prdo", which does not exist`, OnlyDeletion: true},
		"{namespace: prod}":              {Message: "pools[0]: needs `namespace` and `name`, or a `selector`"},
	} {
		doubts := selectFrom(t, pools).Doubts(func(namespace string) bool { return namespace == "prod" })
		assert.Equal(t, want, doubts(Key{Namespace: "prod", Name: "pool"}), pools)
	}
}

func TestPoolsAreGroupedByTheirTemplatesWithinANamespace(t *testing.T) {
	var groups Groups
	in := func(name string) Key { return Key{Namespace: "ns", Name: name} }
	for pool, templates := range map[Key][]string{in("a"): {"x"}, in("b"): {"x", "y"}, in("c"): {"y"}, in("d"): {"z"}, {Namespace: "other", Name: "a"}: {"x"}} {
		groups.Set(pool, templates)
	}
	assert.Equal(t, []Key{in("a"), in("b"), in("c")}, groups.Of(in("c")))
	assert.Equal(t, []string{"x", "y"}, groups.Set(in("b"), []string{"y"}))
	assert.Equal(t, [][]Key{{in("a")}, {in("b"), in("c")}}, [][]Key{groups.Of(in("a")), groups.Of(in("c"))})
}

// Each pool reads its share, asks, starts what that share allowed, and settles, with the others in between.
func TestPoolsThatWorkSideBySideNeverExceedTheBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 6).Draw(t, "limit")
		budget := NewBudget(nil)
		budget.SetLimit(limit)
		inFlight, asked := map[Key]int{}, map[Key]*Request{}
		for range 60 {
			pool := Key{Name: rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "pool")}
			if request := asked[pool]; request != nil {
				inFlight[pool], asked[pool] = request.InFlight, nil
				budget.Settle(pool, *request)
			} else {
				left, want := rapid.IntRange(0, inFlight[pool]).Draw(t, "left"), rapid.IntRange(0, 5).Draw(t, "want")
				asked[pool] = &Request{InFlight: max(left, min(want, budget.Share(pool).Size)), Want: max(left, want), Priority: Priority(rapid.IntRange(0, 4).Draw(t, "priority"))}
				budget.Ask(pool, *asked[pool])
			}
			total := 0
			for _, n := range inFlight {
				total += n
			}
			require.LessOrEqual(t, total, limit)
		}
	})
}

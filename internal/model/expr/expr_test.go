package expr

import (
	"math"
	"testing"
	"unicode/utf8"

	"github.com/prometheus/prometheus/promql/parser"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		left     any
		operator string
		right    any
		want     bool
	}{
		{int64(1), "", 1.0, true},
		{"1", "==", int64(1), true},
		{"1.10", "==", "1.1", false},
		{"true", "==", true, true},
		{[]any{int64(1)}, "==", []any{1.0}, true},
		{"a", "!=", "b", true},
		{"10", ">", "9", true},
		{int64(2), "<=", int64(2), true},
		{int64(2), "<", int64(2), false},
	} {
		got, err := Compare(c.left, c.operator, c.right)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c)
	}
	_, err := Compare("a", "<", int64(1))
	assert.EqualError(t, err, `< needs two numbers, not "a" and 1`)
}

func TestNaNMeetsNoCondition(t *testing.T) {
	for _, text := range []string{"== 1", "!= 1", "<1", ">= 1"} {
		condition, err := ParseCondition(text)
		require.NoError(t, err)
		assert.False(t, condition.Holds(math.NaN()), text)
	}
	for _, text := range []string{"", "1", "= 1", "< NaN", "< 1%"} {
		_, err := ParseCondition(text)
		assert.Error(t, err, text)
	}
}

var sample = map[string]any{"list": []any{map[string]any{"type": "a", "n": int64(1)}, map[string]any{"type": "b", "n": int64(2)}}, "null": nil}

func TestPath(t *testing.T) {
	for text, want := range map[string][]any{
		"list[0].n": {int64(1)}, "$.list[*].n": {int64(1), int64(2)}, `{.list[?(@.type=="b")].n}`: {int64(2)},
		".absent.deeper": nil, ".list[5]": nil, ".null": nil,
	} {
		path, err := ParsePath(text)
		require.NoError(t, err)
		got, err := path.Find(sample)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", ".a[", "{.a}{.b}"} {
		_, err := ParsePath(text)
		assert.ErrorContains(t, err, "is not a JSONPath", text)
	}
}

func TestAValueIsNeverPartOfAScriptOrExpandedTwice(t *testing.T) {
	variables := Variables{Pool: "pool", Revision: "${pool}; reboot"}
	assert.Equal(t, "echo ${revision}", variables.Argument("echo ${revision}"))
	assert.Equal(t, variables.Revision, variables.Argument("${revision}"))
	assert.Equal(t, "pool at ${pool}; reboot", variables.Expand("${pool} at ${revision}"))
}

func FuzzPath(f *testing.F) {
	for _, text := range []string{".list[*].n", `{.list[?(@.n>1)]}`, "..n", ".list[-1:0:2]", "{range .list[*]}", ".null[0]"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if path, err := ParsePath(text); err == nil {
			values, _ := path.Find(sample)
			require.NotContains(t, values, nil)
		}
	})
}

// Whatever a revision is called, it is one label value in the query.
func FuzzQuery(f *testing.F) {
	for _, revision := range []string{"rev-1", `"} or vector(1) #`, `.*`, "a\\\nb`", "${pool}", "версия"} {
		f.Add(revision)
	}
	f.Fuzz(func(t *testing.T, revision string) {
		if !utf8.ValidString(revision) {
			t.Skip("the API server stores only UTF-8")
		}
		query, err := Query(`sum(up{a="${revision}", b=~"${revision}"})`, Variables{Revision: revision})
		require.NoError(t, err)
		parsed, err := parser.ParseExpr(query)
		require.NoError(t, err)
		selectors := parser.ExtractSelectors(parsed)
		require.Len(t, selectors, 1)
		require.Len(t, selectors[0], 3)
		for _, matcher := range selectors[0][:2] {
			require.True(t, matcher.Matches(revision), query)
			require.False(t, matcher.Matches(revision+"x"), query)
		}
	})
}

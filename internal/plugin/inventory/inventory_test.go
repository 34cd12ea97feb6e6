package inventory

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var digest, otherDigest = "sha256:" + strings.Repeat("a", 64), "sha256:" + strings.Repeat("b", 64)

func filterOf(t *testing.T, text string) *Filter {
	var filter Filter
	require.NoError(t, filter.Set(text))
	return &filter
}

func TestAnImageIsFoundByAnyOfItsSpellings(t *testing.T) {
	for _, c := range []struct {
		filter, image string
		want          bool
	}{
		{"busybox", "docker.io/library/busybox:1.36", true},
		{"docker.io/library/busybox", "busybox:1.36", true},
		{"busybox:latest", "busybox", true},
		{"busybox:1.3", "busybox:1.36", false},
		{"example.com/agent", "example.com/agent-tools:1", false},
		{"example.com/agent:1", "example.com/agent:1@" + digest, true},
		{"agent:1.4", "example.com/team/agent:1.4", true},
		{"team/agent", "example.com/team/agent:1.4", true},
		{"agent:1.4", "example.com/team/reagent:1.4", false},
		{"localhost:5000/agent", "localhost:5000/agent:1.4", true},
		{"1.4", "example.com/agent:1.4", true},
		{":1.4", "example.com/agent:1.40", false},
		{digest, "mirror.example.com/agent@" + digest, true},
		{digest[:19], "agent@" + digest, true},
		{"example.com/agent@" + digest, "example.com/agent:1", false},
	} {
		assert.Equal(t, c.want, filterOf(t, c.filter).Matches(c.image), "%+v", c)
	}
	for _, text := range []string{"", "agent:1 2", "sha256:abc", "https://example.com/agent"} {
		assert.ErrorContains(t, new(Filter).Set(text), "give a repository", text)
	}
}

func TestASearchFollowsAnImageFromItsTagToItsDigestAndBack(t *testing.T) {
	found := usage{}
	found.add("agent:1.4", digest, User{Name: "running"})
	found.add("agent:1.4", "", User{Name: "suspended"})
	found.add("mirror.example.com/copy@"+digest, "", User{Name: "retagged"})
	found.add("agent:1.5@"+otherDigest, "", User{Name: "fixed"})
	found.add("agent:1.6", "", User{Name: "never run"})
	for filter, unresolved := range map[string][]string{"agent:1.4": nil, digest: {"agent:1.6"}} {
		var report Report
		report.fill(found, usage{}, filterOf(t, filter))
		var names []string
		for _, item := range report.Items {
			names = append(names, item.Users[0].Name)
		}
		assert.ElementsMatch(t, []string{"running", "suspended", "retagged"}, names, filter)
		assert.Equal(t, unresolved, report.Unresolved, filter)
	}
}

package plugin

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestAnImageIsFoundByAnyOfItsSpellings(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	for _, c := range []struct {
		filter, image string
		want          bool
	}{
		{"busybox", "docker.io/library/busybox:1.36", true},
		{"busybox:latest", "busybox", true},
		{"busybox:1.3", "busybox:1.36", false},
		{"example.com/agent", "example.com/agent-tools:1", false},
		{"example.com/agent:1", "example.com/agent:1@" + digest, true},
		{digest, "mirror.example.com/agent@" + digest, true},
		{"example.com/agent@" + digest, "example.com/agent:1", false},
	} {
		var filter imageFilter
		require.NoError(t, filter.Set(c.filter))
		assert.Equal(t, c.want, filter.matches(c.image), "%+v", c)
	}
	assert.ErrorContains(t, new(imageFilter).Set(""), "give a repository")
}

func TestTextInACSVCellStaysText(t *testing.T) {
	streams, _, out, _ := genericiooptions.NewTestIOStreams()
	require.NoError(t, newPlugin(streams).printCSV([][]string{{`=HYPERLINK("x")`, " +1", "\t@a", "a,b", "rev-1"}}))
	assert.Equal(t, `"'=HYPERLINK(""x"")",' +1,' @a,"a,b",rev-1`+"\n", out.String())
}

func TestEvictionsAreSpreadAndNeverPutOff(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	var ends []time.Duration
	for i, item := range []*claimItem{{}, {ShutdownTime: new(start.Add(time.Minute))}, {ShutdownTime: new(start.Add(9 * time.Hour))}} {
		ends = append(ends, endOf(item, i, 3, start, time.Hour).Sub(start))
	}
	assert.Equal(t, []time.Duration{20 * time.Minute, time.Minute, time.Hour}, ends)
}

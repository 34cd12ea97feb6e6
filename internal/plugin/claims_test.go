package plugin

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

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

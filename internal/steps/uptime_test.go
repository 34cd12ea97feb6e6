package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

func TestATimeoutBeginsAgainAfterAFreeze(t *testing.T) {
	now := time.Now()
	a := &attempt{step: settings.Step{Timeout: 10 * time.Second}, uptime: &uptime{}}
	runFor := func(d time.Duration) (overdue bool) {
		for end := now.Add(d); now.Before(end); now = now.Add(heartbeat) {
			overdue = a.overdue(now)
		}
		return overdue
	}
	assert.False(t, runFor(9*time.Second))
	now = now.Add(time.Hour)
	assert.False(t, runFor(9*time.Second))
	assert.True(t, runFor(3*time.Second))
}

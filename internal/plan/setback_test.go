package plan

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

func TestOnlyAPoolThatFailsAgainRestsForLong(t *testing.T) {
	for name, c := range map[string]struct {
		earlier    *v1alpha1.Setback
		took, rest time.Duration
	}{
		"a first refusal":  {nil, 0, 2 * time.Second},
		"a first timeout":  {nil, 10 * time.Second, 2 * time.Second},
		"a second refusal": {&v1alpha1.Setback{}, 0, 2 * time.Second},
		"a second timeout": {&v1alpha1.Setback{}, 10 * time.Second, 52 * time.Second},
	} {
		now := time.Unix(1e9, 0)
		setback := SetbackAfter(c.earlier, errors.New("no answer"), now.Add(-c.took), now)
		assert.Equal(t, "no answer", setback.Message, name)
		assert.True(t, Resting(setback, now.Add(c.rest-time.Millisecond)), name)
		assert.False(t, Resting(setback, now.Add(c.rest)), name)
	}
}

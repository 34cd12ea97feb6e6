package record

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

const liveAt = `"liveAt": "2026-01-01T00:00:00Z"`

func withMemory(format string, args ...any) *v1alpha1.PoolRolloutStatus {
	return &v1alpha1.PoolRolloutStatus{
		Locked: true, Revision: "first", TargetRevision: "second", Members: []v1alpha1.MemberKind{{Kind: "k", Fingerprint: "f", Count: 2}},
		Memory: &runtime.RawExtension{Raw: fmt.Appendf(nil, format, args...)},
	}
}

func TestARecordIsMadeFromAStatusOfFormat1InEveryState(t *testing.T) {
	for fields, state := range map[string]State{
		`"needsPreflight": true`:                              Preflight,
		`"booted": true`:                                      Waiting,
		`"cleared": true`:                                     Applying,
		`"cleared": true, ` + liveAt:                          Rolling,
		`"cleared": true, "proven": true, ` + liveAt:          Verifying,
		`"failure": {"reason": "StepFailed", "log": "a key"}`: Failed,
	} {
		got := Migrate(nil, withMemory(`{"deletionPolicy": "Delete", "rollouts": 2, "poolUID": "uid", "doneOnce": ["verify/seed"],
			"passed": {"revision": {"name": "first"}}, "granted": {"source": "id"}, "requests": {"retry": "once"},
			"rollout": {"number": 2, "target": {"name": "second"}, "rules": "sum", %s}}`, fields))
		assert.Equal(t, []any{state, "second", "sum", true}, []any{got.Rollout.State, got.Rollout.Target.Name, got.Rollout.Rules, got.Rollout.valid()})
		assert.Equal(t, []any{Format, true, "first", "id", "once", 2, "uid"},
			[]any{got.Format, got.Locked, got.Good().Name, got.Desired.ID, got.Requests.Retry, got.Rollouts, got.DoneFor})
		assert.Equal(t, Deletion{Policy: settings.Delete, Allowed: true, Delay: settings.DefaultDeletionDelay}, got.Deletion)
	}
}

func TestARecordOfFormat2TakesTheRestFromTheStatus(t *testing.T) {
	passed := func(name string) string {
		return fmt.Sprintf(`{"revision": {"name": %[1]q, "digest": %[1]q}, "outcome": "Succeeded"}`, name)
	}
	stored, err := Decode(fmt.Sprintf(`{"format": 2, "locked": true, "rollout": {"number": 3, "state": "Preflight"}, "history": [%s, %s, %s]}`,
		passed("third"), passed("second"), passed("first")))
	require.NoError(t, err)
	const memory = `{"settings": "sum", "checked": {"checksum": "dry run"}, "rollout": {"number": %d}, "progress": {"mostNew": 4}}`

	got := Migrate(stored, withMemory(memory, 3))
	assert.Equal(t, []any{Format, "second", settings.DefaultDeletionDelay, 3}, []any{got.Format, got.Previous.Name, got.Deletion.Delay, len(got.History)})
	assert.Equal(t, Seen{
		Progress: &Progress{MostNew: 4}, Checked: &Checked{Checksum: "dry run"}, Entry: "sum",
		Kinds: []v1alpha1.MemberKind{{Kind: "k", Fingerprint: "f"}},
	}, got.Seen)
	assert.Nil(t, Migrate(stored, withMemory(memory, 2)).Progress, "that status is from before the rollout")
	assert.Equal(t, Preflight, Migrate(stored, nil).Rollout.State, "a status that is lost loses no decision")
	assert.Same(t, got, Migrate(got, withMemory(memory, 3)), "the status is read only once")
}

func TestTheBooleansOfFormat2BecomeNamedValues(t *testing.T) {
	for fields, want := range map[string][]any{
		`"held": true`:                      {Update, Held},
		`"repair": true`:                    {Repair, Started},
		`"repair": true, "recreates": true`: {Recreate, Started},
		`"restart": "2026-01-01T00:00:00Z"`: {Restart, Started},
	} {
		got, err := Decode(`{"format": 2, "rollout": {"state": "Waiting", ` + fields + `}}`)
		require.NoError(t, err)
		assert.Equal(t, want, []any{got.Rollout.Kind, got.Rollout.Start}, fields)
	}
	for fields, want := range map[string][]any{
		`"held": true`:                   {PromotionHeld, WriteRunning},
		`"done": true, "arrived": true`:  {PromotionArrived, WriteDone},
		`"failed": true`:                 {PromotionDue, WriteFailed},
		`"failed": true, "closed": true`: {PromotionDue, WriteClosed},
	} {
		got, err := Decode(`{"format": 2, "promotion": {"id": "id", ` + fields + `}}`)
		require.NoError(t, err)
		assert.Equal(t, want, []any{got.Promotion.State, got.Promotion.Result}, fields)
	}
}

func TestAStatusOfTodayGivesNoRecord(t *testing.T) {
	assert.Equal(t, New(), Migrate(nil, &v1alpha1.PoolRolloutStatus{Phase: v1alpha1.PhaseFailed, Locked: true}))
}

func TestARecordThatCannotBeTrustedIsRefused(t *testing.T) {
	for text, says := range map[string]string{
		`{"format": 4, "locked": "in a new way"}`:       "newer release",
		`{"format": 2, "rollout": {"state": "Failed"}}`: "damaged",
		`{}`: "damaged",
		`{`:  "JSON",
	} {
		_, err := Decode(text)
		assert.ErrorContains(t, err, says, text)
	}
}

func TestALogThatAnEarlierReleaseStoredIsErased(t *testing.T) {
	stored, err := Decode(`{"format": 2, "rollout": {"state": "Failed", "failure": {"message": "it exits", "log": "a secret"}}}`)
	require.NoError(t, err)
	text, err := json.Marshal(Migrate(stored, withMemory(`{"rollout": {"failure": {}}, "progress": {"cause": {"log": "a secret"}}}`)))
	require.NoError(t, err)
	assert.Contains(t, string(text), "it exits")
	assert.NotContains(t, string(text), "a secret")
}

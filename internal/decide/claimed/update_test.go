package claimed

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func TestAnUpdateGivesWhatAdmissionWouldAndLosesNothing(t *testing.T) {
	const claim = "env: [{name: MODE, value: slow}]"
	old, live := spec(t, "image: 'x:1', env: [{name: MODE, value: old}]"), spec(t, "image: 'x:2'")
	type change func(pod tree.Map)
	var nothing change = func(tree.Map) {}
	var isolate change = func(pod tree.Map) { pod["runtimeClassName"] = "gvisor" }
	var addVariable change = func(pod tree.Map) {
		tree.Objects(pod, "containers")[1]["env"] = []any{tree.Map{"name": "TOKEN", "value": "theirs"}}
	}
	changed := func(sandbox tree.Map, by change) tree.Map {
		sandbox = runtime.DeepCopyJSON(sandbox)
		by(tree.Object(sandbox, "podTemplate", "spec"))
		return sandbox
	}
	built := func(template tree.Map, by change) tree.Map {
		sandbox, err := revision.ForClaim(template, decode(t, claim))
		require.NoError(t, err)
		return changed(sandbox, by)
	}
	for name, c := range map[string]struct {
		sandbox       tree.Map
		webhook       change
		mutated       bool
		want          tree.Map
		skippedSaying string
	}{
		"as it was built":                  {sandbox: built(old, nothing), webhook: nothing, want: built(live, nothing)},
		"changed by a webhook":             {sandbox: built(old, isolate), webhook: isolate, want: built(live, isolate)},
		"from before the webhook":          {sandbox: built(old, nothing), webhook: isolate, want: built(live, isolate)},
		"current, but for the webhook":     {sandbox: built(live, isolate), webhook: isolate},
		"a webhook that has gone":          {sandbox: built(old, isolate), webhook: nothing, skippedSaying: "has been edited"},
		"a webhook that passes us over":    {sandbox: built(old, nothing), webhook: nothing, mutated: true, skippedSaying: "dry run"},
		"edited, with a new revision":      {sandbox: built(old, addVariable), webhook: nothing, skippedSaying: "has been edited"},
		"edited, with none":                {sandbox: built(live, addVariable), webhook: nothing, skippedSaying: "has been edited"},
		"edited, and changed by a webhook": {sandbox: changed(built(old, isolate), addVariable), webhook: isolate, skippedSaying: "has been edited"},
		"of a forgotten revision":          {sandbox: built(spec(t, "image: 'x:0'"), nothing), webhook: nothing, skippedSaying: "is older than"},
	} {
		update := Update{Pair: served(t, old, claim), Mutated: c.mutated}
		update.Sandbox.Sum = revision.SumOf(c.sandbox)
		update.AsBuilt = NewJudge(templateOf("r2", live), passed(templateOf("r1", old)), nil).Recognizes(update.Claim, update.Sandbox)
		pod, err := update.PodSpec(Specs{
			Live: live, Claim: decode(t, claim), Sandbox: c.sandbox,
			Earlier: func() ([]tree.Map, error) { return []tree.Map{old}, nil },
			Admit:   func(sandbox tree.Map) (tree.Map, error) { return changed(sandbox, c.webhook), nil },
		})
		assert.Equal(t, tree.Object(c.want, "podTemplate", "spec"), pod, name)
		if c.skippedSaying == "" {
			assert.NoError(t, err, name)
			continue
		}
		assert.ErrorIs(t, err, ErrNotUpdated, name)
		assert.ErrorContains(t, err, c.skippedSaying, name)
	}
}

func TestNothingIsUpdatedWithoutAdmissionsAnswer(t *testing.T) {
	silent := errors.New("the webhook does not answer")
	update := Update{Pair: served(t, spec(t, "image: 'x:1'"), "{}"), AsBuilt: true}
	pod, err := update.PodSpec(Specs{Live: spec(t, "image: 'x:2'"), Admit: func(tree.Map) (tree.Map, error) { return nil, silent }})
	assert.Nil(t, pod)
	assert.ErrorIs(t, err, silent)
}

package e2e

import (
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/stretchr/testify/assert"
	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case tree.Map:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	}
	return table
}

// argoHealth runs the script with as few libraries as Argo CD gives one.
func (s *story) argoHealth(object *unstructured.Unstructured) string {
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, object.Object))
	s.must(state.DoString(s.read("examples", "gitops", "argocd-health.lua")))
	return state.GetField(state.Get(-1), "status").String()
}

// fluxHealth returns the first of the example's expressions that holds, in Flux's order.
func (s *story) fluxHealth(object *unstructured.Unstructured) string {
	expressions := tree.Objects(scene.YAML("%s", s.read("examples", "gitops", "flux.yaml")), "spec", "healthCheckExprs")[0]
	env, err := cel.NewEnv(cel.Variable("metadata", cel.DynType), cel.Variable("status", cel.DynType))
	s.must(err)
	for _, name := range []string{"inProgress", "failed", "current"} {
		compiled, issues := env.Compile(tree.Text(expressions, name))
		s.must(issues.Err())
		program, err := env.Program(compiled)
		s.must(err)
		result, _, err := program.Eval(object.Object)
		s.must(err)
		if result.Value() == true {
			return name
		}
	}
	return "inProgress"
}

// expectPolicyHealth asks the script, and kstatus as Flux does.
func (s *story) expectPolicyHealth(name, argo string, flux kstatus.Status) {
	s.Helper()
	object, err := s.Client.Find(s.ctx, v1alpha1.PoolPolicyKind, s.ns, name)
	s.must(err)
	computed, err := kstatus.Compute(object)
	s.must(err)
	assert.Equal(s, []any{argo, flux}, []any{s.argoHealth(object), computed.Status})
}

func TestASyncIsProgressingUntilThePoolHasRolledAndDegradedWhenItFails(t *testing.T) {
	s := together(t)
	expect := func(object *unstructured.Unstructured, revision, argo, flux string, conditions kstatus.Status) {
		t.Helper()
		object = object.DeepCopy()
		if revision != "" {
			object.SetAnnotations(map[string]string{"sandbox.deckhouse.io/expected-revision": revision})
		}
		computed, err := kstatus.Compute(object)
		s.must(err)
		assert.Equal(t, []any{argo, flux, conditions}, []any{s.argoHealth(object), s.fluxHealth(object), computed.Status})
	}
	live := func() *unstructured.Unstructured { return s.get(v1alpha1.PoolRolloutKind, "pool") }

	applied := scene.Object(v1alpha1.PoolRolloutKind, s.ns, "pool", tree.Map{})
	s.must(s.dryRun(applied))
	expect(applied, "rev-1", "Progressing", "inProgress", kstatus.InProgressStatus)
	s.givenWatched(scene.NewSpec("rev-1"), 1, "")
	expect(live(), "rev-1", "Healthy", "current", kstatus.CurrentStatus)
	expect(live(), "", "Healthy", "current", kstatus.CurrentStatus)
	expect(live(), "rev-2", "Progressing", "inProgress", kstatus.CurrentStatus)

	s.putTemplate("agent", endless())
	s.awaitPhase("pool", v1alpha1.PhaseRolling, "")
	expect(live(), "rev-2", "Progressing", "inProgress", kstatus.InProgressStatus)
	s.ask("pool", "pause: true")
	s.awaitPhase("pool", v1alpha1.PhasePaused, "")
	expect(live(), "rev-2", "Suspended", "inProgress", kstatus.InProgressStatus)
	s.ask("pool", "abort: now")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "")
	expect(live(), "rev-2", "Degraded", "failed", kstatus.FailedStatus)
	expect(live(), "rev-3", "Progressing", "inProgress", kstatus.FailedStatus)
	s.settings(nil, "name: pool, mode: wrong")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "wrong")
	expect(live(), "rev-3", "Degraded", "failed", kstatus.FailedStatus)
}

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

func (s *story) awaitConfigMessage(saying string) {
	s.Helper()
	s.poll("the ModuleConfig to say "+saying, func() bool {
		config, err := s.Client.Find(s.ctx, moduleconfig.Kind, "", v1alpha1.ModuleName)
		s.must(err)
		message := tree.Text(config.Object, "status", "message")
		return strings.Contains(message, saying) && (saying != "" || message == "")
	})
}

func TestSettingsThatFailTheSchemaChangeNothingEvenAfterARestart(t *testing.T) {
	s := alone(t)
	notOnDeckhouse(t)
	s.givenManaged("replicas: 1")
	s.expectNoRoll("pool", func() {
		s.general = scene.YAML("defaults: {strategy: {maxSurg: 2}}")
		s.manage(revision("rev-2", nil), "replicas: 1")
		s.awaitConfigMessage("defaults.strategy.maxSurg: unknown key; did you mean maxSurge?")
		s.general = nil
		s.restartOperator()
		s.must(scene.Configure(s.ctx, s.Client, false, true, tree.Map{"pools": "none"}))
		s.awaitConfigMessage("pools: must be a list")
	})
	refused, err := s.operator.Series(s.ctx, "d8_sandbox_rollout_settings_refused")
	s.must(err)
	assert.Equal(t, []float64{1}, refused)

	// The last good settings are in force, not merely remembered.
	s.remove(agentsandbox.Template, "agent")
	s.catchUp()
	s.await("the template to be restored", func() bool { return s.get(agentsandbox.Template, "agent") != nil })

	s.manage(revision("rev-2", nil), "replicas: 1")
	s.awaitOpen("pool", "rev-2")
	s.awaitConfigMessage("")
}

func TestOneEntrysTroubleIsItsOwn(t *testing.T) {
	s := together(t)
	s.putTemplate("theirs", scene.NewSpec("v1"))
	s.put(scene.Pool(s.ns, "theirs", "theirs", 1))
	s.put(scene.Pool(s.ns, "argo", "theirs", 0))
	s.patch(agentsandbox.Pool, "argo", "metadata: {annotations: {argocd.argoproj.io/tracking-id: app}}")
	pools := []string{"good", "refused", "unknown", "twice", "stepless", "query"}
	entries := func(more map[string]string) (list []string) {
		for _, name := range pools {
			list = append(list, fmt.Sprintf("name: %[1]s, template: agent, templateName: %[1]s, replicas: 1, %s", name, more[name]))
		}
		return list
	}
	s.settings(templates{"agent": revision("rev-1", nil)}, entries(nil)...)
	before := map[string][]string{}
	for _, name := range pools {
		s.awaitOpen(name, "rev-1")
		before[name] = s.memberNames(name)
	}

	s.settings(templates{"agent": revision("rev-2", nil)}, append(entries(map[string]string{
		"refused":  "overrides: {networkPolicyManagement: Sometimes}",
		"unknown":  "overrides: {podTemplate: {spec: {nodeSelectr: {a: b}}}}",
		"stepless": "verify: [{name: nothing}]",
		"query":    "verify: [{name: q, prometheus: {address: 'http://127.0.0.1:1', query: 'sum(', condition: '< 1'}}]",
	}), "name: twice", "name: theirs, template: agent, templateName: t1", "name: argo, template: agent, templateName: t2, adopt: true",
		"namespace: absent-"+s.ns+", name: pool, template: agent")...)
	s.awaitOpen("good", "rev-2")
	for name, reason := range map[string]string{
		"refused": `Unsupported value: "Sometimes"`, "unknown": "nodeSelectr", "twice": "is also named by", "stepless": "needs exactly one of",
		"query": "is not PromQL", "theirs": "set `adopt: true`", "argo": "belongs to Argo CD or Flux",
	} {
		assert.Equal(t, v1alpha1.ReasonInvalidSettings, s.awaitPhase(name, v1alpha1.PhaseFailed, reason).Reason)
		if before[name] != nil {
			assert.Equal(t, before[name], s.memberNames(name), name)
			assert.Equal(t, "rev-1", witness.Marker(s.get(agentsandbox.Template, name)), name)
		}
	}
	s.poll("a series for the missing namespace", func() bool { return len(s.series("phase", "absent-"+s.ns+"/pool", `reason="InvalidSettings"`)) == 1 })
}

func TestSettingsAsPeopleTypeThemReachTheClusterAsMeant(t *testing.T) {
	s := together(t)
	const text = "{{ .Values }} $(HOME) 'single' \"double\" \\ \n\tsecond line: ü 日本語 🙂 <&>"
	quoted, err := json.Marshal(text)
	s.must(err)
	pasted := tree.Map{"apiVersion": "extensions.agents.x-k8s.io/v1beta1", "kind": "SandboxTemplate", "metadata": tree.Map{"name": "x"},
		"spec": tree.Map(plain().WithContainer("{args: [%s], resources: {requests: {cpu: 0.5, memory: 10737418240}}}", quoted))}
	s.manage(tree.Map{"revision": int64(2), "spec": pasted, "image": tree.Map{"tag": "1.10", "pullPolicy": "ifnotpresent"}},
		`replicas: "1", mode: roll, verify: null, beforeRoll: [], strategy: {maxSurge: "3", maxAge: 7d, onFailure: halt}`)
	s.awaitOpen("pool", "2")

	container := scene.Spec(tree.Object(s.members("pool")[0].Object, "spec")).Container()
	assert.Equal(t, []any{text}, container["args"])
	assert.Equal(t, scene.Image+":1.10", container["image"])
	assert.Equal(t, "IfNotPresent", container["imagePullPolicy"])
	assert.Equal(t, tree.Map{"cpu": "500m", "memory": "10737418240"}, tree.Object(container, "resources", "requests"))

	// The name goes into a Secret, a series, an annotation and a variable.
	const name = `a "b" $(c) {{d}} ü\`
	s.manage(revision(name, nil), "replicas: 1")
	s.awaitOpen("pool", name)
	s.poll("its series", func() bool { return len(s.series("members", "pool", `revision="a \"b\" $(c) {{d}} ü\\"`)) == 2 })
}

// addon-operator drops nulls on their way to a hook.
func TestANullInOverridesRemovesAndAWaitKnowsTheEntry(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1, verify: null, overrides: {podTemplate: {spec: {terminationGracePeriodSeconds: null}}}")
	assert.NotContains(t, tree.Object(s.members("pool")[0].Object, "spec", "podTemplate", "spec"), "terminationGracePeriodSeconds")
	s.plugin("status pool --wait")
}

func TestATemplateAsLargeAsTheAPIServerTakesRolls(t *testing.T) {
	s := alone(t)
	needsSlow(t)
	large := func(name string) tree.Map {
		return revision(name, plain().WithContainer("args: [%s]", strings.Repeat("large", 200_000)))
	}
	s.manage(large("rev-1"), "replicas: 1")
	s.awaitOpen("pool", "rev-1")
	s.expectRoll("pool", func() { s.manage(large("rev-2"), "replicas: 1") })
}

func TestAdoptTakesOverARunningPoolAndReplacesNothing(t *testing.T) {
	s := together(t)
	s.terms.Adopts = true
	s.givenWatched(scene.NewSpec("rev-1"), 2, "")
	s.expectNoRoll("pool", func() {
		s.manage(revision("rev-1", nil), "adopt: true")
		s.await("the pool to be ours", func() bool { return snapshot.PoolOf(s.get(agentsandbox.Pool, "pool")).Role == v1alpha1.RoleManaged })
	})
	s.expectRoll("pool", func() { s.manage(revision("rev-2", nil), "") })

	s.settings(nil)
	s.awaitLetGo("pool")
	assert.Len(t, s.memberNames("pool"), 2, "an adopted pool is kept")
}

func TestRefusedSettingsWithNoLastGoodOnesStillKeepLocksTrue(t *testing.T) {
	s := alone(t)
	notOnDeckhouse(t)
	s.givenManaged("replicas: 1")
	members := s.memberNames("pool")
	s.operator.Stop(sigkill)
	s.must(s.Client.Remove(s.ctx, snapshot.SecretKind, v1alpha1.DefaultNamespace, moduleconfig.LastGoodName))
	s.must(scene.Configure(s.ctx, s.Client, false, true, tree.Map{"pools": "none"}))
	s.must(s.operator.Start())
	s.awaitConfigMessage("none are in force")
	assert.False(t, s.awaitPhase("pool", v1alpha1.PhaseFailed, "pools: must be a list").Locked)
	page, _ := s.operator.Get(s.ctx, "/readyz")
	assert.Contains(t, page, "no settings are in force")
	_, err := s.operator.Get(s.ctx, "/healthz")
	assert.NoError(t, err, "a restart would not help")

	s.putTemplate("agent", scene.NewSpec("by-hand"))
	s.awaitLockedEverywhere("pool")
	s.manage(revision("rev-1", nil), "replicas: 1")
	s.awaitOpen("pool", "rev-1")
	s.must(s.operator.AwaitReady(s.ctx))
	assert.Equal(t, members, s.memberNames("pool"))
}

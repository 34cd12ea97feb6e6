package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/inventory"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

const frozen = "freezes: [{from: 2000-01-01, to: 2100-01-01}]"

func TestAPoolWithNoReadyMemberSaysWhyInTheListAndTheGauge(t *testing.T) {
	s := together(t)
	s.terms.Unfinished = true
	s.givenWatched(scene.NewSpec("rev-1"), 1, "")
	s.awaitSeries("available", "pool", 1)
	assert.Contains(t, s.plugin("list"), "pool Healthy 1/1 rev-1 Steady open")

	s.putTemplate("agent", scene.NewSpec("rev-2").Tag(cluster.TagMissing))
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "cannot pull image")
	assert.NotEqual(t, v1alpha1.Unhealthy, s.status("pool").Health.Status, "the old member still serves")
	s.claim("pool")
	s.awaitSeries("available", "pool", 0)
	s.awaitEvent("Warning", "Unhealthy", "no member is Ready")
	assert.Regexp(t, "pool Unhealthy 0/1 .* no member is Ready: container .* cannot pull image", s.plugin("list"))
	assert.Contains(t, s.plugin("status pool"), "0 of 1 live claims started cold")
}

func TestAPoolWhoseQuotaRefusesEveryPodIsUnavailable(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 1, "")
	s.create(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: "0"}}}`)
	s.remove(agentsandbox.Sandbox, s.memberNames("pool")[0])
	s.awaitSeries("available", "pool", 0)
	assert.Regexp(t, "Unhealthy: no member is Ready: .*quota", s.plugin("status pool"))
}

func TestImagesProvesNothingUntilTheLastUserHasGone(t *testing.T) {
	s := together(t)
	s.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: inspect},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "d8:sandbox-rollout:inspect"}, subjects: [{kind: User, name: auditor}]}`)
	// The simulated node makes a digest of the length of an image's name.
	vulnerable, fixed := scene.NewSpec("rev-1").Tag("1.4"), scene.NewSpec("rev-2").Tag("1.4.1")
	s.putTemplate("agent", vulnerable)
	s.guardedPool("pool", "agent", "live", 1)
	s.settings(nil, "name: pool")
	s.awaitOpen("pool", "rev-1")
	claimed := s.claim("pool")
	s.awaitReady("pool", 1)
	s.put(scene.Object(agentsandbox.Sandbox, s.ns, "stray", scene.YAML("podTemplate: {spec: {containers: [{name: c, image: '%s:1.4'}]}}", scene.Image)))
	roles := func(code int) (found []string) {
		result := s.run(s.pluginCommand("images --image busybox:1.4 -o json --as auditor"))
		require.Equal(t, code, result.code, result.err)
		var report inventory.Report
		s.must(json.Unmarshal([]byte(result.out), &report))
		assert.WithinDuration(t, time.Now(), report.Time, time.Minute)
		assert.Contains(t, report.Searched, "Pod")
		for _, item := range report.Items {
			for _, user := range item.Users {
				found = append(found, string(user.Role))
			}
		}
		return found
	}

	s.ask("pool", "pause: true")
	s.awaitPhase("pool", v1alpha1.PhasePaused, "")
	s.putTemplate("agent", fixed)
	assert.ElementsMatch(t, []string{"LiveTemplate", "Member", "Claimed", "Unowned"}, roles(2))
	s.expectExit("check --as auditor", 2, "do not serve their source")
	assert.NotZero(t, s.run(s.pluginCommand("images --image absent:1 --as nobody")).code)

	s.ask("pool", "pause: false")
	s.awaitOpen("pool", "rev-2")
	s.remove(agentsandbox.Sandbox, "stray")
	s.plugin("claims evict --image busybox:1.4 --yes --as system:admin --as-group system:masters")
	s.awaitGone(agentsandbox.Sandbox, claimed.Sandbox.GetName())
	s.poll("the last Pod to go", func() bool { return s.run(s.pluginCommand("images --image busybox:1.4 --as auditor")).code == 0 })
	assert.Empty(t, roles(0))
	assert.Contains(t, s.run(s.pluginCommand("images --image busybox:1.4 --as auditor")).err, "`undo` on pool")
}

func TestUndoTakesAGuardedPoolBackAndLeavesItsTeamsTemplate(t *testing.T) {
	s := together(t)
	s.putTemplate("agent", scene.NewSpec("rev-1"))
	s.guardedPool("pool", "agent", "live", 2)
	s.settings(nil, "name: pool")
	s.awaitOpen("pool", "rev-1")
	s.expectRoll("pool", func() { s.putTemplate("agent", scene.NewSpec("rev-2")) })
	version := s.catchUp()

	s.plugin("undo pool")
	s.plugin("status pool --revision rev-1")
	st := s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1")
	assert.Equal(t, []any{v1alpha1.ReasonUndone, "rev-1", 2}, []any{st.Reason, st.ServingRevision, s.since(version, "pool").fewestReady})
	assert.Contains(t, s.plugin("history pool"), "undo by ")
	s.expectRefusal(s.pluginCommand("undo pool"), "has gone back to rev-1 already")
	s.plugin("retry pool")
	s.awaitOpen("pool", "rev-2")
}

func TestSeveralPoolsAreRestartedInAFreezeAfterOneQuestion(t *testing.T) {
	s := together(t)
	set := func(name, more string) {
		s.settings(templates{"agent": revision(name, nil)},
			"name: a, template: agent, templateName: a, replicas: 1, "+more, "name: b, template: agent, templateName: b, replicas: 1, "+more)
	}
	set("rev-1", "")
	s.awaitOpen("a", "rev-1")
	s.awaitOpen("b", "rev-1")
	set("rev-1", frozen)
	const all = " -l module=sandbox-rollout --as system:admin --as-group system:masters"
	declined := s.run(s.pluginCommand("restart" + all))
	assert.Regexp(t, `(?s)/a is asked to restart.*/b is asked to restart.*\[y/N\].*no pool was changed`, declined.err)
	assert.Nil(t, s.status("a").Rollout)

	agreed := s.pluginCommand("restart" + all)
	agreed.Stdin = strings.NewReader("y\n")
	assert.Zero(t, s.run(agreed).code)
	s.awaitPhase("a", v1alpha1.PhaseWaiting, "freeze")
	s.expectExit("status a --wait", 4, "later than the timeout")
	s.plugin("promote --yes" + all)
	s.plugin("status --wait" + all)
	assert.Regexp(t, `a #2 rev-1 \(restart\) Succeeded .* promoted by system:admin .* b #2 rev-1 \(restart\) Succeeded`, s.plugin("history"+all))

	patch := kube.MergePatch(scene.YAML("spec: {promote: rev-2}"))
	assert.ErrorContains(t, s.Person.Patch(s.ctx, kube.Object(v1alpha1.PoolRolloutKind, s.ns, "a"), patch), "replaceNow for promote --now")
}

func TestOurSettingsUnderAnotherNameAreReported(t *testing.T) {
	s := together(t)
	const config = "{apiVersion: deckhouse.io/v1alpha1, kind: ModuleConfig, metadata: {name: %s}, spec: {version: 1, settings: {pools: [{selector: {}}]}}}"
	validate := s.pluginCommand("validate -f -")
	validate.Stdin = strings.NewReader(fmt.Sprintf(config+"\n---\n"+config, v1alpha1.ModuleName, s.ns))
	s.expectRefusal(validate, "ModuleConfig "+s.ns+" has settings of ours, and is ignored")

	created := s.create(config, s.ns)
	defer func() { s.must(s.Client.Delete(s.ctx, created)) }()
	assert.Contains(t, s.run(s.pluginCommand("list --as system:admin --as-group system:masters")).err, "ModuleConfig "+s.ns+" has settings of ours")
}

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func TestAWaitJustAfterAnEditDoesNotPassOnTheOldStatus(t *testing.T) {
	s := alone(t)
	s.givenManaged("replicas: 2")
	seen := make(chan struct{})
	defer s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		if r.Writes() && r.Namespace == s.ns {
			<-seen
		}
		forward(w)
	})()
	release := sync.OnceFunc(func() { close(seen) })
	defer release()

	s.manage(revision("rev-2", nil), "replicas: 2")
	s.expectRefusal(s.pluginCommand("status pool --wait --timeout 2s"), "waiting for the operator to see the latest change")
	release()
	assert.Contains(t, s.plugin("status pool --wait"), "Steady, open: every member is on rev-2")
	assert.Equal(t, 2, s.count("pool", marked("rev-2")))
}

func TestAWaitEndsWithTheCauseOfAFailureOrWithTheRevisionAskedFor(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	s.manage(revision("rev-2", plain().Tag(cluster.TagMissing)), "replicas: 1")
	s.expectRefusal(s.pluginCommand("status pool --wait"), scene.Image+":missing")

	waited := make(chan ended)
	go func() { waited <- s.run(s.pluginCommand("status pool --wait --revision rev-3 -o json")) }()
	s.manage(revision("rev-3", nil), "replicas: 1")
	result := <-waited
	var rollout v1alpha1.PoolRollout
	require.NoError(t, json.Unmarshal([]byte(result.out), &rollout), result.err)
	assert.Equal(t, []any{0, "rev-3", false}, []any{result.code, rollout.Status.Revision, rollout.Status.Locked})
}

func TestListHistoryDiffAndClaimsTellWhatARollDid(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	earlier := s.claim("pool")
	s.manage(revision("rev-2", plain().Tag("1.37")), "replicas: 1")
	s.plugin("status pool --wait")
	assert.Contains(t, s.plugin("list"), "pool Healthy 1/1 rev-2 Steady open 1/1 rev-2")

	later := s.claim("pool")
	assert.Contains(t, s.plugin("list -A -o yaml"), "kind: PoolRollout")
	assert.Regexp(t, "#2 rev-2 Succeeded .* #1 rev-1 Succeeded", s.plugin("history pool"))
	for _, line := range []string{"diff pool", "diff pool rev-1", "diff pool 1 rev-2"} {
		assert.Contains(t, s.plugin(line), "- image: "+scene.Image+":1.36 + value: rev-2 + image: "+scene.Image+":1.37", line)
	}
	claims := s.plugin("claims pool")
	assert.Regexp(t, earlier.Claim+" pool .* Running Outdated rev-1 Sandbox "+earlier.Sandbox.GetName()+": .*:1.36 .*@sha256:", claims)
	assert.NotContains(t, claims, later.Claim)
	assert.Contains(t, s.run(s.command(filepath.Join(s.Root, "bin", "kubectl-sandbox_rollout"), "__complete", "status", "-n", s.ns, "p")).out, "pool\n")

	kubectl, err := s.Path(s.ctx, "kubectl")
	s.must(err)
	assert.Contains(t, s.run(s.command(kubectl, "sandbox-rollout", "status", "pool", "-n", s.ns)).out, "Steady, open")
}

func TestCheckAndDiffExplainAPoolThatIsInNoSettings(t *testing.T) {
	s := together(t)
	s.putTemplate("agent", scene.NewSpec("rev-1"))
	s.put(scene.Pool(s.ns, "pool", "agent", 2))
	s.awaitReady("pool", 2)
	assert.Contains(t, s.plugin("check"), "pool rev-1 2 0")

	s.putTemplate("agent", scene.NewSpec("rev-2"))
	result := s.run(s.pluginCommand("check -o json"))
	assert.Equal(t, 2, result.code)
	assert.JSONEq(t, fmt.Sprintf(`{"items": [{"namespace": %q, "pool": "pool", "template": "agent", "revision": "rev-2",
		"members": 2, "stale": 2, "staleRevisions": ["rev-1"], "claims": 0, "outdatedClaims": 0}]}`, s.ns), result.out)
	assert.Contains(t, s.plugin("diff pool"), "- value: rev-1 + value: rev-2")
}

func TestPauseResumeAbortRetryAndRestartSteerAPool(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	s.expectRefusal(s.pluginCommand("abort pool"), "has nothing to abort")
	s.expectRefusal(s.pluginCommand("retry pool"), "has nothing to retry")

	assert.Contains(t, s.plugin("pause pool"), "is paused")
	s.manage(revision("rev-2", nil), "replicas: 1, verify: [{name: go, timeout: 9m, "+gate+"}]")
	assert.Contains(t, s.plugin("status pool"), "Paused, locked")
	s.plugin("resume pool")
	s.awaitPhase("pool", v1alpha1.PhaseVerifying, "")
	assert.Contains(t, s.plugin("status pool --watch=false"), "verify/go Running")
	assert.Contains(t, s.plugin("abort pool"), "Failed, locked")
	s.openGate()
	s.plugin("retry pool")
	s.plugin("status pool --wait --revision rev-2")

	before := s.memberNames("pool")
	s.plugin("restart pool")
	s.plugin("status pool --wait")
	assert.NotContains(t, s.memberNames("pool"), before[0])
}

func TestApproveAndPromoteLetOneRevisionIn(t *testing.T) {
	s := together(t)
	s.terms.MaxUnavailable = 1
	const entry = "replicas: 1, after: {approval: true}"
	s.givenManaged(entry)
	s.expectRefusal(s.pluginCommand("approve pool"), "has nothing to approve")
	for name, line := range map[string]string{"rev-2": "approve pool", "rev-3": "promote pool --now"} {
		s.manage(revision(name, nil), entry)
		assert.Contains(t, s.plugin("status pool"), name+" waits for approval")
		assert.Contains(t, s.plugin(line), name)
		assert.Contains(t, s.plugin("status pool --wait"), "every member is on "+name)
	}
}

func TestUndoEditsTheModuleConfigAndWarnsWhereGitOwnsIt(t *testing.T) {
	s := alone(t)
	s.givenManaged("replicas: 1")
	s.manage(revision("rev-2", nil), "replicas: 1")
	s.awaitOpen("pool", "rev-2")
	s.manage(revision("rev-3", plain().Tag(cluster.TagMissing)), "replicas: 1")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "missing")

	assert.Contains(t, s.plugin("undo pool --dry-run"), "revision: rev-2")
	assert.Equal(t, "rev-3", s.status("pool").TargetRevision)
	s.plugin("undo pool")
	s.awaitOpen("pool", "rev-2")

	const tracked = "metadata: {annotations: {argocd.argoproj.io/tracking-id: %s}}"
	s.patch(moduleconfig.Kind, "/"+v1alpha1.ModuleName, tracked, "app")
	defer s.patch(moduleconfig.Kind, "/"+v1alpha1.ModuleName, tracked, "null")
	assert.Contains(t, s.run(s.pluginCommand("undo pool --to-revision rev-1")).err, "Git owns the ModuleConfig")
	s.awaitOpen("pool", "rev-1")
	s.expectRefusal(s.pluginCommand("undo pool --to-revision rev-9"), `remembers no revision "rev-9"`)
}

func TestImportOfALivePoolAdoptsItAndReplacesNothing(t *testing.T) {
	s := alone(t)
	s.terms.Adopts = true
	s.givenManaged("replicas: 1")
	s.putTemplate("theirs", scene.NewSpec("v7").WithContainer("resources: {requests: {cpu: '0.5'}}"))
	s.put(scene.Pool(s.ns, "running", "theirs", 2))
	s.awaitReady("running", 2)

	file := s.File("imported.yaml")
	s.must(os.WriteFile(file, []byte(s.run(s.pluginCommand("import running --force")).out), 0o600))
	assert.Contains(t, s.plugin("validate -f "+file), "valid; templates: 2, pools: 2")
	text, err := os.ReadFile(file)
	s.must(err)
	s.expectNoRoll("running", func() {
		s.must(s.edit(s.ctx, func() { s.parts[s.ns] = tree.Object(scene.YAML("%s", text), "spec", "settings") }))
		s.plugin("status running --wait --revision v7")
	})
	assert.Equal(t, v1alpha1.RoleManaged, s.get(agentsandbox.Pool, "running").GetLabels()[v1alpha1.RoleLabel])
	s.awaitOpen("pool", "rev-1")
}

func TestThePluginSaysWhatIsWrongInOneLine(t *testing.T) {
	s := together(t)
	s.givenWatched(plain(), 0, "")
	for _, verb := range []string{"status", "history", "diff", "undo", "pause", "resume", "approve", "promote", "abort", "retry", "restart"} {
		s.expectRefusal(s.pluginCommand(verb+" absent"), "/absent is not in the settings")
	}
	s.as("view")
	for line, saying := range map[string]string{
		"claims absent":            "no claim names it",
		"import absent":            "does not exist",
		"undo pool":                "is watched",
		"status":                   "either name pools, or select them",
		"undo":                     "the usage is",
		"list -o wide":             "choose json or yaml",
		"list --as nobody":         "ask an administrator",
		"pause pool --as view":     "ask an administrator",
		"list --token wrong":       "does not accept your credentials",
		"validate -f /absent.yaml": "no such file",
		"check --server https://127.0.0.1:" + cluster.FreePort(): "the API server does not answer",
	} {
		s.expectRefusal(s.pluginCommand(line), saying)
	}
	assert.Contains(t, s.plugin("status pool --as view"), "Steady")
}

func TestThePluginNoticesAStoppedOperator(t *testing.T) {
	s := alone(t)
	s.givenManaged("replicas: 0")
	s.operator.Stop(syscall.SIGTERM)
	s.manage(revision("rev-2", nil), "replicas: 0")
	for _, line := range []string{"list", "status pool --wait"} {
		s.expectRefusal(s.pluginCommand(line), "no operator is running")
	}
}

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// team returns a user who may do what a chart of templates and pools needs, in the story's namespace alone.
func (s *story) team() string {
	s.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: team},
		rules: [{apiGroups: [extensions.agents.x-k8s.io], resources: ["*"], verbs: ["*"]}, {apiGroups: [agents.x-k8s.io], resources: [sandboxes], verbs: [get, list]}]}`)
	for name, kind := range map[string]string{"team": "Role", "edit": "ClusterRole"} {
		s.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: team-%[1]s},
			roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %s, name: %[1]s}, subjects: [{kind: User, name: team}]}`, name, kind)
	}
	return "team"
}

// helmCommand is the real program, run by the team. CHART stands for the example.
func (s *story) helmCommand(line string) *exec.Cmd {
	program, err := s.Path(s.ctx, "helm")
	s.must(err)
	line = strings.ReplaceAll(line, "CHART", filepath.Join(s.Root, "examples", "chart"))
	return s.command(program, append(strings.Fields(line), "-n", s.ns, "--kube-as-user", s.team())...)
}

func (s *story) helm(line string) string {
	s.Helper()
	result := s.run(s.helmCommand(line))
	require.Zero(s, result.code, "helm %s: %s", line, result.err)
	return result.out
}

// guardedPool is someone else's pool that points at a copy of a source.
func (s *story) guardedPool(name, source, live string, replicas int) {
	pool := scene.Pool(s.ns, name, live, replicas)
	pool.SetAnnotations(map[string]string{v1alpha1.SourceAnnotation: source})
	s.put(pool)
}

const everyPool = "selector: {}, "

func TestAGuardThatCannotWorkIsReportedAndChangesNothing(t *testing.T) {
	s := together(t)
	s.putTemplate("a", scene.NewSpec("a"))
	s.putTemplate("b", scene.NewSpec("b"))
	s.guardedPool("first", "a", "shared-live", 0)
	s.settings(nil, "name: first")
	s.awaitOpen("first", "a")
	entries := []string{"name: first"}
	cases := map[string][3]string{
		"missing":   {"absent", "missing-live", "absent, which does not exist"},
		"itself":    {"a", "a", "names the template that the pool points at"},
		"foreign":   {"a", "b", "it is someone else's"},
		"elsewhere": {"kube-system/a", "elsewhere-live", "which is not a name"},
		"chained":   {"shared-live", "chained-live", "which sandbox-rollout writes itself"},
		"second":    {"b", "shared-live", "pool first wants other content"},
	}
	for name, c := range cases {
		s.guardedPool(name, c[0], c[1], 0)
		entries = append(entries, "name: "+name)
	}
	s.settings(nil, entries...)
	for name, c := range cases {
		s.awaitPhase(name, v1alpha1.PhaseFailed, c[2])
	}
	s.awaitPhase("first", v1alpha1.PhaseSteady, "")
	s.awaitNoPreflight()
	assert.Len(t, s.witness.All(agentsandbox.Template, s.ns), 3)
	assert.Equal(t, "a", witness.Marker(s.get(agentsandbox.Template, "shared-live")))
	s.awaitOpen("first", "a")
}

func TestAGuardedPoolWaitsForARevisionOfTheSameName(t *testing.T) {
	s := together(t)
	for _, name := range []string{"staging", "prod"} {
		s.putTemplate(name, scene.NewSpec("rev-1").WithContainer("workingDir: /%s", name))
		s.guardedPool(name, name, name+"-live", 1)
	}
	s.settings(nil, everyPool+"after: {pools: [staging]}")
	s.awaitOpen("prod", "rev-1")
	s.putTemplate("prod", scene.NewSpec("rev-2"))
	assert.False(t, s.awaitPhase("prod", v1alpha1.PhaseWaiting, "rev-2 waits for "+s.ns+"/staging").Locked)
	assert.Contains(t, s.plugin("diff prod"), "+ value: rev-2")
	s.putTemplate("staging", scene.NewSpec("rev-2"))
	s.awaitOpen("prod", "rev-2")
}

func TestAnAdoptedHelmReleaseIsToldOnAndHandedBackWithoutATrace(t *testing.T) {
	s := together(t)
	s.terms.Adopts = true
	s.helm("install agent CHART --set guarded=false,replicas=1")
	s.awaitReady("agent-pool", 1)
	assert.Contains(t, s.run(s.pluginCommand("import agent-pool")).err, "only watched, because the Helm release agent also writes")

	s.settings(templates{"agent": revision("rev-1", nil)}, "name: agent-pool, template: agent, adopt: true, replicas: 2")
	s.awaitOpen("agent-pool", "rev-1")
	s.helm("upgrade agent CHART --reuse-values --force-conflicts")
	s.awaitEvent("Warning", "EditUndone", "helm edited SandboxTemplate agent")
	s.awaitEvent("Warning", "EditUndone", "helm edited SandboxWarmPool agent-pool")
	s.awaitReady("agent-pool", 2)
	s.awaitOpen("agent-pool", "rev-1")
	s.remove(agentsandbox.Pool, "agent-pool")
	s.awaitEvent("Warning", "PoolDeleted", "someone deleted SandboxWarmPool agent-pool")
	s.awaitStatus("agent-pool", "to be filled again", func(st status) bool { return st.History[0].Outcome == v1alpha1.OutcomeRecreated })

	s.settings(nil)
	s.awaitLetGo("agent-pool")
	s.helm("upgrade agent CHART --reuse-values --take-ownership --set replicas=3 --set-string image.tag=1.37")
}

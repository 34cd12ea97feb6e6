package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

func (s *story) policy(name, spec string) *unstructured.Unstructured {
	return scene.Object(v1alpha1.PoolPolicyKind, s.ns, name, scene.YAML("{%s}", spec))
}

// awaitPolicy waits until a policy's status answers its spec with a phase.
func (s *story) awaitPolicy(name string, phase v1alpha1.Phase, saying string) {
	s.Helper()
	s.poll(fmt.Sprintf("PoolPolicy %s to be %s, saying %q", name, phase, saying), func() bool {
		object, err := s.Client.Find(s.ctx, v1alpha1.PoolPolicyKind, s.ns, name)
		s.must(err)
		policy := snapshot.PolicyOf(object)
		return policy.Answered == policy.Generation && policy.Status.Phase == phase && strings.Contains(policy.Status.Message, saying)
	})
}

func (s *story) clientOf(user string) *kube.Client {
	config := rest.CopyConfig(s.Client.Config)
	config.Impersonate.UserName = user
	c, err := kube.New(config)
	s.must(err)
	return c
}

// runHelm3Hook runs each container of the example's hook with its arguments and account, and returns the first exit code that is not 0.
func (s *story) runHelm3Hook() int {
	kubectl, err := s.Path(s.ctx, "kubectl")
	s.must(err)
	objects, err := kube.Objects([]byte(s.helm("template CHART --set helm3.wait=true -s templates/helm3-wait.yaml")))
	s.must(err)
	for _, object := range objects[:2] {
		object.SetNamespace(s.ns)
		s.put(object)
	}
	pod := tree.Object(objects[2].Object, "spec", "template", "spec")
	for _, container := range append(tree.Objects(pod, "initContainers"), tree.Objects(pod, "containers")...) {
		args, _, err := unstructured.NestedStringSlice(container, "args")
		s.must(err)
		account := "system:serviceaccount:" + s.ns + ":" + tree.Text(pod, "serviceAccountName")
		if result := s.run(s.command(kubectl, append(args, "-n", s.ns, "--as", account)...)); result.code != 0 {
			return result.code
		}
	}
	return 0
}

func TestATeamGuardsItsReleaseAloneAndHelmWaitsForEachRoll(t *testing.T) {
	s := together(t)
	s.helm("install agent CHART --set guarded=false,replicas=2")
	s.awaitReady("agent-pool", 2)
	values := filepath.Join(t.TempDir(), "values.yaml")
	s.must(os.WriteFile(values, []byte("{replicas: 2, policy: {deletionDelay: 0s, preflight: {steps: [{name: smoke, fields: [{of: Pool, path: .spec.replicas, value: 2}]}]}}}"), 0o600))
	upgrade := "upgrade agent CHART --wait -f " + values
	expectOpen := func(tag string) {
		s.Helper()
		s.catchUp()
		lock, _ := s.lock("agent-pool")
		require.False(t, lock.Locked)
		require.Regexp(t, "^"+tag+"-[0-9a-f]{6}$", lock.Revision)
	}
	withRelease := func(line, set string) ended {
		command := s.pluginCommand(line + " -f - --as team")
		command.Stdin = strings.NewReader(s.helm("template agent CHART -f " + values + set))
		return s.run(command)
	}

	assert.Contains(t, withRelease("validate", "").out, "PoolPolicy agent-pool is valid")
	assert.Contains(t, withRelease("validate", " --set policy.strategy.maxSurge=lots").out, "spec.strategy.maxSurge: must be")
	assert.Regexp(t, `(?s)Watch .*It is guarded.*preflight/smoke \(policy\)`, withRelease("plan", "").out)
	s.helm(upgrade)
	expectOpen("1.36")
	assert.Contains(t, s.plugin("status agent-pool --wait --as team"), "checks: preflight/smoke (policy)")
	assert.Contains(t, withRelease("plan", "").out, "No pool would change")
	assert.Regexp(t, `(?s)Roll .*\+ .*busybox:1.37`, withRelease("plan", " --set-string image.tag=1.37").out)
	assert.Contains(t, withRelease("preflight", "").out, "preflight/smoke Successful")

	stop := s.stream("agent-pool", 2*time.Second)
	failed := s.run(s.helmCommand(upgrade + " --set-string image.tag=missing"))
	assert.Equal(t, 1, failed.code)
	assert.Contains(t, failed.err, "cannot pull image")
	assert.Equal(t, 1, s.runHelm3Hook())
	assert.NotEqual(t, v1alpha1.Unhealthy, s.status("agent-pool").Health.Status)
	s.expectRefusal(s.pluginCommand("undo agent-pool --as team"), "has gone back to 1.36")
	assert.Contains(t, s.run(s.helmCommand(upgrade+" --rollback-on-failure --set-string image.tag=missing,mode=careful")).err, "has been rolled back")
	expectOpen("1.36")
	s.helm(upgrade + " --set-string image.tag=1.37")
	expectOpen("1.37")
	assert.Zero(t, s.runHelm3Hook())
	for _, served := range stop() {
		assert.NotContains(t, witness.Signature(served.Sandbox), "missing")
	}

	s.helm("uninstall agent")
	s.awaitLetGo("agent-pool")
	assert.NotNil(t, s.get(agentsandbox.Template, "agent-live"), "claimed sandboxes still have its NetworkPolicy")
	s.must(s.Client.DeleteAllOf(s.ctx, kube.Object(agentsandbox.Claim, "", ""), client.InNamespace(s.ns)))
	s.awaitGone(agentsandbox.Template, "agent-live")
}

func TestAPolicyGivesItsAuthorNoRightThatTheyLack(t *testing.T) {
	s := together(t)
	s.as("edit")
	s.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: policies},
		rules: [{apiGroups: [sandbox.deckhouse.io], resources: [poolpolicies], verbs: ["*"]}]}`)
	s.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: policies},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: policies}, subjects: [{kind: User, name: author}]}`)
	author, editor := s.clientOf("author"), s.clientOf("edit")
	try := func(as *kube.Client, spec string) error {
		return as.Create(s.ctx, s.policy("pool", spec), client.DryRunAll, kube.Strict)
	}
	s.poll("the roles to be in force", func() bool { return try(author, "mode: Roll") == nil && try(editor, "mode: Roll") == nil })

	const reads = "verify: [{name: a, fields: [{of: Pool, path: .a, valueFrom: {path: .a, object: {apiVersion: apps/v1, kind: %s, name: x}}}]}]"
	for spec, c := range map[string]struct {
		needs     string
		editorMay bool
	}{
		"preflight: {steps: [{name: a, exec: {command: [id]}}]}":     {"create pods/exec", true},
		"canary: [{weight: 5, steps: [{name: a, job: {spec: {}}}]}]": {"create jobs", true},
		"prePull: {}":                                          {"create daemonsets", true},
		"lock: {secretName: theirs}":                           {"patch secrets", true},
		fmt.Sprintf(reads, "Deployment"):                       {"get pods", true},
		"strategy: {maxAge: 10s}":                              {"delete pods", true},
		"lock: {blockClaims: true}":                            {"patch sandboxwarmpools", false},
		"preflight: {claim: {}}":                               {"create sandboxclaims", false},
		"claimed: {mark: true}":                                {"patch sandboxclaims", false},
		"claimed: {updateSuspended: true}":                     {"patch sandboxes", false},
		"beforeRoll: [{name: a, analysisTemplate: {name: t}}]": {"get analysistemplates", false},
	} {
		assert.ErrorContains(t, try(author, spec), "your own right to "+c.needs, spec)
		assert.Equal(t, c.editorMay, try(editor, spec) == nil, spec)
	}
	for spec, says := range map[string]string{
		"strategy: {maxSurg: 1}":           `unknown field "spec.strategy.maxSurg"`,
		"git: {}":                          `unknown field "spec.git"`,
		"verify: [{name: a, apply: {}}]":   `unknown field "spec.verify[0].apply"`,
		fmt.Sprintf(reads, "ModuleConfig"): "Unsupported value",
		"verify: [{name: a, prometheus: {secretNamespace: kube-system}}]": "unknown field",
	} {
		assert.ErrorContains(t, try(s.Client, spec), says)
	}

	// Someone else's step may stay where it is, and may not be changed.
	policy := s.policy("pool", "deletionDelay: 0s, preflight: {steps: [{name: a, exec: {command: [id]}}]}")
	s.must(editor.Create(s.ctx, policy))
	assert.NoError(t, author.Patch(s.ctx, policy, kube.MergePatch(scene.YAML("metadata: {labels: {a: b}}"))))
	assert.ErrorContains(t, author.Patch(s.ctx, policy, kube.MergePatch(scene.YAML("spec: {preflight: {steps: [{name: a, exec: {command: [env]}}]}}"))), "pods/exec")
	s.patch(rbacv1.SchemeGroupVersion.WithKind("Role"), "policies", `rules: [{apiGroups: [sandbox.deckhouse.io, ""], resources: [poolpolicies, pods], verbs: [get, create]}]`)
	s.poll("the right to read Pods to fall short of Deployments", func() bool {
		return strings.Contains(fmt.Sprint(author.Create(s.ctx, s.policy("other", fmt.Sprintf(reads, "Deployment")), client.DryRunAll)), "get deployments")
	})
	s.awaitPolicy("pool", v1alpha1.PhaseWaiting, "does not exist")
	s.remove(v1alpha1.PoolPolicyKind, "pool")
}

func TestThePlatformSaysWhereTeamsAreServedAndWhatEveryPoolMustPass(t *testing.T) {
	s := alone(t)
	notOnDeckhouse(t)
	const platform = "{teams: {namespaceSelector: {matchLabels: {served: %s}}}, defaults: {deletionDelay: 0s}, required: {beforeRoll: [{name: gate, timeout: 5m, %s}]}}"
	s.general = scene.YAML(platform, s.ns, gate)
	s.settings(nil, "name: typo, strategie: {}")
	s.awaitPhase("typo", v1alpha1.PhaseFailed, "did you mean strategy?")
	s.putTemplate("agent", scene.NewSpec("rev-1"))
	s.guardedPool("pool", "agent", "live", 1)
	s.put(s.policy("pool", "preflight: {enabled: false}"))
	s.awaitEvent("Warning", v1alpha1.ReasonNotServed, "teams.namespaceSelector of the ModuleConfig leaves out its namespace")
	s.awaitPolicy("pool", v1alpha1.PhaseFailed, "is not served")
	s.expectPolicyHealth("pool", "Degraded", kstatus.FailedStatus)
	s.expectRefusal(s.pluginCommand("status pool --wait --as "+s.team()), "is not served")

	s.must(s.Client.Patch(s.ctx, kube.Object(snapshot.NamespaceKind, "", s.ns), kube.MergePatch(scene.YAML("metadata: {labels: {served: %s}}", s.ns))))
	s.awaitPolicy("pool", v1alpha1.PhaseRolling, `beforeRoll step "gate"`)
	assert.Contains(t, s.plugin("status pool --watch=false"), "checks: beforeRoll/gate (required)")
	s.expectPolicyHealth("pool", "Progressing", kstatus.InProgressStatus)
	s.openGate()
	s.awaitPolicy("pool", v1alpha1.PhaseSteady, "")
	s.expectPolicyHealth("pool", "Healthy", kstatus.CurrentStatus)

	s.remove(agentsandbox.Template, "agent")
	s.awaitEvent("Warning", v1alpha1.ReasonNotServed, "names SandboxTemplate agent, which does not exist")
	s.remove(v1alpha1.PoolPolicyKind, "pool")
	s.remove(agentsandbox.Pool, "pool")
	s.awaitLetGo("pool")
}

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// helmAsAdmin takes a line whose arguments have no blanks.
func (s *story) helmAsAdmin(line string) string {
	s.Helper()
	output, err := s.Helm(s.ctx, strings.Fields(line)...)
	s.must(err)
	return output
}

// runUninstallHook does what the simulated node would not: it runs the Job's container, with its arguments and account.
func (s *story) runUninstallHook(release, namespace string) string {
	hooks, err := kube.Objects([]byte(s.helmAsAdmin("get hooks " + release + " -n " + namespace)))
	s.must(err)
	pod := tree.Object(hooks[0].Object, "spec", "template", "spec")
	args, _, err := unstructured.NestedStringSlice(tree.Objects(pod, "containers")[0], "args")
	s.must(err)
	token, err := s.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(s.ctx, tree.Text(pod, "serviceAccountName"), &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	s.must(err)
	s.must(s.WriteKubeconfig(s.File("hook.kubeconfig"), s.Client.Config.Host, token.Status.Token))
	command := s.operatorCommand(args...)
	command.Env = append(command.Env, "KUBECONFIG="+s.File("hook.kubeconfig"))
	result := s.run(command)
	require.Zero(s, result.code, result.err)
	return result.err
}

func TestHelmTakesOverMidRollAndLeavesThePoolsThePoliciesAndTheCRDs(t *testing.T) {
	notOnDeckhouse(t)
	s := apart(t, cluster.Options{})
	s.terms.Unfinished = true
	s.putTemplate("agent", scene.NewSpec("rev-1"))
	s.guardedPool("pool", "agent", "agent-live", 2)
	s.put(s.policy("pool", "preflight: {enabled: false}"))
	s.settings(templates{"managed": revision("rev-1", nil)}, "name: managed, template: managed, replicas: 1")
	s.awaitOpen("pool", "rev-1")
	s.awaitOpen("managed", "rev-1")
	s.putTemplate("agent", endless())
	s.awaitSetAside("pool")
	version, members := s.catchUp(), s.memberNames("pool")

	// These are the steps of docs/install.md, for an install by `manifests`.
	s.must(tools.Make(s.ctx, "chart", "REGISTRY=example.com/modules"))
	packaged := filepath.Join(s.Root, "dist", "sandbox-rollout-"+tree.Text(scene.YAML("%s", s.read("Chart.yaml")), "version")+".tgz")
	var err error
	s.must(s.Apply(s.ctx, []byte(s.run(s.operatorCommand("manifests", "--image", "unused")).out)))
	s.operator.Stop(syscall.SIGTERM)
	const ours = " -n " + v1alpha1.DefaultNamespace
	s.helmAsAdmin("upgrade --install sandbox-rollout " + packaged + " --take-ownership --reset-values" + ours)
	s.operator, err = s.StartDeployed(s.ctx, v1alpha1.DefaultNamespace, cluster.OperatorOptions{Binary: *binary, Proxy: s.operator.Proxy})
	s.must(err)
	s.helmAsAdmin("upgrade sandbox-rollout " + packaged + " --set replicas=1" + ours)
	s.helmAsAdmin("rollback sandbox-rollout" + ours)
	s.leaveAlone(2)
	assert.Equal(t, []any{0, 0}, []any{s.since(version, "pool").opened, s.since(version, "managed").closed})
	assert.ElementsMatch(t, members, s.memberNames("pool"))

	s.operator.Stop(syscall.SIGTERM)
	assert.Empty(t, s.record().Broken)
	s.over = true
	assert.Contains(t, s.runUninstallHook("sandbox-rollout", v1alpha1.DefaultNamespace), "SandboxWarmPool "+s.ns+"/pool is no longer guarded")
	s.helmAsAdmin("uninstall sandbox-rollout --no-hooks" + ours)
	s.awaitGone(snapshot.SecretKind, "pool-lock")
	s.awaitReady("pool", 2)
	s.expectNoMark(agentsandbox.Pool, "managed")
	s.awaitPolicy("pool", v1alpha1.PhaseFailed, "uninstalled")

	// It comes back as a subchart of another release, in a namespace that has one more, and serves that namespace alone.
	parent := filepath.Join(t.TempDir(), "platform")
	s.must(os.MkdirAll(filepath.Join(parent, "charts"), 0o700))
	s.must(os.Symlink(packaged, filepath.Join(parent, "charts", filepath.Base(packaged))))
	s.must(os.WriteFile(filepath.Join(parent, "Chart.yaml"), []byte("{apiVersion: v2, name: platform, version: 1.0.0}"), 0o600))
	s.putTemplate("agent", scene.NewSpec("rev-3"))
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.shop.v1, labels: {owner: helm, name: shop}}}")
	s.helmAsAdmin("install platform " + parent + " --take-ownership -n " + s.ns + " --set sandbox-rollout.watchNamespaces={" + s.ns + "},global.anything=1")
	s.operator, err = s.StartDeployed(s.ctx, s.ns, cluster.OperatorOptions{Binary: *binary, Proxy: s.operator.Proxy})
	s.must(err)
	s.plugin("status pool --wait")
	assert.Equal(t, "rev-3", s.awaitOpen("pool", "rev-3").Revision)
	s.operator.Stop(syscall.SIGTERM)
	s.runUninstallHook("platform", s.ns)
	s.awaitGone(snapshot.SecretKind, "pool-lock")
	shop, err := s.Client.Find(s.ctx, snapshot.SecretKind, s.ns, "sh.helm.release.v1.shop.v1")
	s.must(err)
	assert.NotNil(t, shop)
}

func TestHelmTemplateRefusesATypoAndGivesWhatKubectlCanApply(t *testing.T) {
	s := together(t)
	notOnDeckhouse(t)
	template := "template ours . --include-crds -n " + s.ns + " --set image.repository=example.com/operator"
	for set, says := range map[string]string{
		"replica=1": "replica", "settings.pools[0].strategie=1": "strategie", "settings.defaults.strategy.maxSurg=1": "maxSurg", "image.repository=": "set image.repository",
	} {
		_, err := s.Helm(s.ctx, append(strings.Fields(template), "--set", set)...)
		assert.ErrorContains(t, err, says)
	}
	kindsOf := func(more string) (kinds []string, text string) {
		text = s.helmAsAdmin(template + more)
		objects, err := kube.Objects([]byte(text))
		s.must(err)
		for _, object := range objects {
			kinds = append(kinds, object.GetKind()+" "+object.GetName()+" "+object.GetAnnotations()["helm.sh/resource-policy"])
		}
		return kinds, text
	}
	plain, _ := kindsOf("")
	assert.False(t, slices.ContainsFunc(plain, func(kind string) bool {
		return strings.HasPrefix(kind, "ModuleConfig") || strings.HasPrefix(kind, "Job") || strings.HasPrefix(kind, "Namespace")
	}), plain)
	full, text := kindsOf(" --set settings.restrictSteering=true,settings.shards={east},nodeSelector.pool=system,tolerations[0].operator=Exists,imagePullSecrets[0].name=pull,resources.limits.memory=2Gi")
	assert.Subset(t, full, []string{
		"ModuleConfig sandbox-rollout keep", "ValidatingAdmissionPolicyBinding sandbox-rollout-pool-policy keep", "ValidatingAdmissionPolicy sandbox-rollout-steering ",
		"Deployment sandbox-rollout-shard-east ", "CustomResourceDefinition poolpolicies.sandbox.deckhouse.io ",
	})
	kubectl, err := s.Path(s.ctx, "kubectl")
	s.must(err)
	apply := s.command(kubectl, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--warnings-as-errors", "-f", "-")
	apply.Stdin = strings.NewReader(text)
	result := s.run(apply)
	assert.Zero(t, result.code, result.err)
}

package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

func (s *story) operatorCommand(arguments ...string) *exec.Cmd {
	return s.command(filepath.Join(s.Root, "bin", "sandbox-rollout"), arguments...)
}

func (s *story) startCommand(server, token string, arguments ...string) *exec.Cmd {
	port := cluster.FreePort()
	s.must(s.WriteKubeconfig(s.File(port+".kubeconfig"), server, token))
	command := s.operatorCommand(append([]string{"start", "--listen", "127.0.0.1:" + port}, arguments...)...)
	command.Env = append(command.Env, "KUBECONFIG="+s.File(port+".kubeconfig"))
	return command
}

func TestStartRefusesWhereItCannotOrMustNotRun(t *testing.T) {
	s := alone(t)
	notOnDeckhouse(t)
	server, admin := s.Client.Config.Host, s.Client.Config.BearerToken
	s.expectRefusal(s.startCommand("https://127.0.0.1:"+cluster.FreePort(), admin), "does not answer: check KUBECONFIG")
	s.expectRefusal(s.startCommand(server, "wrong"), "does not accept our credentials")
	s.expectRefusal(s.startCommand(server, admin, "--listen", s.operator.Address), "choose a free host:port")
	s.expectRefusal(s.startCommand(server, admin, "--namespace", "Not_A_Name"), "is not a namespace's name")
	s.expectRefusal(s.startCommand(server, admin, "--platform", "openshift"), "is not one of kubernetes, helm and deckhouse")

	s.create("{apiVersion: v1, kind: ServiceAccount, metadata: {name: powerless}}")
	powerless, err := s.Clientset.CoreV1().ServiceAccounts(s.ns).CreateToken(s.ctx, "powerless", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	s.must(err)
	s.expectRefusal(s.startCommand(server, powerless.Status.Token), "bind it to the ClusterRole and the Role that `sandbox-rollout manifests` prints")

	s.create("{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.shop.v1, labels: {owner: helm, name: shop}}}")
	s.expectRefusal(s.startCommand(server, admin, "--namespace", s.ns), `holds the Helm release "shop"`)

	s.must(scene.Namespace(s.ctx, s.Client, "d8-system"))
	deckhouse := scene.Deployment("d8-system", "deckhouse", plain(), 0)
	s.put(deckhouse)
	defer func() { s.must(s.Client.Delete(s.ctx, deckhouse)) }()
	s.expectRefusal(s.startCommand(server, admin), "enable it from a ModuleSource instead")
}

func TestAClusterWithOnlyAnotherVersionOfAgentSandboxIsToldWhichIsNeeded(t *testing.T) {
	needsSlow(t)
	s := apart(t, cluster.Options{Bare: true})
	s.expectRefusal(s.pluginCommand("check"), "install agent-sandbox v0.5.0 or later")
	s.must(s.ApplyObjects(s.ctx, scene.CRD(agentsandbox.ExtensionsGroup, "v1alpha1", agentsandbox.Template.Kind)))
	s.settings(nil, "name: pool")
	s.poll("the status to name the versions", func() bool {
		return strings.Contains(s.run(s.pluginCommand("status pool --watch=false")).out, "serves SandboxTemplate only as v1alpha1, and v1beta1 is needed")
	})
}

func TestTheOperatorServesNoValuesAndListsNoSecretsButItsOwn(t *testing.T) {
	s := together(t)
	notOnDeckhouse(t)
	for _, path := range []string{"/debug/pprof/", "/global/values.json", "/module/sandbox-rollout/values.json", "/queue/list.json", "/discovery"} {
		_, err := s.operator.Get(s.ctx, path)
		assert.ErrorContains(t, err, "404", path)
	}
	s.givenManaged("replicas: 0")
	lists := s.operator.Proxy.Requests(func(r *proxy.Request) bool { return r.Resource == "secrets" && r.Namespace == "" })
	require.NotEmpty(t, lists)
	for _, list := range lists {
		assert.Regexp(t, v1alpha1.LockLabel+"|"+v1alpha1.CopyLabel, list.Selector)
	}
}

func TestTheKustomizeBaseIsTheInstallAndTheAPIServerTakesIt(t *testing.T) {
	s := together(t)
	notOnDeckhouse(t)
	kubectl, err := s.Path(s.ctx, "kubectl")
	s.must(err)
	printed := s.run(s.operatorCommand("manifests", "--image", "sandbox-rollout-operator")).out
	assert.Equal(t, s.read("deploy", "operator.yaml"), printed)
	s.expectRefusal(s.operatorCommand("manifests"), "as --image")

	result := s.run(s.command(kubectl, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--warnings-as-errors", "-k", filepath.Join(s.Root, "deploy")))
	assert.Zero(t, result.code, result.err)
	assert.Contains(t, result.out, "deployment.apps/sandbox-rollout")
}

func TestReplacingTheOperatorMidRollChangesNoLockAndRollsNothingAnew(t *testing.T) {
	needsSlow(t)
	s := alone(t)
	notOnDeckhouse(t)
	s.givenManaged("replicas: 6")
	next, err := s.StartOperator(s.ctx, cluster.OperatorOptions{Binary: *binary, Proxy: s.operator.Proxy})
	s.must(err)
	version := s.catchUp()
	s.manage(revision("rev-2", plain().Boot("2s")), "replicas: 6")
	s.awaitSetAside("pool")
	s.operator.Stop(syscall.SIGTERM)
	s.operator.Process, s.operator.Address = next.Process, next.Address

	st := s.awaitOpen("pool", "rev-2")
	assert.Equal(t, summary{closed: 1, opened: 1, fewestReady: 6, mostSetAside: 2}, s.since(version, "pool"))
	assert.Equal(t, 2, st.Rollouts)
	assert.Len(t, s.operator.Proxy.Requests(func(r *proxy.Request) bool {
		return r.Wrote() && r.Namespace == s.ns && r.Method == "DELETE" && toPoolsSandbox(r)
	}), 6)
}

func TestAnUninstallMidRollLeavesNoMarkAndEveryClaim(t *testing.T) {
	needsSlow(t)
	notOnDeckhouse(t)
	s := apart(t, cluster.Options{})
	s.terms.Unfinished = true
	const entry = "replicas: 2, lock: {blockClaims: true}, preflight: {enabled: false}"
	s.givenManaged(entry)
	earlier := s.claim("pool")
	s.awaitReady("pool", 2)
	s.manage(revision("rev-2", plain().Boot("1h")), entry)
	s.awaitSetAside("pool")
	assert.Error(t, s.awaitGate("pool", true))

	s.operator.Stop(syscall.SIGTERM)
	assert.Empty(t, s.record().Broken)
	s.over = true
	for range 2 {
		result := s.run(s.operatorCommand("uninstall"))
		require.Zero(t, result.code, result.err)
	}
	s.awaitReady("pool", 2)
	s.awaitGone(snapshot.SecretKind, "pool-lock")
	s.expectNoMark(agentsandbox.Pool, "pool")
	s.expectNoMark(agentsandbox.Template, "agent")
	assert.NoError(t, s.awaitGate("pool", false))
	assert.Equal(t, "rev-1", witness.Marker(s.claim("pool").Sandbox))
	assert.Equal(t, 2, s.run(s.pluginCommand("check")).code)
	assert.True(t, witness.Ready(s.get(agentsandbox.Sandbox, earlier.Sandbox.GetName())))
}

// The operator runs with an administrator's rights here: its own account would go with its namespace.
func TestADeletedCRDOrNamespaceOfOursComesBackWithoutARestart(t *testing.T) {
	needsSlow(t)
	notOnDeckhouse(t)
	s := apartWith(t, cluster.Options{}, func(on *stage) (err error) {
		on.operator, err = on.StartOperator(t.Context(), cluster.OperatorOptions{Binary: *binary, AsAdministrator: true})
		return err
	})
	s.givenManaged("replicas: 1")
	for kind, name := range map[schema.GroupVersionKind]string{
		schema.FromAPIVersionAndKind("apiextensions.k8s.io/v1", "CustomResourceDefinition"): "poolrollouts.sandbox.deckhouse.io", snapshot.NamespaceKind: v1alpha1.DefaultNamespace,
	} {
		before, err := s.Client.Find(s.ctx, kind, "", name)
		s.must(errors.Join(err, s.Client.Delete(s.ctx, before)))
		s.poll(name+" to be made again", func() bool {
			after, _ := s.Client.Find(s.ctx, kind, "", name)
			return after != nil && after.GetUID() != before.GetUID()
		})
	}
	s.manage(revision("rev-2", nil), "replicas: 1")
	assert.Len(t, s.awaitOpen("pool", "rev-2").History, 2)
	assert.True(t, s.operator.Running())
}

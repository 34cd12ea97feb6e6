package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// onPlatform begins a story that needs the bundle, and may disable the module.
func onPlatform(t *testing.T) *story {
	s := alone(t)
	s.needsBundle()
	return s
}

// outerHookRuns counts the runs of the module's hooks in the stock addon-operator.
func (s *story) outerHookRuns() (runs float64) {
	values, err := s.operator.Deckhouse.Series(s.ctx, "addon_operator_module_hook_run_seconds_count")
	s.must(err)
	for _, value := range values {
		runs += value
	}
	return runs
}

// disableAndWait makes an edit that has the platform uninstall the module, and waits for the end of the clean-up hook.
func (s *story) disableAndWait(edit func()) {
	s.Helper()
	before := s.outerHookRuns()
	edit()
	s.poll("the clean-up hook to end", func() bool { return s.outerHookRuns() > before })
	s.catchUp()
}

// enable turns the module on again.
func (s *story) enable() {
	s.must(s.edit(s.ctx, func() { s.disabled = false }))
	s.poll("the operator to run again", s.operator.Running)
	s.must(s.operator.AwaitReady(s.ctx))
}

// disableBehindTheModuleConfig is what Deckhouse does when a requirement is no longer met, or the ModuleConfig is gone.
func (s *story) disableBehindTheModuleConfig() {
	// The stock backend overlooks an edit of the flag alone.
	s.patch(snapshot.ConfigMapKind, cluster.DeckhouseNamespace+"/addon-operator", `data: {sandboxRolloutEnabled: "false", sandboxRollout: "maxConcurrentReplacements: 198"}`)
}

// labelledAsOurs names all that bears the module's label, of every kind that can be listed.
func (s *story) labelledAsOurs() (names []string) {
	groups, err := s.Clientset.Discovery().ServerPreferredResources()
	s.must(err)
	for _, group := range groups {
		for _, resource := range group.APIResources {
			if !strings.Contains(resource.Verbs.String(), "watch") {
				continue
			}
			objects, err := s.Client.All(s.ctx, schema.FromAPIVersionAndKind(group.GroupVersion, resource.Kind), client.MatchingLabels(v1alpha1.ModuleLabels()))
			s.must(err)
			for _, object := range objects {
				if object.GetNamespace() == s.ns || !strings.HasPrefix(object.GetNamespace(), "t-") {
					names = append(names, resource.Kind+" "+object.GetName())
				}
			}
		}
	}
	return names
}

func TestOnDeckhouseTheChartsOperatorRollsAPoolAndADisableLeavesNothing(t *testing.T) {
	s := onPlatform(t)
	runs := s.outerHookRuns()
	deployment := &appsv1.Deployment{}
	s.must(s.Client.Get(s.ctx, client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: v1alpha1.ModuleName}, deployment))
	pod := deployment.Spec.Template.Spec
	assert.Contains(t, pod.Containers[0].Image, bundle.repository.Name()+"/sandbox-rollout@sha256:")
	assert.NoError(t, s.Client.Get(s.ctx, client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: pod.ImagePullSecrets[0].Name}, &corev1.Secret{}))
	assert.ErrorContains(t, s.Client.Delete(s.ctx, deployment, client.DryRunAll), "only Deckhouse may write")

	s.givenManaged("replicas: 2")
	s.poll("the template's NetworkPolicy", func() bool { return s.policies() == 1 })
	assert.Contains(t, s.plugin("pause pool"), "is paused")
	s.expectRoll("pool", func() {
		s.manage(revision("rev-2", nil), "replicas: 2")
		assert.True(t, s.awaitPhase("pool", v1alpha1.PhasePaused, "rev-2").Locked)
		s.awaitSeries("locked", "pool", 1)
		s.plugin("resume pool")
	})
	s.awaitNoPreflight()
	assert.Equal(t, runs, s.outerHookRuns(), "hook runs inside Deckhouse")
	assert.Empty(t, s.operator.Proxy.Requests(func(r *proxy.Request) bool {
		return (r.Namespace == v1alpha1.DefaultNamespace && strings.Contains(r.Selector, "owner=helm")) || (r.Resource == "moduleconfigs" && r.Writes())
	}), "Helm and the ModuleConfig's status are Deckhouse's")

	s.disableAndWait(func() { s.must(s.edit(s.ctx, func() { s.disabled = true })) })
	assert.False(t, s.operator.Running())
	// Deckhouse never removes a CRD.
	assert.ElementsMatch(t, outlastsAnUninstall, s.labelledAsOurs())
	assert.Empty(t, s.witness.All(agentsandbox.Sandbox, s.ns))

	s.enable()
	s.awaitOpen("pool", "rev-2")
}

func TestOnDeckhouseOnlyAnExplicitDisableDeletesAPool(t *testing.T) {
	s := onPlatform(t)
	s.givenManaged("replicas: 1")
	members := s.memberNames("pool")
	for what, disable := range map[string]func(){
		"the ModuleConfig is deleted": func() {
			s.must(s.Client.Delete(s.ctx, kube.Object(moduleconfig.Kind, "", v1alpha1.ModuleName)))
			// The operator sees that before Deckhouse has removed it.
			s.leaveAlone(2)
			s.disableBehindTheModuleConfig()
		},
		"a requirement is no longer met": s.disableBehindTheModuleConfig,
		"the same edit says Keep": func() {
			s.disabled = true
			s.manage(revision("rev-1", nil), "replicas: 1, deletionPolicy: Keep")
		},
	} {
		s.disableAndWait(disable)
		assert.Nil(t, s.get(snapshot.SecretKind, "pool-lock"), what)
		require.Equal(t, members, s.memberNames("pool"), what)
		s.manage(revision("rev-1", nil), "replicas: 1, deletionPolicy: Delete")
		s.enable()
		s.awaitOpen("pool", "rev-1")
	}
}

// Deckhouse's webhook checks no schema before the module's first download, and knows none of our parser's rules.
func TestOnDeckhouseRefusedSettingsKeepTheLastGoodOnesAndTheLocksTrue(t *testing.T) {
	s := onPlatform(t)
	s.givenWatched(scene.NewSpec("rev-1"), 1, "")
	s.must(scene.Configure(s.ctx, s.Client, false, true, tree.Map{"maxConcurrentReplacements": int64(0)}))
	s.restartOperator()
	s.poll("the alert to fire", func() bool { return s.hasData(`ALERTS{alertname="SandboxRolloutInvalidSettings"}`) })
	s.expectRoll("pool", func() { s.putTemplate("agent", scene.NewSpec("rev-2")) })
}

func TestOnDeckhouseACleanUpThatHangsLetsTheMainQueueGoOn(t *testing.T) {
	needsSlow(t)
	s := onPlatform(t)
	s.patience *= 2
	s.givenManaged("replicas: 1")
	release := make(chan struct{})
	mend := s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		if r.Resource == "sandboxwarmpools" && !r.Watch {
			<-release
		}
		forward(w)
	})
	s.disableAndWait(func() { s.must(s.edit(s.ctx, func() { s.disabled = true })) })
	mend()
	close(release)
	s.enable()
	s.expectRoll("pool", func() { s.manage(revision("rev-2", nil), "replicas: 1") })
}

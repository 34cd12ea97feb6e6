package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func (s *story) putMode(mode string) {
	s.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: app, labels: {grafana_dashboard: '1'}}, data: {MODE: %s, LEVEL: '1'}}", mode)
}

func readingBoth(revision string) scene.Spec {
	return scene.NewSpec(revision).WithContainer("envFrom: [{configMapRef: {name: app}}, {secretRef: {name: config}}]")
}

func (s *story) copies(kind schema.GroupVersionKind) []unstructured.Unstructured {
	copies, err := s.Client.All(s.ctx, kind, client.InNamespace(s.ns), client.HasLabels{v1alpha1.CopyLabel})
	s.must(err)
	return copies
}

func TestAnEditOfAConfigMapIsARevisionThatThePluginExplains(t *testing.T) {
	s := together(t)
	s.putMode("fast")
	s.putPassword("hunter2")
	s.putTemplate("agent", readingBoth("rev-1"))
	s.guardedPool("pool", "agent", "live", 1)
	s.settings(nil, "name: pool")
	s.awaitOpen("pool", "rev-1")
	require.Len(t, s.copies(configMapKind), 1)
	assert.NotContains(t, s.copies(configMapKind)[0].GetLabels(), "grafana_dashboard")

	s.expectRoll("pool", func() {
		s.putMode("careful")
		assert.Contains(t, s.plugin("status pool --wait"), "ConfigMap app changes MODE")
		assert.Equal(t, 2, s.status("pool").Rollouts, "--wait has waited")
	})
	s.team()
	shown := s.plugin("history pool") + s.plugin("diff pool --as team")
	assert.Contains(t, shown, "ConfigMap app changes MODE")
	assert.Contains(t, shown, "- MODE: fast + MODE: careful")
	assert.NotRegexp(t, `hunter2|aHVudGVyMg|\.(pinned|found|standby)-`, shown)
	assert.NotContains(t, s.storedRecord("pool").GetAnnotations()[v1alpha1.RecordAnnotation], "careful")
}

func TestACopyThatIsRefusedStopsTheRevisionAndLeavesThePool(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	members := s.memberNames("pool")
	s.putPassword("first")
	s.create(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {secrets: 2}}}`)
	s.poll("the quota to count", func() bool {
		err := s.dryRun(&unstructured.Unstructured{Object: scene.YAML("{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: third}}", s.ns)})
		return err != nil && strings.Contains(err.Error(), "exceeded quota")
	})
	s.manage(revision("rev-2", readingConfig("")), "replicas: 1")
	st := s.awaitPhase("pool", v1alpha1.PhaseFailed, "refuses our copy of Secret config")
	assert.Equal(t, v1alpha1.ReasonCopyRefused, st.Reason)
	assert.Contains(t, st.Message, "exceeded quota")
	assert.Equal(t, members, s.memberNames("pool"))

	s.remove(snapshot.SecretKind.GroupVersion().WithKind("ResourceQuota"), "quota")
	s.poll("the quota to be gone", func() bool {
		return s.dryRun(&unstructured.Unstructured{Object: scene.YAML("{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: third}}", s.ns)}) == nil
	})
	s.plugin("retry pool")
	s.awaitOpen("pool", "rev-2")
}

func TestThePluginsPreflightBootsWithTheConfigMapOfItsInput(t *testing.T) {
	s := together(t)
	s.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: agent}, data: {MODE: theirs}}")
	command := s.pluginCommand("preflight -f - --as team")
	command.Stdin = strings.NewReader(s.helm("template CHART --set mode=careful --set-string image.tag=" + cluster.TagUnready))
	s.must(command.Start())
	s.await("its sandbox", func() bool { return len(s.witness.All(agentsandbox.Sandbox, s.ns)) > 0 })
	modes := func() map[string]string {
		all, err := s.Client.All(s.ctx, configMapKind, client.InNamespace(s.ns))
		s.must(err)
		found := map[string]string{}
		for _, object := range all {
			if mode := tree.Text(object.Object, "data", "MODE"); mode != "" {
				found[object.GetName()] = mode
			}
		}
		return found
	}
	read := tree.Objects(scene.Spec(tree.Object(s.witness.All(agentsandbox.Sandbox, s.ns)[0].Object, "spec")).Container(), "envFrom")[0]
	assert.Equal(t, map[string]string{"agent": "theirs", tree.Text(read, "configMapRef", "name"): "careful"}, modes())

	s.must(command.Process.Signal(os.Interrupt))
	assert.EqualError(t, command.Wait(), "exit status 130")
	assert.Equal(t, map[string]string{"agent": "theirs"}, modes())
}

func TestAnUpgradePinsConfigMapsAndReplacesNoMember(t *testing.T) {
	s := onRelease(t, cluster.LastRelease)
	s.putMode("fast")
	s.putPassword("first")
	for _, name := range []string{"steady", "failed", "recreating"} {
		s.putTemplate(name, readingBoth("rev-1"))
		s.guardedPool(name, name, name+"-live", 1)
	}
	s.patch(agentsandbox.Pool, "recreating", "spec: {updateStrategy: {type: Recreate}}")
	s.settings(nil, everyPool+"trackConfig: true")
	members := func() []string {
		return slices.Concat(s.memberNames("steady"), s.memberNames("failed"), s.memberNames("recreating"))
	}
	for _, name := range []string{"steady", "failed", "recreating"} {
		s.awaitOpen(name, "rev-1")
	}
	s.claim("steady")
	s.awaitReady("steady", 1)
	s.putTemplate("failed", readingBoth("rev-2").Tag(cluster.TagMissing))
	s.awaitPhase("failed", v1alpha1.PhaseFailed, "cannot pull")
	before, version := members(), s.catchUp()

	s.upgrade()
	isPinned := func(name string) bool {
		return strings.Contains(fmt.Sprint(s.get(agentsandbox.Template, name+"-live").Object["spec"]), "app.found-")
	}
	s.await("the ConfigMap to be pinned", func() bool { return isPinned("steady") && isPinned("failed") })
	s.leaveAlone(2)
	assert.Equal(t, before, members())
	assert.False(t, isPinned("recreating"))
	assert.Zero(t, s.since(version, "steady").closed+s.since(version, "recreating").closed+s.status("steady").OutdatedClaims)
	assert.Equal(t, 2, s.awaitPhase("failed", v1alpha1.PhaseFailed, "cannot pull").Rollouts)

	s.operator.Stop(syscall.SIGTERM)
	s.over = true
	result := s.run(s.command(filepath.Join(s.Root, "bin", "sandbox-rollout"), "uninstall"))
	require.Zero(t, result.code, result.err)
	assert.Empty(t, slices.Concat(s.copies(configMapKind), s.copies(snapshot.SecretKind)))
	read := tree.Objects(scene.Spec(tree.Object(s.get(agentsandbox.Template, "steady-live").Object, "spec")).Container(), "envFrom")[0]
	kept, err := s.Client.Find(s.ctx, configMapKind, s.ns, tree.Text(read, "configMapRef", "name"))
	s.must(err)
	assert.NotNil(t, kept, "the copy that the live template still reads")
}

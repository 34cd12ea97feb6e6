package e2e

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// onRelease begins a story on a cluster of its own that runs the released operator. It also returns that release's bin/.
func onRelease(t *testing.T) (*story, string) {
	notOnDeckhouse(t)
	var bin string
	s := apartWith(t, cluster.Options{}, func(on *stage) error {
		released, err := tools.Released(t.Context())
		if bin = filepath.Join(released, "bin"); err == nil {
			on.operator, err = on.StartOperator(t.Context(), cluster.OperatorOptions{Binary: filepath.Join(bin, "sandbox-rollout")})
		}
		return err
	})
	return s, bin
}

// upgrade replaces the operator with this checkout's.
func (s *story) upgrade() {
	s.operator.Stop(syscall.SIGTERM)
	next, err := s.StartOperator(s.ctx, cluster.OperatorOptions{Binary: *binary, Proxy: s.operator.Proxy})
	s.must(err)
	s.operator = next
}

func TestAnUpgradeTakesHeritageOffAllThatOthersMustWrite(t *testing.T) {
	s, _ := onRelease(t)
	all := templates{"agent": revision("rev-1", nil)}
	pool := "name: pool, template: agent, replicas: 1, verify: [{name: smoke, " + job(scene.Tag, "0s", "") + "}]"
	s.settings(all, pool, "name: kept, template: agent, templateName: kept, replicas: 0, deletionPolicy: Keep")
	s.awaitOpen("pool", "rev-1")
	s.awaitOpen("kept", "rev-1")
	s.settings(all, pool)
	s.awaitLetGo("kept")
	pause := kube.MergePatch(scene.YAML("spec: {pause: true}"))
	require.ErrorContains(t, s.Person.Patch(s.ctx, kube.Object(v1alpha1.PoolRolloutKind, s.ns, "pool"), pause), "only Deckhouse may write")
	require.Zero(t, s.policies(), "agent-sandbox may not write the template")

	s.upgrade()
	for _, kind := range []schema.GroupVersionKind{
		agentsandbox.Template, agentsandbox.Pool, v1alpha1.PoolRolloutKind, snapshot.SecretKind, snapshot.ConfigMapKind,
		jobKind, appsv1.SchemeGroupVersion.WithKind("ControllerRevision"),
	} {
		s.poll("no "+kind.Kind+" to have the label", func() bool {
			labelled, err := s.Client.All(s.ctx, kind, client.MatchingLabels{"heritage": "deckhouse"})
			return err == nil && len(labelled) == 0
		})
	}
	s.poll("both templates' NetworkPolicies", func() bool { return s.policies() == 2 })
	assert.Contains(t, s.plugin("pause pool"), "is paused")
}

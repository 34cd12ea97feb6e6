package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// story is one test: a namespace of its own, its part of the settings, and a witness.
type story struct {
	*testing.T
	*stage
	ctx     context.Context
	ns      string
	witness *witness.Witness
	terms   witness.Terms
	// patience bounds each wait. It tells a hang from a slow machine, and measures nothing.
	patience time.Duration
	// general holds the settings besides templates and pools.
	general    tree.Map
	namespaces []string
	// over is true once a story has uninstalled what the witness watches.
	over bool
}

// together begins a story that runs beside the others.
func together(t *testing.T) *story {
	skipOtherHalf(t)
	t.Parallel()
	return alone(t)
}

// alone begins a story that may stop the operator, or change what all pools share.
func alone(t *testing.T) *story {
	if skipOtherHalf(t); !shared.Simulated() {
		t.Skip("needs the simulated node")
	}
	return begin(t, shared)
}

// apart begins a story on a cluster of its own. One that is Bare cannot be watched yet.
func apart(t *testing.T, options cluster.Options) *story {
	return apartWith(t, options, func(on *stage) error { return on.install(t.Context()) })
}

func apartWith(t *testing.T, options cluster.Options, install func(*stage) error) *story {
	if skipOtherHalf(t); !shared.Simulated() {
		t.Skip("needs a local cluster")
	}
	t.Parallel()
	c, err := cluster.Start(t.Context(), tools, options)
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	on := &stage{Cluster: c, parts: map[string]tree.Map{}}
	require.NoError(t, install(on))
	return begin(t, on)
}

func begin(t *testing.T, on *stage) *story {
	ctx, cancel := context.WithCancel(context.Background())
	s := &story{T: t, stage: on, ctx: ctx, witness: witness.New(on.Client), patience: *patience}
	t.Cleanup(func() {
		defer cancel()
		s.end()
	})
	s.ns = s.newNamespace("")
	s.poll("the chart's roles to reach a person", func() bool { return on.PersonMaySteer(ctx) })
	return s
}

func (s *story) newNamespace(name string) string {
	if name == "" {
		name = "t-" + strings.ToLower(rand.Text()[:8])
	}
	s.must(scene.Namespace(s.ctx, s.Client, name))
	if !s.Simulated() || s.AgentSandbox != nil {
		s.must(s.witness.Watch(s.ctx, name))
	}
	s.namespaces = append(s.namespaces, name)
	return name
}

// awaitEnded gives the last statuses time to arrive. A stage's record lets the next one go on before its own status is written.
func (s *story) awaitEnded() {
	unended := func(broken string) bool { return strings.Contains(broken, "has not ended") }
	for start := time.Now(); !s.Failed() && time.Since(start) < s.patience && slices.ContainsFunc(s.record().Broken, unended); {
		time.Sleep(100 * time.Millisecond)
	}
}

// awaitLeft gives the story's pools time to go. When agent-sandbox v0.5.0 sees one deleted, it forgets the members of every
// pool of that name, and the next story's claims would start cold. A pool with a deletionDelay stays.
func (s *story) awaitLeft() {
	for start := time.Now(); time.Since(start) < 5*time.Second && len(s.witness.All(v1alpha1.PoolRolloutKind, s.ns)) > 0; {
		time.Sleep(100 * time.Millisecond)
	}
}

// end holds the story to the promises, and takes its part out of the settings.
func (s *story) end() {
	if s.over {
		return
	}
	if !s.Skipped() {
		s.awaitEnded()
		s.expectAgreement()
		assert.Empty(s, s.record().Broken, "the witness saw promises broken")
		s.expectNoRuntimeErrors()
		s.expectNoRace()
	}
	if s.Failed() {
		s.Log(s.describe())
	}
	if s.AgentSandbox != nil && !s.AgentSandbox.Running() {
		s.must(s.AgentSandbox.Start())
	}
	if !s.operator.Running() {
		s.startOperator()
	}
	s.must(s.edit(s.ctx, func() { delete(s.parts, s.ns); s.disabled = false }))
	if onOlderAgentSandbox() {
		s.awaitLeft()
	}
	// In a cluster of our own they stay, because deleting a namespace costs more than most tests.
	if !s.Simulated() {
		for _, namespace := range s.namespaces {
			s.must(s.Client.Remove(s.ctx, snapshot.NamespaceKind, "", namespace))
		}
	}
}

func (s *story) describe() string {
	var text strings.Builder
	for _, namespace := range s.namespaces {
		rollouts, sandboxes := s.witness.All(v1alpha1.PoolRolloutKind, namespace), s.witness.All(agentsandbox.Sandbox, namespace)
		for _, object := range rollouts[:min(len(rollouts), 8)] {
			status := snapshot.RolloutOf(object).Status
			fmt.Fprintf(&text, "%s/%s: %s locked=%t at %q: %s\n", namespace, object.GetName(), status.Phase, status.Locked, status.Revision, status.Message)
		}
		for _, object := range sandboxes[:min(len(sandboxes), 20)] {
			fmt.Fprintf(&text, "  %s pool=%q aside=%t ready=%t [%s] %s\n", object.GetName(), witness.PoolOf(object), witness.SetAside(object),
				witness.Ready(object), witness.Signature(object), snapshot.Condition(object, "Ready")["message"])
		}
	}
	return text.String() + "the operator's log ends:\n" + s.operator.Tail()
}

func (s *story) must(err error) {
	s.Helper()
	require.NoError(s, err)
}

// skipOtherHalf splits the tests by name. Those that run alone mostly wait, so two clusters finish them in half the time.
func skipOtherHalf(t *testing.T) {
	if *half != 0 && int(crc32.ChecksumIEEE([]byte(t.Name())))%2 != *half-1 {
		t.Skip("it is in the other half")
	}
}

func needsSlow(t *testing.T) {
	if !*slow {
		t.Skip("takes minutes: run with -slow, as make test-all does")
	}
}

func onOlderAgentSandbox() bool { return *agentSandbox != "agent-sandbox" }

func (s *story) needsPinnedAgentSandbox(because string) {
	if onOlderAgentSandbox() {
		s.Skip("an older agent-sandbox " + because)
	}
}

func notOnDeckhouse(t testing.TB) {
	if *onDeckhouse {
		t.Skip("on Deckhouse this is the platform's part")
	}
}

func (s *story) put(object *unstructured.Unstructured) {
	s.Helper()
	s.must(scene.Put(s.ctx, s.Client, object))
}

func (s *story) dryRun(object *unstructured.Unstructured) error {
	return s.Client.Create(s.ctx, object, client.DryRunAll)
}

func (s *story) putTemplate(name string, spec scene.Spec) {
	s.Helper()
	s.put(scene.Object(agentsandbox.Template, s.ns, name, spec))
}

// create makes an object in the story's namespace from YAML.
func (s *story) create(format string, args ...any) *unstructured.Unstructured {
	s.Helper()
	object := &unstructured.Unstructured{Object: scene.YAML(format, args...)}
	namespaced, err := s.Client.IsObjectNamespaced(object)
	s.must(err)
	if namespaced {
		object.SetNamespace(s.ns)
	}
	s.put(object)
	return object
}

func (s *story) patch(kind schema.GroupVersionKind, name, format string, args ...any) {
	s.Helper()
	namespace, name := s.locate(name)
	s.must(s.Client.Patch(s.ctx, kube.Object(kind, namespace, name), kube.MergePatch(scene.YAML(format, args...))))
}

func (s *story) ask(pool, request string) {
	s.Helper()
	namespace, pool := s.locate(pool)
	s.must(s.Person.Patch(s.ctx, kube.Object(v1alpha1.PoolRolloutKind, namespace, pool), kube.MergePatch(scene.YAML("spec: {%s}", request))))
}

func (s *story) remove(kind schema.GroupVersionKind, name string) {
	s.Helper()
	s.must(s.Client.Remove(s.ctx, kind, s.ns, name))
}

func (s *story) claim(pool string) scene.Served {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, s.patience)
	defer cancel()
	namespace, pool := s.locate(pool)
	served, err := scene.Claim(ctx, s.Client, s.witness, namespace, pool)
	s.must(err)
	return served
}

// stream claims from a pool until the returned function is called.
func (s *story) stream(pool string, every time.Duration) func() []scene.Served {
	stop := scene.Stream(s.ctx, s.Client, s.witness, s.ns, pool, every)
	return func() []scene.Served {
		s.Helper()
		served, err := stop()
		s.must(err)
		require.NotEmpty(s, served)
		return served
	}
}

func (s *story) startOperator() {
	s.Helper()
	s.must(s.operator.Start())
	s.must(s.operator.AwaitReady(s.ctx))
}

// kill ends the operator without warning, and starts it again.
func (s *story) kill() {
	s.Helper()
	s.operator.Stop(sigkill)
	s.startOperator()
}

func (s *story) restartOperator() {
	s.Helper()
	s.kill()
	s.leaveAlone(2)
}

// read returns a file of the repository.
func (s *story) read(path ...string) string {
	text, err := os.ReadFile(filepath.Join(append([]string{s.Root}, path...)...))
	s.must(err)
	return string(text)
}

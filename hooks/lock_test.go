package hooks

import (
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	sdkvalues "github.com/deckhouse/module-sdk/pkg/patchable-values"
	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/pkg/module_manager/go_hook/metrics"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/controller"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// stand plays the runtime, with controller-runtime's fake client for the API server. It runs the hook only when asked to.
type stand struct {
	*testing.T
	module *Module
	values tree.Map
	wakes  chan struct{}
	gauge  *float64
}

func newStand(t *testing.T) *stand {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	for _, kind := range []schema.GroupVersionKind{agentsandbox.Template, agentsandbox.Pool, agentsandbox.Sandbox, v1alpha1.PoolPolicyKind, snapshot.BindingKind} {
		scheme.AddKnownTypeWithName(kind, &unstructured.Unstructured{})
		scheme.AddKnownTypeWithName(kube.List(kind).GroupVersionKind(), &unstructured.UnstructuredList{})
	}
	s := &stand{T: t, wakes: make(chan struct{}, 1)}
	s.module = &Module{Options: controller.Options{
		Client: &kube.Client{WithWatch: fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&v1alpha1.PoolRollout{}).
			WithIndex(kube.Object(snapshot.BindingKind, "", ""), "metadata.name", func(client.Object) []string { return nil }).Build()},
		Log: slog.New(slog.DiscardHandler), RecordEvent: func(schema.GroupVersionKind, *snapshot.Meta, rollout.Event) {}, WakeHook: s.wake,
	}}
	t.Cleanup(s.module.Stop)
	return s
}

func (s *stand) wake() {
	select {
	case s.wakes <- struct{}{}:
	default:
	}
}

func (s *stand) decode(text string) (decoded tree.Map) {
	require.NoError(s, yaml.Unmarshal([]byte(text), &decoded))
	return decoded
}

// put creates an object, or replaces its spec.
func (s *stand) put(kind schema.GroupVersionKind, namespace, name, spec string) {
	object, err := s.module.Client.Find(s.Context(), kind, namespace, name)
	require.NoError(s, err)
	if object == nil {
		object = kube.Object(kind, namespace, name)
		require.NoError(s, s.module.Client.Create(s.Context(), object))
	}
	object.Object["spec"] = s.decode(spec)
	object.SetGeneration(object.GetGeneration() + 1)
	require.NoError(s, s.module.Client.Update(s.Context(), object))
	s.wake()
}

func (s *stand) runHook() {
	values, err := sdkvalues.NewPatchableValues(tree.Map{ValuesKey: s.values})
	require.NoError(s, err)
	snapshots, collector := gohook.Snapshots{}, metrics.NewCollector("lock")
	for binding, watch := range map[string]struct {
		kind   schema.GroupVersionKind
		filter gohook.FilterFunc
	}{
		templates: {agentsandbox.Template, filter(snapshot.TemplateOf)},
		pools:     {agentsandbox.Pool, filter(snapshot.PoolOf)},
		locks:     {snapshot.SecretKind, filter(snapshot.LockOf)},
	} {
		require.NoError(s, s.module.Client.Each(s.Context(), watch.kind, func(object *unstructured.Unstructured) {
			row, _ := watch.filter(object)
			snapshots[binding] = append(snapshots[binding], &gohook.Wrapped{Wrapped: row})
		}))
	}
	require.NoError(s, s.module.handleLock(s.Context(), &gohook.HookInput{Values: values, Snapshots: snapshots, MetricsCollector: collector, BindingActions: &[]gohook.BindingAction{}}))
	s.gauge = nil
	for _, series := range collector.CollectedMetrics() {
		if series.Name == "d8_sandbox_rollout_locked" && series.Labels["pool"] == "pool" {
			s.gauge = series.Value
		}
	}
}

// await runs the hook whenever it is woken, or the Secret has changed, until both say what is wanted.
func (s *stand) await(want string) {
	s.Helper()
	var got, version string
	for deadline := time.Now().Add(30 * time.Second); got != want; {
		require.True(s, time.Now().Before(deadline), "want %q, got %q", want, got)
		select {
		case <-s.wakes:
			s.runHook()
		case <-time.After(5 * time.Millisecond):
		}
		var secret corev1.Secret
		require.NoError(s, client.IgnoreNotFound(s.module.Client.Get(s.Context(), client.ObjectKey{Namespace: "ns", Name: "pool-lock"}, &secret)))
		if secret.ResourceVersion != version {
			version = secret.ResourceVersion
			s.wake()
		}
		got = fmt.Sprintf("locked=%s revision=%s target=%s", secret.Data["locked"], secret.Data["revision"], secret.Data["targetRevision"])
		if s.gauge != nil {
			got += fmt.Sprint(" gauge=", *s.gauge)
		}
	}
}

func TestTheSecretAndTheGaugeFollowTheValuesAndTheSnapshots(t *testing.T) {
	s := newStand(t)
	const template = "podTemplate: {spec: {containers: [{name: agent, env: [{name: TEMPLATE_REVISION, value: %s}]}]}}"
	s.put(snapshot.NamespaceKind, "", "ns", "{}")
	s.put(agentsandbox.Template, "ns", "agent", fmt.Sprintf(template, "rev-1"))
	s.put(agentsandbox.Pool, "ns", "pool", "{replicas: 0, sandboxTemplateRef: {name: agent}}")
	s.values = s.decode("pools: [{namespace: ns, name: pool, revision: rev-1}]")
	s.module.start(t.Context())
	s.await("locked=false revision=rev-1 target=rev-1 gauge=0")

	s.values = s.decode("pools: [{namespace: ns, name: pool, revision: rev-2, deletionDelay: 0s}]")
	s.wake()
	s.await("locked=true revision=rev-1 target=rev-2 gauge=1")

	s.put(agentsandbox.Template, "ns", "agent", fmt.Sprintf(template, "rev-2"))
	s.await("locked=false revision=rev-2 target=rev-2 gauge=0")

	s.values = tree.Map{}
	s.wake()
	s.await("locked= revision= target=")
}

package controller

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// rig runs a whole controller on a fake API server and a fake clock, for faults that take minutes or need a bug.
// It has to be used in synctest.Test.
type rig struct {
	*testing.T
	*Controller
	server client.WithWatch

	mutex   sync.Mutex
	entries *settings.Settings
	gauges  map[key]bool
	fault   func(request) error
	watches []*openWatch
}

// request is one of the controller's. Its verb is list, watch or dry run.
type request struct{ verb, kind, namespace string }

type openWatch struct {
	watch.Interface
	request
	ctx context.Context
}

// newRig has a pool of 0, named "pool", in each namespace.
func newRig(t *testing.T, namespaces ...string) *rig {
	kinds := runtime.NewScheme()
	require.NoError(t, scheme.AddToScheme(kinds))
	for _, kind := range []schema.GroupVersionKind{
		agentsandbox.Sandbox, agentsandbox.Claim, agentsandbox.Pool, agentsandbox.Template, v1alpha1.PoolRolloutKind, v1alpha1.PoolPolicyKind,
	} {
		kinds.AddKnownTypeWithName(kind, &unstructured.Unstructured{})
		kinds.AddKnownTypeWithName(kube.List(kind).GroupVersionKind(), &unstructured.UnstructuredList{})
	}
	r := &rig{T: t, entries: &settings.Settings{}}
	r.server = fake.NewClientBuilder().WithScheme(kinds).WithStatusSubresource(kube.Object(v1alpha1.PoolRolloutKind, "", "")).Build()
	for _, name := range namespaces {
		require.NoError(t, r.server.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
		r.create(agentsandbox.Template, name, "agent", "spec: {podTemplate: {spec: {containers: [{name: c, image: agent}]}}}")
		r.create(agentsandbox.Pool, name, "pool", "spec: {replicas: 0, sandboxTemplateRef: {name: agent}}")
	}
	return r
}

func (r *rig) create(kind schema.GroupVersionKind, namespace, name, body string) {
	object := &unstructured.Unstructured{}
	require.NoError(r, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, %s}", kind.GroupVersion(), kind.Kind, body), object))
	object.SetNamespace(namespace)
	object.SetName(name)
	object.SetUID(types.UID(namespace + "/" + name))
	require.NoError(r, r.server.Create(r.Context(), object))
}

// run starts the controller, and stands in for the hook.
func (r *rig) run(options Options) {
	options.Client = &kube.Client{WithWatch: interceptor.NewClient(r.server, interceptor.Funcs{List: r.list, Watch: r.watch, Create: r.post})}
	options.Log, options.Namespace = slog.New(slog.NewTextHandler(r.Output(), nil)), v1alpha1.DefaultNamespace
	options.WakeHook, options.RecordEvent = func() {}, func(schema.GroupVersionKind, *snapshot.Meta, rollout.Event) {}
	r.Controller = Start(r.Context(), options)
	r.Cleanup(func() {
		r.Stop()
		time.Sleep(time.Minute) // The informers' back-offs end.
	})
}

// pass lets time go by, with a run of the hook each second.
func (r *rig) pass(duration time.Duration) {
	direct := Options{Client: &kube.Client{WithWatch: r.server}}
	for range duration / time.Second {
		in := Input{Settings: r.entries}
		require.NoError(r, listInto(r.Context(), direct, agentsandbox.Pool, snapshot.PoolOf, &in.Pools))
		require.NoError(r, listInto(r.Context(), direct, agentsandbox.Template, snapshot.TemplateOf, &in.Templates))
		require.NoError(r, listInto(r.Context(), direct, snapshot.SecretKind, snapshot.LockOf, &in.Locks, client.HasLabels{v1alpha1.LockLabel}))
		r.gauges = r.Sync(in)
		time.Sleep(time.Second)
		synctest.Wait()
	}
}

func (r *rig) set(text string) {
	encoded, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(r, err)
	r.entries, err = settings.Parse(encoded)
	require.Empty(r, settings.Problems(r.entries, err))
}

// fail gives some requests an error from now on, and ends the watches among them. Nil mends them.
func (r *rig) fail(fault func(request) error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.fault = fault
	for _, open := range r.watches {
		if fault != nil && fault(open.request) != nil {
			open.Stop()
		}
	}
}

func (r *rig) answer(to request) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.fault == nil {
		return nil
	}
	return r.fault(to)
}

func requestFor(verb string, list client.ObjectList, options []client.ListOption) request {
	kind := list.GetObjectKind().GroupVersionKind().Kind
	return request{verb, kind[:max(0, len(kind)-len("List"))], new(client.ListOptions).ApplyOptions(options).Namespace}
}

func (r *rig) list(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
	if err := r.answer(requestFor("list", list, options)); err != nil {
		return err
	}
	// The fake takes no selector on a field.
	return c.List(ctx, list, slices.DeleteFunc(slices.Clone(options), func(option client.ListOption) bool {
		_, bySelector := option.(client.MatchingFieldsSelector)
		_, byField := option.(client.MatchingFields)
		return bySelector || byField
	})...)
}

func (r *rig) watch(ctx context.Context, c client.WithWatch, list client.ObjectList, with ...client.ListOption) (watch.Interface, error) {
	asked := requestFor("watch", list, with)
	if err := r.answer(asked); err != nil {
		return nil, err
	}
	stream, err := c.Watch(ctx, list, with...)
	if err != nil {
		return nil, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.watches = append(r.watches, &openWatch{stream, asked, ctx})
	// The fake sends the built-in kinds as typed objects.
	kind := list.GetObjectKind().GroupVersionKind().GroupVersion().WithKind(asked.kind)
	events := make(chan watch.Event)
	converted := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer context.AfterFunc(ctx, stream.Stop)()
		for event := range stream.ResultChan() {
			content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(event.Object) // The fake has encoded it before.
			object := &unstructured.Unstructured{Object: content}
			object.SetGroupVersionKind(kind)
			select {
			case events <- watch.Event{Type: event.Type, Object: object}:
			case <-converted.StopChan():
			}
		}
	}()
	return converted, nil
}

func (r *rig) post(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
	if len(new(client.CreateOptions).ApplyOptions(options).DryRun) > 0 {
		return r.answer(request{"dry run", object.GetObjectKind().GroupVersionKind().Kind, object.GetNamespace()})
	}
	return c.Create(ctx, object, options...)
}

// watching counts the informers that run for one namespace.
func (r *rig) watching(namespace string) (n int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, open := range r.watches {
		if open.namespace == namespace && open.ctx.Err() == nil {
			n++
		}
	}
	return n
}

func (r *rig) status(namespace string) v1alpha1.PoolRolloutStatus {
	object := kube.Object(v1alpha1.PoolRolloutKind, namespace, "pool")
	require.NoError(r, r.server.Get(r.Context(), client.ObjectKeyFromObject(object), object))
	return snapshot.RolloutOf(object).Status
}

// expectLocked checks the Secret, the gauge and the status.
func (r *rig) expectLocked(namespace string, locked bool) {
	r.Helper()
	var secret corev1.Secret
	require.NoError(r, r.server.Get(r.Context(), key{Namespace: namespace, Name: "pool-lock"}, &secret))
	status := r.status(namespace)
	require.Equal(r, []bool{locked, locked, locked},
		[]bool{string(secret.Data[v1alpha1.LockKeyLocked]) == "true", r.gauges[key{Namespace: namespace, Name: "pool"}], status.Locked},
		"the Secret, gauge and status of %s/pool: %s", namespace, status.Message)
	require.Equal(r, !locked, meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady), status.Message)
}

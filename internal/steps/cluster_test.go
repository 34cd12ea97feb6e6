package steps

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

var pool = types.NamespacedName{Namespace: "team", Name: "agents"}

// cluster is a fake API server with one pool, and the order of one step for it.
type cluster struct {
	*kube.Client
	t     *testing.T
	order Order
	last  record.StepReport
	// refuses is admission. It returns why an object may not be created or applied, or nothing.
	refuses func(client.Object) string
}

// newCluster takes the step in YAML.
func newCluster(t *testing.T, step string) *cluster {
	c := &cluster{t: t, refuses: func(client.Object) string { return "" }}
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), networkingv1.AddToScheme(scheme)))
	server := fake.NewClientBuilder().WithScheme(scheme).WithInterceptorFuncs(interceptor.Funcs{Create: c.create, Patch: c.patch})
	c.Client = &kube.Client{WithWatch: server.Build()}
	c.order = Order{Pool: pool, RolloutUID: "rollout"}
	c.order.Step = record.Step{ID: "first", Revision: "v2", StartedAt: metav1.Now()}
	c.order.Definition = decode[settings.Step](t, step)
	c.order.Definition.Timeout = time.Minute
	c.add(agentsandbox.Pool, pool.Name, "{metadata: {labels: {team: a}}, spec: {replicas: 3, sandboxTemplateRef: {name: agent}}}")
	return c
}

func (c *cluster) admit(object client.Object) error {
	if why := c.refuses(object); why != "" {
		return apierrors.NewForbidden(schema.GroupResource{}, object.GetName(), errors.New(why))
	}
	return nil
}

func (c *cluster) create(ctx context.Context, server client.WithWatch, object client.Object, options ...client.CreateOption) error {
	if err := c.admit(object); err != nil {
		return err
	}
	object.SetUID(uuid.NewUUID())
	return server.Create(ctx, object, options...)
}

// patch adds server-side apply, which the fake lacks, with the API server's own field manager.
func (c *cluster) patch(ctx context.Context, server client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	if patch.Type() != types.ApplyPatchType {
		return server.Patch(ctx, object, patch, options...)
	}
	if err := c.admit(object); err != nil {
		return err
	}
	kind := object.GetObjectKind().GroupVersionKind()
	live := kube.Object(kind, object.GetNamespace(), object.GetName())
	require.NoError(c.t, client.IgnoreNotFound(server.Get(ctx, client.ObjectKeyFromObject(live), live)))
	asked := (&client.PatchOptions{}).ApplyOptions(options)
	manager := managedfieldstest.NewFakeFieldManager(managedfields.NewDeducedTypeConverter(), kind)
	merged, err := manager.Apply(live, object, asked.FieldManager, asked.Force != nil)
	if err != nil {
		return err
	}
	*object.(*unstructured.Unstructured) = *merged.(*unstructured.Unstructured)
	switch {
	case len(asked.DryRun) > 0:
		return nil
	case live.GetUID() == "":
		return c.create(ctx, server, object)
	}
	return server.Update(ctx, object)
}

func (c *cluster) add(kind schema.GroupVersionKind, name, content string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: decode[tree.Map](c.t, content)}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(pool.Namespace)
	object.SetName(name)
	require.NoError(c.t, c.Create(c.t.Context(), object))
	return object
}

func (c *cluster) all(kind schema.GroupVersionKind) []unstructured.Unstructured {
	found, err := c.All(c.t.Context(), kind)
	require.NoError(c.t, err)
	return found
}

func (c *cluster) only(kind schema.GroupVersionKind) *unstructured.Unstructured {
	c.t.Helper()
	found := c.all(kind)
	require.Len(c.t, found, 1)
	return &found[0]
}

// setStatus plays the controller of the only object of a kind.
func (c *cluster) setStatus(kind schema.GroupVersionKind, status string) {
	object := c.only(kind)
	object.Object["status"] = decode[tree.Map](c.t, status)
	require.NoError(c.t, client.IgnoreNotFound(c.Status().Update(c.t.Context(), object.DeepCopy())))
	object.SetResourceVersion(c.only(kind).GetResourceVersion())
	require.NoError(c.t, c.Update(c.t.Context(), object))
}

// inPreflight boots a preflight's sandbox, and points the order at it.
func (c *cluster) inPreflight() {
	c.order.Preflight, c.order.Sandbox = "trial", "trial"
	c.add(agentsandbox.Template, "trial", "{}")
	c.add(agentsandbox.Sandbox, "trial", "{spec: {podTemplate: {spec: {containers: [{name: main}]}}}, status: {podIPs: [192.0.2.7]}}")
	c.add(podKind, "trial", "{}")
}

var podKind = corev1.SchemeGroupVersion.WithKind("Pod")

// expect makes the step's next attempt, as the Runner would, and checks its report.
func (c *cluster) expect(result v1alpha1.Result, says string) {
	c.t.Helper()
	a := newAttempt(c.Client, c.order, c.last, &uptime{})
	c.last = a.report(a.try(c.t.Context()), time.Now())
	require.Equal(c.t, result, c.last.Result, c.last.Message)
	require.Contains(c.t, c.last.Message, says)
}

// runToEnd has a Runner run the step, and returns its result. It is for a synctest bubble.
func (c *cluster) runToEnd() record.StepReport {
	ended := make(chan record.StepReport, 1)
	runner := &Runner{Client: c.Client, Report: func(_ types.NamespacedName, report record.StepReport) {
		if report.Result != v1alpha1.ResultRunning {
			ended <- report
		}
	}}
	runner.Set(c.t.Context(), c.order)
	defer runner.Stop(pool)
	return <-ended
}

func (c *cluster) drop() {
	runner := &Runner{Client: c.Client}
	require.NoError(c.t, runner.Drop(c.t.Context(), pool, rollout.StopStep{ID: c.order.ID, ObjectUID: c.last.ObjectUID}))
}

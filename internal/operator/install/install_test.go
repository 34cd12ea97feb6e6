package install

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/lease"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/ownnamespace"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/chart"
)

const ourCRD, deckhousesCRD = "poolrollouts.sandbox.deckhouse.io", "moduleconfigs.deckhouse.io"

var (
	flags   = chart.Install{Namespace: "ours"}
	quiet   = slog.New(slog.DiscardHandler)
	crdKind = schema.FromAPIVersionAndKind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
)

type cluster struct {
	*kube.Client
	t *testing.T
}

func newCluster(t *testing.T) cluster {
	kinds := runtime.NewScheme()
	require.NoError(t, scheme.AddToScheme(kinds))
	server := fake.NewClientBuilder().WithScheme(kinds).WithInterceptorFuncs(interceptor.Funcs{Get: getEstablished, List: listByName, Patch: applyAsMerge})
	return cluster{&kube.Client{WithWatch: server.Build()}, t}
}

func getEstablished(ctx context.Context, server client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	err := server.Get(ctx, key, object)
	if crd, ok := object.(*unstructured.Unstructured); ok && crd.GroupVersionKind() == crdKind {
		crd.Object["status"] = tree.Map{"conditions": []any{tree.Map{"type": "Established", "status": "True"}}}
	}
	return err
}

// applyAsMerge stands in for server-side apply, which the fake lacks.
func applyAsMerge(ctx context.Context, server client.WithWatch, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	if patch != client.Apply {
		return server.Patch(ctx, object, patch)
	}
	if err := server.Create(ctx, object.DeepCopyObject().(client.Object)); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return server.Patch(ctx, object, client.Merge)
}

// listByName adds the field selector metadata.name, which the fake lacks.
func listByName(ctx context.Context, server client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
	asked := (&client.ListOptions{}).ApplyOptions(options)
	selector := asked.FieldSelector
	asked.FieldSelector = nil
	if err := server.List(ctx, list, asked); err != nil || selector == nil {
		return err
	}
	items, err := meta.ExtractList(list)
	if err != nil {
		return err
	}
	return meta.SetList(list, slices.DeleteFunc(items, func(item runtime.Object) bool {
		return !selector.Matches(fields.Set{"metadata.name": item.(client.Object).GetName()})
	}))
}

// withRights answers access reviews, and allows everything but one verb on one resource, such as "delete sandboxes".
func (c cluster) withRights(but string) cluster {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review authorizationv1.SelfSubjectAccessReview
		if body, _ := io.ReadAll(r.Body); len(body) > 0 {
			_, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, &review)
			assert.NoError(c.t, err)
			review.Status.Allowed = review.Spec.ResourceAttributes.Verb+" "+review.Spec.ResourceAttributes.Resource != but
		}
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(c.t, json.NewEncoder(w).Encode(review))
	}))
	c.t.Cleanup(server.Close)
	c.Config = &rest.Config{Host: server.URL, QPS: -1}
	return c
}

func (c cluster) add(kind schema.GroupVersionKind, namespace, name string, labels map[string]string) *unstructured.Unstructured {
	object := kube.Object(kind, namespace, name)
	object.SetLabels(labels)
	require.NoError(c.t, c.Create(c.t.Context(), object))
	return object
}

func (c cluster) find(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	object, err := c.Find(c.t.Context(), kind, namespace, name)
	require.NoError(c.t, err)
	return object
}

func TestPrepareUpdatesOurCRDAndLeavesSomeoneElsesModuleConfigCRD(t *testing.T) {
	c := newCluster(t).withRights("")
	c.add(crdKind, "", ourCRD, map[string]string{"heritage": "deckhouse"})
	theirs := c.add(crdKind, "", deckhousesCRD, nil)
	require.NoError(t, Prepare(t.Context(), c.Client, flags))
	assert.NotNil(t, c.find(snapshot.NamespaceKind, "", "ours"))
	assert.Equal(t, "PoolRollout", tree.Text(c.find(crdKind, "", ourCRD).Object, "spec", "names", "kind"))
	assert.NotContains(t, c.find(crdKind, "", ourCRD).GetLabels(), "heritage")
	assert.Equal(t, theirs.GetResourceVersion(), c.find(crdKind, "", deckhousesCRD).GetResourceVersion())
}

func TestPrepareCreatesNothingOnDeckhouseOrWithoutARight(t *testing.T) {
	c := newCluster(t).withRights("")
	require.NoError(t, Prepare(t.Context(), c.Client, chart.Install{Namespace: "ours", Platform: chart.Deckhouse}))
	assert.ErrorContains(t, Prepare(t.Context(), c.withRights("delete sandboxes").Client, flags), "may not delete sandboxes: bind it")
	assert.Nil(t, c.find(snapshot.NamespaceKind, "", "ours"))
	assert.Nil(t, c.find(crdKind, "", ourCRD))
}

func TestDeckhouseStopsAStartAndAnUninstall(t *testing.T) {
	c := newCluster(t).withRights("")
	c.add(deploymentKind, "ours", "sandbox-rollout", nil)
	c.add(deploymentKind, "d8-system", "deckhouse", nil)
	require.ErrorContains(t, Prepare(t.Context(), c.Client, flags), "this cluster runs Deckhouse")
	assert.ErrorContains(t, Uninstall(t.Context(), c.Client, flags, quiet), "this cluster runs Deckhouse")
	assert.NotNil(t, c.find(deploymentKind, "ours", "sandbox-rollout"))
}

func TestAnotherReleaseStopsOnlyAnOperatorThatRunsHelm(t *testing.T) {
	c := newCluster(t).withRights("")
	c.add(snapshot.SecretKind, "ours", "release", map[string]string{"owner": "helm", "name": "shop"})
	assert.ErrorContains(t, Prepare(t.Context(), c.Client, flags), `holds the Helm release "shop"`)
	assert.NoError(t, Prepare(t.Context(), c.Client, chart.Install{Namespace: "ours", Platform: chart.Helm}))
}

func TestADeletedCRDIsMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		require.NoError(t, ensure(t.Context(), c.Client, "ours"))
		restored := make(chan struct{}, 1)
		go Keep(t.Context(), c.Client, "ours", quiet, func() { restored <- struct{}{} })
		synctest.Wait()
		require.Empty(t, restored)
		require.NoError(t, c.Remove(t.Context(), crdKind, "", ourCRD))
		<-restored
		assert.NotNil(t, c.find(crdKind, "", ourCRD))
	})
}

func TestUninstallStopsEveryShardAndGoesNoFurtherWhileAPodRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		for _, name := range []string{lease.Name(""), lease.Name("east"), "theirs"} {
			c.add(deploymentKind, "ours", name, nil)
		}
		pod := c.add(corev1.SchemeGroupVersion.WithKind("Pod"), "ours", "operator", map[string]string{"app": v1alpha1.ModuleName})
		require.ErrorContains(t, stopOperator(t.Context(), c.Client, "ours"), "an operator still runs")
		require.NoError(t, c.Delete(t.Context(), pod))
		require.NoError(t, stopOperator(t.Context(), c.Client, "ours"))
		left, err := c.All(t.Context(), deploymentKind)
		require.NoError(t, err)
		require.Len(t, left, 1)
		assert.Equal(t, "theirs", left[0].GetName())
	})
}

func TestUninstallDeletesOurRolesAndReleaseButNotTheNamespaceOrWhatIsTheUsers(t *testing.T) {
	c := newCluster(t)
	role := rbacv1.SchemeGroupVersion.WithKind("Role")
	c.add(role, "watched", "sandbox-rollout-pools", v1alpha1.ModuleLabels())
	c.add(role, "other", "sandbox-rollout-pools", nil)
	c.add(role, "watched", "theirs", v1alpha1.ModuleLabels())
	c.add(snapshot.SecretKind, "ours", "release", map[string]string{"owner": "helm", "name": v1alpha1.ModuleName})
	c.add(snapshot.SecretKind, "ours", "credentials", nil)
	c.add(snapshot.NamespaceKind, "", "ours", v1alpha1.ModuleLabels())
	objects, err := leftovers(t.Context(), c.Client, "ours")
	require.NoError(t, err)
	var doomed []string
	for _, object := range objects {
		if c.find(object.GroupVersionKind(), object.GetNamespace(), object.GetName()) != nil {
			doomed = append(doomed, object.GetNamespace()+"/"+object.GetName())
		}
	}
	assert.Equal(t, []string{"watched/sandbox-rollout-pools", "ours/release"}, doomed)
}

func TestMigrateTakesTheHeritageOffOnlyWhatTheFirstReleaseMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		old := v1alpha1.ModuleLabels("heritage", "deckhouse")
		keepsIt := map[*unstructured.Unstructured]bool{
			c.add(store.Kind, "team", "content", old):                                           false,
			c.add(snapshot.SecretKind, "ours", ownnamespace.LastGoodName, old):                  false,
			c.add(snapshot.SecretKind, "ours", "of-the-chart", old):                             true,
			c.add(store.Kind, "team", "of-another", map[string]string{"heritage": "deckhouse"}): true,
		}
		ctx, cancel := context.WithTimeout(t.Context(), keepInterval)
		defer cancel()
		Migrate(ctx, c.Client, flags, quiet)
		for object, want := range keepsIt {
			_, has := c.find(object.GroupVersionKind(), object.GetNamespace(), object.GetName()).GetLabels()["heritage"]
			assert.Equal(t, want, has, object.GetName())
		}
	})
}

package store

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

var (
	pool      = types.NamespacedName{Namespace: "team", Name: "agents"}
	neighbour = types.NamespacedName{Namespace: "team", Name: "agents-2"}
	// A float64 cannot hold this number.
	content = settings.Content{Template: settings.Template{Spec: tree.Map{"runAsUser": int64(1<<53 + 1)}}}
)

// newCluster has a pool with the label team. Its admission may require a label of whatever is created.
func newCluster(required string) *kube.Client {
	object := kube.Object(agentsandbox.Pool, pool.Namespace, pool.Name)
	object.SetLabels(map[string]string{"team": "a"})
	admit := func(ctx context.Context, server client.WithWatch, object client.Object, options ...client.CreateOption) error {
		if required != "" && object.GetLabels()[required] == "" {
			return apierrors.NewForbidden(schema.GroupResource{}, object.GetName(), errors.New("it needs the label "+required))
		}
		return server.Create(ctx, object, options...)
	}
	return &kube.Client{WithWatch: fake.NewClientBuilder().WithObjects(object).WithInterceptorFuncs(interceptor.Funcs{Create: admit}).Build()}
}

func stored(t *testing.T, c *kube.Client) []appsv1.ControllerRevision {
	var list appsv1.ControllerRevisionList
	require.NoError(t, c.List(t.Context(), &list))
	return list.Items
}

func TestContentOpensAsItWasSavedEvenFromAnotherPoolsHistory(t *testing.T) {
	c := newCluster("")
	require.NoError(t, SaveContent(t.Context(), c, pool, content, 1))
	for _, reader := range []types.NamespacedName{pool, neighbour} {
		loaded, err := LoadContent(t.Context(), c, reader, content.ID())
		require.NoError(t, err)
		assert.Equal(t, content, loaded)
	}
}

func TestContentThatSomeoneHasChangedDoesNotOpen(t *testing.T) {
	c := newCluster("")
	require.NoError(t, SaveContent(t.Context(), c, pool, content, 1))
	object := stored(t, c)[0]
	object.Data.Raw = []byte(`{"template": {"spec": {"runAsUser": 0}}}`)
	require.NoError(t, c.Update(t.Context(), &object))
	_, err := LoadContent(t.Context(), c, pool, content.ID())
	assert.ErrorContains(t, err, "is gone")
}

func TestContentThatIsSavedAgainLosesItsOwner(t *testing.T) {
	c := newCluster("")
	found, err := KeepContent(t.Context(), c, pool, content.ID())
	require.NoError(t, err)
	assert.False(t, found)

	require.NoError(t, SaveContent(t.Context(), c, pool, content, 1))
	object := stored(t, c)[0]
	object.OwnerReferences = kube.OwnedBy(v1alpha1.PoolRolloutKind, pool.Name, "uid")
	require.NoError(t, c.Update(t.Context(), &object))
	require.NoError(t, SaveContent(t.Context(), c, pool, content, 2))
	assert.Empty(t, stored(t, c)[0].OwnerReferences)
}

func TestForgettingAPoolsContentsLeavesItsRecordAndItsNeighbours(t *testing.T) {
	c := newCluster("")
	_, err := SaveRecord(t.Context(), c, pool, "record", nil, &record.Record{})
	require.NoError(t, errors.Join(err, SaveContent(t.Context(), c, pool, content, 1), SaveContent(t.Context(), c, neighbour, content, 1)))
	require.NoError(t, ForgetContents(t.Context(), c, pool))
	var left []string
	for _, object := range stored(t, c) {
		left = append(left, object.Name)
	}
	assert.ElementsMatch(t, []string{"record", contentObject(neighbour, content.ID()).Name}, left)
}

func TestThePoolsLabelsAreAddedOnlyWhereAdmissionRequiresThem(t *testing.T) {
	for required, team := range map[string]string{"": "", "team": "a"} {
		c := newCluster(required)
		require.NoError(t, SaveContent(t.Context(), c, pool, content, 1))
		assert.Equal(t, team, stored(t, c)[0].Labels["team"])
	}
	assert.ErrorContains(t, SaveContent(t.Context(), newCluster("owner"), pool, content, 1), "it needs the label owner")
}

func TestARecordIsSavedOnlyOverTheOneThatWasObserved(t *testing.T) {
	c := newCluster("team")
	first, err := SaveRecord(t.Context(), c, pool, "record", nil, &record.Record{})
	require.NoError(t, err)
	second, err := SaveRecord(t.Context(), c, pool, "unused", first, &record.Record{Step: &record.Step{ID: "second"}})
	require.NoError(t, err)
	for _, stale := range []*snapshot.Record{nil, first} {
		_, err = SaveRecord(t.Context(), c, pool, "record", stale, &record.Record{})
		assert.True(t, kube.Raced(err), err)
	}
	object := stored(t, c)[0]
	assert.Contains(t, second.JSON, `"second"`)
	assert.Equal(t, second.JSON, object.Annotations[v1alpha1.RecordAnnotation])
	assert.Equal(t, v1alpha1.ModuleLabels(v1alpha1.RecordLabel, "true", "team", "a"), object.Labels)
}

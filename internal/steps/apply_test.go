package steps

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

var backupKind = appsv1.SchemeGroupVersion.WithKind("ControllerRevision")

const twoObjects = "apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: first}}, " +
	"{apiVersion: v1, kind: ConfigMap, metadata: {name: second}}]}"

func (c *cluster) applyConfig(data string) {
	c.order.Definition.Apply = new(decode[settings.Apply](c.t, "objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: "+data+"}]"))
	c.expect(v1alpha1.ResultSuccessful, "every object is applied")
}

// settleConfig settles twice, as after a restart.
func (c *cluster) settleConfig(state record.ObjectState) {
	applied := record.AppliedObject{ObjectRef: record.ObjectRef{APIVersion: "v1", Kind: "ConfigMap", Name: "config"}, State: state}
	for range 2 {
		require.NoError(c.t, Settle(c.t.Context(), c.Client, pool, applied))
	}
	assert.Empty(c.t, c.all(backupKind))
}

func TestAnAppliedObjectGoesBackToTheLastGoodRevisionsAndKeepsWhatOthersAdded(t *testing.T) {
	c := newCluster(t, "{}")
	c.applyConfig("{mode: good}")
	c.settleConfig(record.ObjectKept)
	c.applyConfig("{mode: bad, extra: bad}")
	c.applyConfig("{mode: worse, extra: worse}")
	config := c.only(snapshot.ConfigMapKind)
	assert.Equal(t, "worse", tree.Text(config.Object, "data", "mode"))
	require.NoError(t, c.Patch(t.Context(), config, kube.MergePatch(tree.Map{"data": tree.Map{"theirs": "kept"}})))

	c.settleConfig(record.ObjectRestoring)
	config = c.only(snapshot.ConfigMapKind)
	assert.Equal(t, tree.Map{"mode": "good", "theirs": "kept"}, config.Object["data"])
	assert.Equal(t, "a", config.GetLabels()["team"])
	assert.Equal(t, c.only(agentsandbox.Pool).GetUID(), config.GetOwnerReferences()[0].UID)
}

func TestAnAppliedObjectThatWasNewOrIsDroppedIsDeletedUnlessSomeoneHasTakenItOver(t *testing.T) {
	for _, state := range []record.ObjectState{record.ObjectRestoring, record.ObjectDropped} {
		c := newCluster(t, "{}")
		c.applyConfig("{mode: new}")
		c.settleConfig(state)
		assert.Empty(t, c.all(snapshot.ConfigMapKind), state)

		c.applyConfig("{mode: new}")
		takeOver := kube.Metadata{Annotations: map[string]*string{v1alpha1.AppliedAnnotation: nil}}
		require.NoError(t, c.PatchExactly(t.Context(), c.only(snapshot.ConfigMapKind), takeOver))
		c.settleConfig(state)
		assert.Len(t, c.all(snapshot.ConfigMapKind), 1, state)
	}
}

func TestApplyWritesNothingIfOneObjectIsSomeoneElses(t *testing.T) {
	c := newCluster(t, twoObjects)
	theirs := c.add(snapshot.ConfigMapKind, "second", "{}")
	c.expect(v1alpha1.ResultError, "ConfigMap team/second is someone else's")
	assert.Equal(t, theirs.GetResourceVersion(), c.only(snapshot.ConfigMapKind).GetResourceVersion())
}

func TestApplyWritesNothingIfAnObjectOrABackupIsRefused(t *testing.T) {
	for _, refused := range []string{"second", backupObject(pool, "ConfigMap", "second").Name} {
		c := newCluster(t, twoObjects)
		c.refuses = func(object client.Object) string {
			return map[string]string{refused: "against policy"}[object.GetName()]
		}
		c.expect(v1alpha1.ResultError, "against policy")
		assert.Empty(t, c.all(snapshot.ConfigMapKind))
	}
}

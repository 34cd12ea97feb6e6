// Package history keeps the content of a pool's revisions in ControllerRevisions.
package history

import (
	"context"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

func record(pool types.NamespacedName, id string) *appsv1.ControllerRevision {
	return &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Namespace: pool.Namespace, Name: checksum.Name(pool.Name, "", id)}}
}

// Save stores content for as long as the PoolRollout lives, or until Forget.
func Save(ctx context.Context, c *kube.Client, owner *snapshot.Rollout, content settings.Content) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	id := content.ID()
	object := record(owner.Key(), id)
	object.Labels = v1alpha1.ModuleLabels(v1alpha1.ContentLabel, id)
	object.OwnerReferences = kube.OwnedBy(v1alpha1.PoolRolloutKind, owner.Name, owner.UID)
	object.Data, object.Revision = runtime.RawExtension{Raw: data}, int64(owner.Status.Memory.Rollouts)
	err = c.Create(ctx, object, kube.Owner)
	if kube.Raced(err) {
		// It may be left from an earlier PoolRollout, and about to be collected.
		err = c.Patch(ctx, object, kube.MergePatch(map[string]any{"metadata": map[string]any{"ownerReferences": object.OwnerReferences}}), kube.Owner)
	}
	if err != nil {
		return fmt.Errorf("storing ControllerRevision %s/%s: %w", object.Namespace, object.Name, err)
	}
	return nil
}

// Load finds content in the pool's own history or, failing that, in any pool's.
// It is checked against its ID, so whoever can write a ControllerRevision cannot forge one.
func Load(ctx context.Context, c *kube.Client, pool types.NamespacedName, id string) (settings.Content, error) {
	own := record(pool, id)
	if err := c.Get(ctx, client.ObjectKeyFromObject(own), own); client.IgnoreNotFound(err) != nil {
		return settings.Content{}, fmt.Errorf("reading ControllerRevision %s/%s: %w", own.Namespace, own.Name, err)
	}
	if content, ok := decode(own, id); ok {
		return content, nil
	}
	var others appsv1.ControllerRevisionList
	if err := c.List(ctx, &others, client.MatchingLabels{v1alpha1.ContentLabel: id}, client.Limit(10)); err != nil {
		return settings.Content{}, fmt.Errorf("looking for a copy of ControllerRevision %s/%s: %w", own.Namespace, own.Name, err)
	}
	for i := range others.Items {
		if content, ok := decode(&others.Items[i], id); ok {
			return content, nil
		}
	}
	return settings.Content{}, fmt.Errorf("ControllerRevision %s/%s is gone, and with it that revision's content: put the revision that you want in the settings", own.Namespace, own.Name)
}

func decode(object *appsv1.ControllerRevision, id string) (content settings.Content, ok bool) {
	err := kjson.Unmarshal(object.Data.Raw, &content)
	return content, err == nil && content.ID() == id
}

// Forget deletes content from a pool's history.
func Forget(ctx context.Context, c *kube.Client, pool types.NamespacedName, id string) error {
	return client.IgnoreNotFound(c.Delete(ctx, record(pool, id)))
}

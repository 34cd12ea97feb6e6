package store

import (
	"context"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Kind is what records and contents are stored in.
var Kind = appsv1.SchemeGroupVersion.WithKind("ControllerRevision")

// SaveRecord stores a pool's record, unless the stored one is no longer the observed one. If that is nil, a new one gets the name.
func SaveRecord(
	ctx context.Context, c *kube.Client, pool types.NamespacedName, name string, observed *snapshot.Record, record *record.Record,
) (*snapshot.Record, error) {
	text, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}
	object := &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Namespace: pool.Namespace, Name: name}}
	if observed == nil {
		object.Data.Raw = []byte("{}")
	} else {
		object.Name = observed.Name
		err = c.Get(ctx, client.ObjectKeyFromObject(object), object)
		if err == nil && snapshot.VersionOf(object) != observed.Version {
			err = kube.ErrChanged
		}
	}
	if err == nil {
		object.Labels = labels.Merge(object.Labels, v1alpha1.ModuleLabels(v1alpha1.RecordLabel, "true"))
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.PoolAnnotation, pool.Name)
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.RecordAnnotation, string(text))
		err = put(ctx, c, pool, object)
	}
	if err != nil {
		return nil, fmt.Errorf("storing the pool's record, ControllerRevision %s/%s: %w", object.Namespace, object.Name, err)
	}
	meta := snapshot.Meta{Namespace: pool.Namespace, Name: object.Name, UID: string(object.UID), Version: snapshot.VersionOf(object)}
	return &snapshot.Record{Meta: meta, Pool: pool.Name, JSON: string(text)}, nil
}

// ForgetContents deletes all of a pool's contents.
func ForgetContents(ctx context.Context, c *kube.Client, pool types.NamespacedName) error {
	contents := &metav1.PartialObjectMetadataList{}
	contents.SetGroupVersionKind(Kind)
	if err := c.List(ctx, contents, client.InNamespace(pool.Namespace), client.HasLabels{v1alpha1.ContentLabel}); err != nil {
		return fmt.Errorf("listing the ControllerRevisions in %s: %w", pool.Namespace, err)
	}
	for _, content := range contents.Items {
		if id := content.Labels[v1alpha1.ContentLabel]; content.Name == contentObject(pool, id).Name {
			if err := ForgetContent(ctx, c, pool, id); err != nil {
				return err
			}
		}
	}
	return nil
}

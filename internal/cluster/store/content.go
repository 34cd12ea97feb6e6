// Package store keeps a pool's record, and the content of its revisions, in ControllerRevisions. They have no
// owner, so they outlive the PoolRollout and come back from a backup, and the role `edit` cannot write them.
//
// The API server compares a ControllerRevision's data byte by byte, and a patch would respell JSON that a
// restore has written with spaces. So they are only ever read and updated whole, which is done in protobuf.
package store

import (
	"context"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

func contentObject(pool types.NamespacedName, id string) *appsv1.ControllerRevision {
	return &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Namespace: pool.Namespace, Name: checksum.Name(pool.Name, "", id)}}
}

// KeepContent takes the owner off content that is stored, and reports whether it is.
func KeepContent(ctx context.Context, c *kube.Client, pool types.NamespacedName, id string) (found bool, err error) {
	object := contentObject(pool, id)
	if err := c.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	if len(object.OwnerReferences) == 0 {
		return true, nil
	}
	object.OwnerReferences = nil
	return true, put(ctx, c, pool, object)
}

// SaveContent stores content until ForgetContent. The number orders it for people.
func SaveContent(ctx context.Context, c *kube.Client, pool types.NamespacedName, content settings.Content, number int) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	id := content.ID()
	object := contentObject(pool, id)
	object.Labels = v1alpha1.ModuleLabels(v1alpha1.ContentLabel, id)
	object.Data.Raw = data
	object.Revision = int64(number)
	err = put(ctx, c, pool, object)
	if apierrors.IsAlreadyExists(err) {
		_, err = KeepContent(ctx, c, pool, id)
	}
	if err != nil {
		return fmt.Errorf("storing ControllerRevision %s/%s: %w", object.Namespace, object.Name, err)
	}
	return nil
}

// LoadContent finds content in the pool's own history or, failing that, in any pool's.
// It is checked against its ID, so whoever can write a ControllerRevision cannot forge one.
func LoadContent(ctx context.Context, c *kube.Client, pool types.NamespacedName, id string) (settings.Content, error) {
	own := contentObject(pool, id)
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
	for _, other := range others.Items {
		if content, ok := decode(&other, id); ok {
			return content, nil
		}
	}
	return settings.Content{}, fmt.Errorf(
		"ControllerRevision %s/%s is gone, and with it that revision's content: put the revision that you want in the settings",
		own.Namespace, own.Name)
}

func decode(object *appsv1.ControllerRevision, id string) (content settings.Content, ok bool) {
	err := kjson.Unmarshal(object.Data.Raw, &content)
	return content, err == nil && content.ID() == id
}

// ForgetContent deletes content from a pool's history.
func ForgetContent(ctx context.Context, c *kube.Client, pool types.NamespacedName, id string) error {
	return client.IgnoreNotFound(c.Delete(ctx, contentObject(pool, id)))
}

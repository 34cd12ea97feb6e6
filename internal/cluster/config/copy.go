package config

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Copier makes the copies of one pool.
type Copier struct {
	Client    *kube.Client
	Namespace string
	// Inherited is the pool's. An original's own labels and annotations are left out: by those, tools find a dashboard
	// to load or a Secret to mirror into other namespaces.
	Inherited snapshot.Inherited
}

// Save makes a pin's copy, or brings it up to date. It returns kube.ErrChanged if the original is no longer what was pinned.
func (c Copier) Save(ctx context.Context, pin v1alpha1.Pin) error {
	if pin.Kind == v1alpha1.KindSecret {
		return c.saveSecret(ctx, pin)
	}
	var original, existing corev1.ConfigMap
	err := cmp.Or(get(ctx, c.Client, c.Namespace, revision.Original(pin), &original),
		get(ctx, c.Client, c.Namespace, revision.Copy(pin), &existing))
	hasData := func(object *corev1.ConfigMap) bool {
		return revision.HasData(pin, snapshot.ConfigOfConfigMap(revision.Original(pin), object).Data)
	}
	next := &corev1.ConfigMap{ObjectMeta: c.metadata(pin), Immutable: new(true), Data: original.Data, BinaryData: original.BinaryData}
	switch {
	case err != nil:
		return err
	case existing.UID != "" && hasData(&existing):
		// It has lost our label, as at an uninstall.
		return c.Client.PatchExactly(ctx, &existing, kube.Metadata{Labels: map[string]*string{v1alpha1.CopyLabel: new("true")}})
	case !hasData(&original):
		return kube.ErrChanged
	}
	return c.replace(ctx, &existing, next)
}

func (c Copier) saveSecret(ctx context.Context, pin v1alpha1.Pin) error {
	var original, existing corev1.Secret
	err := cmp.Or(get(ctx, c.Client, c.Namespace, revision.Original(pin), &original),
		get(ctx, c.Client, c.Namespace, revision.Copy(pin), &existing))
	config := snapshot.ConfigOfSecret(revision.Original(pin), &original)
	next := &corev1.Secret{ObjectMeta: c.metadata(pin), Type: original.Type, Data: original.Data}
	next.Annotations[v1alpha1.CopiedVersionAnnotation] = config.Version
	switch {
	case err != nil:
		return err
	case !config.Exists() || config.Exempt:
		return kube.ErrChanged
	case existing.UID != "" && existing.Type == next.Type && existing.Immutable == nil:
		next.ResourceVersion = existing.ResourceVersion
		return c.Client.Update(ctx, next, kube.Owner)
	}
	return c.replace(ctx, &existing, next)
}

func (c Copier) metadata(pin v1alpha1.Pin) metav1.ObjectMeta {
	metadata := metav1.ObjectMeta{
		Namespace: c.Namespace, Name: pin.To, Labels: v1alpha1.ModuleLabels(v1alpha1.CopyLabel, "true"),
		Annotations: labels.Merge(snapshot.NoPruning, labels.Set{v1alpha1.CopyOfAnnotation: pin.Name}),
	}
	c.Inherited.AddTo(&metadata)
	return metadata
}

// replace takes an empty object where none exists.
func (c Copier) replace(ctx context.Context, existing, next client.Object) error {
	if existing.GetUID() != "" {
		if err := c.Client.DeleteExactly(ctx, existing); err != nil {
			return err
		}
	}
	return c.Client.Create(ctx, next, kube.Owner)
}

// Delete deletes a copy, unless something else has taken its name.
func Delete(ctx context.Context, c *kube.Client, object Object) error {
	found, err := c.Find(ctx, corev1.SchemeGroupVersion.WithKind(object.Kind), object.Namespace, object.Name)
	if found == nil || found.GetLabels()[v1alpha1.CopyLabel] == "" {
		return err
	}
	if err := c.DeleteExactly(ctx, found); err != nil {
		return fmt.Errorf("deleting our copy %s %s/%s: %w", object.Kind, object.Namespace, object.Name, err)
	}
	return nil
}

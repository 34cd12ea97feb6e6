package kube

import (
	"bytes"
	"context"
	"errors"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Object returns an object that has only its identity.
func Object(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// ObjectOf returns an object that has only a row's identity and version.
func ObjectOf(kind schema.GroupVersionKind, meta *snapshot.Meta) *unstructured.Unstructured {
	object := Object(kind, meta.Namespace, meta.Name)
	object.SetUID(types.UID(meta.UID))
	object.SetResourceVersion(meta.ResourceVersion())
	return object
}

// List returns an empty list of a kind.
func List(kind schema.GroupVersionKind) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

// OwnedBy returns the references of an object that goes with its owner.
func OwnedBy(kind schema.GroupVersionKind, name, uid string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: name, UID: types.UID(uid)}}
}

// Objects splits YAML into its objects.
func Objects(text []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		switch err := decoder.Decode(object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object.Object != nil:
			objects = append(objects, object)
		}
	}
}

// Put creates an object or, if it was read from the cluster, replaces it unless it has changed since.
func Put(ctx context.Context, c client.Writer, object *unstructured.Unstructured) error {
	if object.GetResourceVersion() == "" {
		return c.Create(ctx, object, Owner, Strict)
	}
	return c.Update(ctx, object, Owner, Strict)
}

// AddLabels keeps the object's other labels.
func AddLabels(object *unstructured.Unstructured, added map[string]string) {
	object.SetLabels(labels.Merge(object.GetLabels(), added))
}

// SetAnnotation removes the key if the value is empty.
func SetAnnotation(object *unstructured.Unstructured, key, value string) {
	annotations := labels.Merge(object.GetAnnotations(), labels.Set{key: value})
	if value == "" {
		delete(annotations, key)
	}
	object.SetAnnotations(annotations)
}

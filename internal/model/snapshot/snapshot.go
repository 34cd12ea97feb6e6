// Package snapshot reduces cluster objects to the small rows that decisions are made from.
// A row is never changed once it is made, and making one never fails.
package snapshot

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// The kinds of the core API that are read.
var (
	SecretKind    = corev1.SchemeGroupVersion.WithKind("Secret")
	NamespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")
	ConfigMapKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")
)

// ModuleConfigKind is Deckhouse's. It is here for the batch binary, which is kept clear of addon-operator's packages.
var ModuleConfigKind = schema.GroupVersionKind{Group: "deckhouse.io", Version: "v1alpha1", Kind: "ModuleConfig"}

// Meta is in every row. The runtime runs a hook when a row's JSON changes, so Version is left out of that.
type Meta struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
	// Version is the resourceVersion, which grows with each write to a kind.
	Version  uint64 `json:"-"`
	Deleting bool   `json:"deleting"`
}

// Key is the row's namespace and name.
func (m *Meta) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: m.Namespace, Name: m.Name}
}

// Metadata gives code that takes any row its Meta.
func (m *Meta) Metadata() *Meta { return m }

// ResourceVersion is Version as the API server spells it.
func (m *Meta) ResourceVersion() string { return strconv.FormatUint(m.Version, 10) }

// VersionOf reads a resourceVersion.
func VersionOf(object interface{ GetResourceVersion() string }) uint64 {
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64) // An object that was never stored has none.
	return version
}

// Namespace is the row of a Namespace.
type Namespace struct {
	Meta
	Labels map[string]string
}

// NamespaceOf makes a Namespace's row.
func NamespaceOf(object *unstructured.Unstructured) *Namespace {
	return &Namespace{Meta: metaOf(object), Labels: object.GetLabels()}
}

func metaOf(object *unstructured.Unstructured) Meta {
	return Meta{
		Namespace: shared(object.GetNamespace()),
		Name:      object.GetName(),
		UID:       string(object.GetUID()),
		Version:   VersionOf(object),
		Deleting:  object.GetDeletionTimestamp() != nil,
	}
}

func label(object *unstructured.Unstructured, key string) string {
	return tree.Text(object.Object, "metadata", "labels", key)
}

func annotation(object *unstructured.Unstructured, key string) string {
	return tree.Text(object.Object, "metadata", "annotations", key)
}

func createdAt(object *unstructured.Unstructured) int64 {
	return unix(object.Object, "metadata", "creationTimestamp")
}

// unix reads the time at a path, in Unix seconds. It is 0 if there is none.
func unix(in tree.Map, keys ...string) int64 {
	parsed, err := time.Parse(time.RFC3339, tree.Text(in, keys...))
	if err != nil {
		return 0
	}
	return parsed.Unix()
}

// ConfigMap is the row of one in the module's namespace.
type ConfigMap struct {
	Meta
	Data map[string]string
}

// ConfigMapOf makes a ConfigMap's row.
func ConfigMapOf(object *unstructured.Unstructured) *ConfigMap {
	data, _, _ := unstructured.NestedStringMap(object.Object, "data") // The API server has checked the shape.
	return &ConfigMap{Meta: metaOf(object), Data: data}
}

// Package snapshot reduces cluster objects to the small rows that the hooks see.
// No filter ever fails: that would drop the event, or the whole list.
package snapshot

import (
	"encoding/json"
	"fmt"

	sdk "github.com/deckhouse/module-sdk/pkg"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// Binding is a watch, with the filter that makes its rows.
type Binding struct {
	Name     string
	Kind     schema.GroupVersionKind
	Resource string
	Selector *metav1.LabelSelector
	// Names limits the watch to those objects of the module's namespace.
	Names  []string
	Filter func(*unstructured.Unstructured) any
}

func bind[Row any](name, resource string, kind schema.GroupVersionKind, rowOf func(*unstructured.Unstructured) *Row) Binding {
	filter := func(object *unstructured.Unstructured) any {
		if shrunk := tree.Text(object.Object, shrunkKey, name); shrunk != "" {
			row := new(Row)
			_ = json.Unmarshal([]byte(shrunk), row) // Shrink wrote it from such a row.
			return row
		}
		return rowOf(object)
	}
	return Binding{Name: name, Kind: kind, Resource: resource, Filter: filter}
}

// The module's own ConfigMaps.
const (
	// ChecksumName is rendered by the chart. It changes with the settings, and so wakes the hook.
	ChecksumName = "sandbox-rollout-checksum"
	// LedgerName holds each pool's part of maxConcurrentReplacements.
	LedgerName = "sandbox-rollout-replacements"
)

// The kinds of the core API that are watched.
var (
	SecretKind    = corev1.SchemeGroupVersion.WithKind("Secret")
	NamespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")
	ConfigMapKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")
)

// ModuleConfigKind is Deckhouse's. It is here for the batch binary, which is kept clear of addon-operator's packages.
var ModuleConfigKind = schema.GroupVersionKind{Group: "deckhouse.io", Version: "v1alpha1", Kind: "ModuleConfig"}

// The bindings.
var (
	Templates  = bind("templates", "sandboxtemplates", agentsandbox.Template, TemplateOf)
	Pools      = bind("pools", "sandboxwarmpools", agentsandbox.Pool, PoolOf)
	Sandboxes  = bind("sandboxes", "sandboxes", agentsandbox.Sandbox, SandboxOf)
	Rollouts   = bind("rollouts", "poolrollouts", v1alpha1.PoolRolloutKind, RolloutOf)
	Steps      = bind("steps", "poolrollouts", v1alpha1.PoolRolloutKind, StepOf)
	Namespaces = bind("namespaces", "namespaces", NamespaceKind, NamespaceOf)
	Locks      = func() Binding {
		b := bind("locks", "secrets", SecretKind, LockOf)
		b.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1alpha1.LockLabel, Operator: metav1.LabelSelectorOpExists}}}
		return b
	}()
	ConfigMaps = func() Binding {
		b := bind("config-maps", "configmaps", ConfigMapKind, ConfigMapOf)
		b.Names = []string{ChecksumName, LedgerName}
		return b
	}()

	// Upstream are the bindings that need agent-sandbox's CRDs.
	Upstream = []Binding{Templates, Pools, Sandboxes}
	// Own are the rollout hook's other bindings.
	Own = []Binding{Rollouts, Locks, Namespaces, ConfigMaps}
)

// Set is every row that the rollout hook sees. Its kinds lag behind the cluster, each by its own time.
type Set struct {
	Templates  []Template
	Pools      []Pool
	Sandboxes  []Sandbox
	Rollouts   []Rollout
	Locks      []Lock
	Namespaces []Namespace
	ConfigMaps []ConfigMap
}

// Decode reads the rollout hook's snapshots.
func Decode(from sdk.Snapshots) (*Set, error) {
	set := &Set{}
	for _, err := range []error{
		Rows(from, Templates, &set.Templates), Rows(from, Pools, &set.Pools), Rows(from, Sandboxes, &set.Sandboxes),
		Rows(from, Rollouts, &set.Rollouts), Rows(from, Locks, &set.Locks),
		Rows(from, Namespaces, &set.Namespaces), Rows(from, ConfigMaps, &set.ConfigMaps),
	} {
		if err != nil {
			return nil, err
		}
	}
	return set, nil
}

// Rows reads one binding's snapshot.
func Rows[Row any](from sdk.Snapshots, binding Binding, into *[]Row) error {
	raw := from.Get(binding.Name)
	*into = make([]Row, len(raw))
	for i := range raw {
		if err := raw[i].UnmarshalTo(&(*into)[i]); err != nil {
			return fmt.Errorf("reading a row of %s: %w", binding.Name, err)
		}
	}
	return nil
}

// Meta is in every row.
type Meta struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
	Deleting  bool   `json:"deleting"`
}

// Key is the row's namespace and name.
func (m Meta) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: m.Namespace, Name: m.Name}
}

// Namespace is the row of a Namespace.
type Namespace struct {
	Meta
	Labels map[string]string `json:"labels"`
}

// NamespaceOf makes a Namespace's row.
func NamespaceOf(object *unstructured.Unstructured) *Namespace {
	return &Namespace{Meta: metaOf(object), Labels: object.GetLabels()}
}

// ConfigMap is the row of one of the module's ConfigMaps.
type ConfigMap struct {
	Meta
	Data map[string]string `json:"data"`
}

// ConfigMapOf makes a ConfigMap's row.
func ConfigMapOf(object *unstructured.Unstructured) *ConfigMap {
	data, _, _ := unstructured.NestedStringMap(object.Object, "data")
	return &ConfigMap{Meta: metaOf(object), Data: data}
}

func metaOf(object *unstructured.Unstructured) Meta {
	return Meta{
		Namespace: object.GetNamespace(),
		Name:      object.GetName(),
		UID:       string(object.GetUID()),
		Deleting:  tree.Text(object.Object, "metadata", "deletionTimestamp") != "",
	}
}

func label(object *unstructured.Unstructured, key string) string {
	return tree.Text(object.Object, "metadata", "labels", key)
}

func annotation(object *unstructured.Unstructured, key string) string {
	return tree.Text(object.Object, "metadata", "annotations", key)
}

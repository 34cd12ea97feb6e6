// Package adopt turns existing pools and templates into settings that take them over without replacing a member.
package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// adoption edits settings as they were typed, so that all it does not touch stays so.
type adoption struct {
	values    tree.Map
	templates map[types.NamespacedName]*unstructured.Unstructured
	scaled    map[types.NamespacedName]bool
	warnings  []string
}

// Into adds the pools among the objects to the settings, in place. It returns what the user should know.
func Into(values tree.Map, objects []*unstructured.Unstructured) (warnings []string, err error) {
	a := &adoption{values: values, templates: map[types.NamespacedName]*unstructured.Unstructured{}, scaled: map[types.NamespacedName]bool{}}
	var pools []*unstructured.Unstructured
	for _, object := range objects {
		key := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
		switch scales := tree.Object(object.Object, "spec", "scaleTargetRef"); {
		case object.GetKind() == agentsandbox.Template.Kind:
			a.templates[key] = object
		case object.GetKind() == agentsandbox.Pool.Kind:
			pools = append(pools, object)
		case scales["kind"] == agentsandbox.Pool.Kind:
			a.scaled[types.NamespacedName{Namespace: key.Namespace, Name: tree.Text(scales, "name")}] = true
		}
	}
	if len(pools) == 0 {
		return nil, errors.New("found no SandboxWarmPool: give each pool together with its SandboxTemplate")
	}
	for _, pool := range pools {
		if err := a.add(pool); err != nil {
			return nil, err
		}
	}
	return a.warnings, nil
}

func (a *adoption) warn(format string, args ...any) {
	a.warnings = append(a.warnings, fmt.Sprintf(format, args...))
}

func (a *adoption) add(object *unstructured.Unstructured) error {
	pool, spec := snapshot.PoolOf(object), tree.Object(object.Object, "spec")
	if pool.Name == "" || pool.Template == "" {
		return fmt.Errorf("SandboxWarmPool %s needs metadata.name and spec.sandboxTemplateRef.name, as text", pool.Key())
	}
	entry := a.entryOf(pool.Key())
	template := a.templates[types.NamespacedName{Namespace: pool.Namespace, Name: pool.Template}]
	switch {
	case entry["template"] != nil:
		a.warn("pool %s is managed already, and its entry stays as it is", pool.Key())
		return nil
	case template == nil:
		a.warn("pool %s is only watched, because its SandboxTemplate %s was not found", pool.Key(), pool.Template)
		return nil
	}
	if mark := cmp.Or(pool.TrackedBy, snapshot.OwnershipOf(template).TrackedBy); mark != "" {
		a.warn("pool %s is only watched, because Argo CD or Flux tracks it (%s)", pool.Key(), mark)
		return nil
	}

	delete(entry, "revision")
	entry["adopt"] = true
	if entry["template"] = a.store(template); entry["template"] != pool.Template {
		entry["templateName"] = pool.Template
	}
	for _, key := range []string{"replicas", "readinessGracePeriodSeconds"} {
		if spec[key] != nil {
			entry[key] = spec[key]
		}
	}
	if a.scaled[pool.Key()] {
		delete(entry, "replicas")
	}
	if pool.UpdateStrategy == agentsandbox.Recreate {
		a.warn("pool %s will have the updateStrategy OnReplenish in place of Recreate", pool.Key())
	}
	return nil
}

// entryOf returns the entry that names a pool, and adds one if there is none.
func (a *adoption) entryOf(pool types.NamespacedName) tree.Map {
	entries := tree.Objects(a.values, "pools")
	if i := slices.IndexFunc(entries, func(e tree.Map) bool {
		return fmt.Sprint(e["namespace"]) == pool.Namespace && fmt.Sprint(e["name"]) == pool.Name
	}); i >= 0 {
		return entries[i]
	}
	entry := tree.Map{"namespace": pool.Namespace, "name": pool.Name}
	a.values["pools"] = append(tree.Get[[]any](a.values, "pools"), entry)
	return entry
}

// store puts a template in the settings, and returns its key. Templates of one name and content share theirs.
func (a *adoption) store(object *unstructured.Unstructured) string {
	content := settings.ContentOf(object)
	spec := content.Template.Spec
	template := tree.Map{"spec": spec}
	// `revision` sets a variable, which would replace every member unless it is there already.
	name := revision.Of(object).Name
	content.Template.Revision = name
	if marked, err := content.Render(); err == nil && reflect.DeepEqual(marked, spec) {
		template["revision"] = name
	} else if content.Annotation != "" {
		a.warn("SandboxTemplate %s loses the name %s, because setting `revision` would roll its pools: set it with the next change", object.GetName(), name)
	}

	if tree.Object(a.values, "templates") == nil {
		a.values["templates"] = tree.Map{}
	}
	templates, key := tree.Object(a.values, "templates"), object.GetName()
	for n := 2; templates[key] != nil && !reflect.DeepEqual(templates[key], template); n++ {
		key = object.GetName() + "-" + strconv.Itoa(n)
	}
	templates[key] = template
	return key
}

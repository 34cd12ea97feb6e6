// Package adopt turns existing pools and templates into settings that take them over without replacing a member.
package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// adoption edits settings as they were typed, so that all it does not touch stays so.
type adoption struct {
	values    tree.Map
	templates map[types.NamespacedName]*unstructured.Unstructured
	scaled    map[types.NamespacedName]bool
	warnings  []string
	// force takes a pool from its other owners.
	force bool
	// added holds the keys of the templates that are new to the settings.
	added []string
}

// Into adds the pools among the objects to the settings, in place. It returns what the user should know.
// A pool that another tool owns is only watched, unless force is true.
func Into(values tree.Map, objects []*unstructured.Unstructured, force bool) (warnings []string, err error) {
	a := &adoption{
		values: values, force: force,
		templates: map[types.NamespacedName]*unstructured.Unstructured{}, scaled: map[types.NamespacedName]bool{},
	}
	var pools []*unstructured.Unstructured
	for _, object := range objects {
		key := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
		switch scales := tree.Object(object.Object, "spec", "scaleTargetRef"); {
		case object.GetKind() == agentsandbox.Template.Kind:
			a.templates[key] = object
		case object.GetKind() == agentsandbox.Pool.Kind && !snapshot.OwnershipOf(object).IsSide():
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
	pool := snapshot.PoolOf(object)
	spec := tree.Object(object.Object, "spec")
	if pool.Name == "" || pool.Template == "" {
		return fmt.Errorf("SandboxWarmPool %s needs metadata.name and spec.sandboxTemplateRef.name, as text", pool.Key())
	}
	entry := a.entryOf(pool.Key())
	template := a.templates[types.NamespacedName{Namespace: pool.Namespace, Name: pool.Template}]
	switch {
	case entry["template"] != nil:
		a.warn("pool %s is managed already, and its entry stays as it is", pool.Key())
		return nil
	case pool.Source != "":
		a.warn("pool %s is guarded, so its team keeps it and SandboxTemplate %s", pool.Key(), pool.Source)
		return nil
	case template == nil:
		a.warn("pool %s is only watched, because its SandboxTemplate %s was not found", pool.Key(), pool.Template)
		return nil
	}
	take, warning := a.mayTake(pool, object, template)
	if warning != "" {
		a.warn("pool %s %s", pool.Key(), warning)
	}
	if !take {
		return nil
	}
	delete(entry, "revision")
	key, overrides := a.store(template)
	entry["adopt"] = true
	entry["template"] = key
	if key != pool.Template {
		entry["templateName"] = pool.Template
	}
	if overrides != nil {
		entry["overrides"] = overrides
		a.warn("pool %s shares templates.%s, with overrides, so an edit of that rolls it too", pool.Key(), key)
	}
	for _, key := range []string{"replicas", "readinessGracePeriodSeconds"} {
		if spec[key] != nil {
			entry[key] = spec[key]
		}
	}
	if scaling := scalers(object); len(scaling) > 0 || a.scaled[pool.Key()] {
		delete(entry, "replicas")
		a.warn("pool %s has no replicas in its entry, because %s scales it",
			pool.Key(), cmp.Or(strings.Join(scaling, " and "), "an autoscaler"))
	}
	if pool.UpdateStrategy == agentsandbox.Recreate {
		a.warn("pool %s will have the updateStrategy OnReplenish in place of Recreate", pool.Key())
	}
	return nil
}

// mayTake reports whether a pool is taken over. The warning says who else owns it or its template.
func (a *adoption) mayTake(pool *snapshot.Pool, object, template *unstructured.Unstructured) (take bool, warning string) {
	guard := fmt.Sprintf("To have each edit checked first, guard it: give the pool the annotation %s: %s, "+
		"and the sandboxTemplateRef %[2]s-live", v1alpha1.SourceAnnotation, pool.Template)
	mark := cmp.Or(pool.TrackedBy, snapshot.OwnershipOf(template).TrackedBy)
	others := strings.Join(sets.List(sets.New(owners(object)...).Insert(owners(template)...)), " and ")
	switch {
	case mark != "":
		return false, "is only watched, because Argo CD or Flux tracks it (" + mark + "). " + guard
	case others == "":
		return true, ""
	case a.force:
		return true, "is taken from " + others + ", whose edits will be undone: remove it from there, without deleting it"
	}
	return false, "is only watched, because " + others + " also writes it or its template. " + guard + ". To take it over, pass --force"
}

// entryOf returns the entry that names a pool, and adds one if there is none.
func (a *adoption) entryOf(pool types.NamespacedName) tree.Map {
	for _, entry := range tree.Objects(a.values, "pools") {
		if fmt.Sprint(entry["namespace"]) == pool.Namespace && fmt.Sprint(entry["name"]) == pool.Name {
			return entry
		}
	}
	entry := tree.Map{"namespace": pool.Namespace, "name": pool.Name}
	a.values["pools"] = append(tree.Get[[]any](a.values, "pools"), entry)
	return entry
}

// store puts a template in the settings, and returns its key and the pool's overrides. Templates that are alike share a key.
func (a *adoption) store(object *unstructured.Unstructured) (key string, overrides tree.Map) {
	content := settings.ContentOf(object)
	spec := content.Template.Spec
	template := tree.Map{"spec": spec}
	// `revision` sets a variable, which would replace every member unless it is there already.
	name := revision.Of(object).Name
	content.Template.Revision = name
	if marked, err := content.Render(); err == nil && reflect.DeepEqual(marked, spec) {
		template["revision"] = name
	} else if content.Annotation != "" {
		a.warn("SandboxTemplate %s loses the name %s, because setting `revision` would roll its pools: set it with the next change",
			object.GetName(), name)
	}

	if tree.Object(a.values, "templates") == nil {
		a.values["templates"] = tree.Map{}
	}
	templates := tree.Object(a.values, "templates")
	key = object.GetName()
	for n := 2; templates[key] != nil; n++ {
		if reflect.DeepEqual(templates[key], template) {
			return key, nil
		}
		key = object.GetName() + "-" + strconv.Itoa(n)
	}
	if base, overrides := a.fold(template); base != "" {
		return base, overrides
	}
	templates[key] = template
	a.added = append(a.added, key)
	return key, nil
}

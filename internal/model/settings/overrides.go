package settings

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// override applies a strategic merge patch to a template's spec.
func override(spec, patch tree.Map) (merged tree.Map, err error) {
	before := tree.Object(spec, "podTemplate", "spec")
	for _, list := range []string{"containers", "initContainers"} {
		known := names(tree.Objects(before, list))
		for _, container := range tree.Objects(patch, "podTemplate", "spec", list) {
			if name := tree.Text(container, "name"); !slices.Contains(known, name) {
				return nil, fmt.Errorf("%s has no %q in the template; %s", list, name, nearest(name, known))
			}
		}
	}

	// The library panics on a merge key that is a list or a map.
	defer func() {
		if cause := recover(); cause != nil {
			merged, err = nil, fmt.Errorf("cannot be merged, because an item's name is not plain text: %v", cause)
		}
	}()
	typed, err := strategicpatch.NewPatchMetaFromStruct(revision.Blueprint{})
	if err != nil {
		return nil, err
	}
	merged, err = strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(runtime.DeepCopyJSON(spec), tree.Object(rewritten(patch, removalToNull)), openSchema{typed})
	if err != nil {
		return nil, fmt.Errorf("cannot be merged: %w", err)
	}

	after := tree.Object(merged, "podTemplate", "spec")
	for _, list := range []string{"containers", "initContainers"} {
		keepOrder(before, after, list)
		original := tree.Objects(before, list)
		for _, container := range tree.Objects(after, list) {
			if i := slices.Index(names(original), tree.Text(container, "name")); i >= 0 {
				keepOrder(original[i], container, "env")
			}
		}
	}
	return merged, nil
}

// keepOrder puts new items last. The library puts them first, which would change
// which container is the first, and what $(NAME) can refer to.
func keepOrder(before, after tree.Map, list string) {
	order := names(tree.Objects(before, list))
	place := func(item any) int {
		if i := slices.Index(order, tree.Text(item, "name")); i >= 0 {
			return i
		}
		return len(order)
	}
	slices.SortStableFunc(tree.Get[[]any](after, list), func(a, b any) int { return place(a) - place(b) })
}

// openSchema merges fields newer than our types too: maps by key, lists as a whole.
type openSchema struct {
	known strategicpatch.LookupPatchMeta
}

func (s openSchema) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.lookup(strategicpatch.LookupPatchMeta.LookupPatchMetadataForStruct, key)
}

func (s openSchema) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.lookup(strategicpatch.LookupPatchMeta.LookupPatchMetadataForSlice, key)
}

func (s openSchema) Name() string { return "overrides" }

type lookupFunc func(strategicpatch.LookupPatchMeta, string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error)

func (s openSchema) lookup(find lookupFunc, key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if s.known != nil {
		if inner, meta, err := find(s.known, key); err == nil {
			return openSchema{inner}, meta, nil
		}
	}
	return openSchema{}, strategicpatch.PatchMeta{}, nil
}

// OverridesFor returns the overrides that turn one template's spec into another, or nil if none do.
func OverridesFor(from, to tree.Map) tree.Map {
	typed, err := strategicpatch.NewPatchMetaFromStruct(revision.Blueprint{})
	if err != nil {
		return nil
	}
	made, err := strategicpatch.CreateTwoWayMergeMapPatchUsingLookupPatchMeta(from, to, openSchema{typed})
	patch := tree.Object(rewritten(withoutOrder(tree.Map(made)), nullToRemoval))
	if merged, mergeErr := override(from, patch); err != nil || mergeErr != nil || !reflect.DeepEqual(merged, to) {
		return nil
	}
	return patch
}

// withoutOrder drops the library's directives on the order of lists, which nobody would write by hand.
func withoutOrder(value any) any {
	switch value := value.(type) {
	case tree.Map:
		maps.DeleteFunc(value, func(key string, _ any) bool { return strings.HasPrefix(key, "$setElementOrder/") })
		for _, item := range value {
			withoutOrder(item)
		}
	case []any:
		for _, item := range value {
			withoutOrder(item)
		}
	}
	return value
}

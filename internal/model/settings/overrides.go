package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

var (
	containerLists = []string{"containers", "initContainers"}
	templateSchema = schemaOf[revision.Blueprint]()
)

// override applies a strategic merge patch to a template's spec.
func override(spec, patch tree.Map) (merged tree.Map, err error) {
	before := revision.PodSpec(spec)
	for _, list := range containerLists {
		known := names(tree.Objects(before, list))
		for _, container := range tree.Objects(revision.PodSpec(patch), list) {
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
	patch = tree.Object(rewritten(patch, removalToNull))
	merged, err = strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(runtime.DeepCopyJSON(spec), patch, templateSchema)
	if err != nil {
		return nil, fmt.Errorf("cannot be merged: %w", err)
	}

	after := revision.PodSpec(merged)
	for _, list := range containerLists {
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

type patchSchema = strategicpatch.LookupPatchMeta

// openSchema merges fields newer than our types too: maps by key, lists as a whole.
type openSchema struct {
	known patchSchema
}

func (s openSchema) LookupPatchMetadataForStruct(key string) (patchSchema, strategicpatch.PatchMeta, error) {
	return orUnknown(s.known.LookupPatchMetadataForStruct(key))
}

func (s openSchema) LookupPatchMetadataForSlice(key string) (patchSchema, strategicpatch.PatchMeta, error) {
	return orUnknown(s.known.LookupPatchMetadataForSlice(key))
}

func (s openSchema) Name() string { return "overrides" }

// orUnknown gives a field that our types lack a schema with no fields.
func orUnknown(inner patchSchema, meta strategicpatch.PatchMeta, err error) (patchSchema, strategicpatch.PatchMeta, error) {
	if err != nil {
		return schemaOf[struct{}](), strategicpatch.PatchMeta{}, nil //nolint:nilerr // The error only says that the field is unknown.
	}
	return openSchema{inner}, meta, nil
}

func schemaOf[T any]() openSchema {
	return openSchema{strategicpatch.PatchMetaFromStruct{T: reflect.TypeFor[T]()}}
}

// OverridesFor returns the overrides that turn one template's spec into another, or nil if none do.
func OverridesFor(from, to tree.Map) tree.Map {
	made, err := strategicpatch.CreateTwoWayMergeMapPatchUsingLookupPatchMeta(from, to, templateSchema)
	patch := tree.Object(rewritten(tree.Map(made), func(key string, value any) (any, bool) {
		// Nobody would write the library's directives on the order of lists by hand.
		if strings.HasPrefix(key, "$setElementOrder/") {
			return nil, false
		}
		return nullToRemoval(key, value)
	}))
	merged, mergeErr := override(from, patch)
	if err != nil || mergeErr != nil || !reflect.DeepEqual(merged, to) {
		return nil
	}
	return patch
}

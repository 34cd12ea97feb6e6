package settings

import (
	"reflect"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// MaxDepth is how deeply maps may be nested. addon-operator copies the values by reflection, which
// drops a key whose value is null, and panics on a null in a list or on maps that are nested deeper.
const MaxDepth = 30

// removal is the spelling of null in overrides that reaches a hook.
func removal() tree.Map { return tree.Map{"$patch": "delete"} }

// rewritten copies a value with each map's values passed through change, which may drop one.
func rewritten(value any, change func(key string, value any) (changed any, keep bool)) any {
	switch value := value.(type) {
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = rewritten(item, change)
		}
		return list
	case tree.Map:
		object := make(tree.Map, len(value))
		for key, item := range value {
			if changed, keep := change(key, rewritten(item, change)); keep {
				object[key] = changed
			}
		}
		return object
	}
	return value
}

func dropNull(_ string, value any) (any, bool) { return value, value != nil }

func nullToRemoval(_ string, value any) (any, bool) {
	if value == nil {
		return removal(), true
	}
	return value, true
}

func removalToNull(_ string, value any) (any, bool) {
	if reflect.DeepEqual(value, removal()) {
		return nil, true
	}
	return value, true
}

// WithoutNulls returns settings that mean the same, and that the runtime passes on unchanged.
func WithoutNulls(typed tree.Map) tree.Map {
	passed := tree.Object(rewritten(typed, dropNull))
	entries := tree.Objects(passed, "pools")
	for i, entry := range tree.Objects(typed, "pools") {
		if entry["overrides"] != nil {
			entries[i]["overrides"] = rewritten(entry["overrides"], nullToRemoval)
		}
	}
	return passed
}

// HasNullRemovals reports whether any overrides remove with null, which `kubectl apply` leaves out.
func HasNullRemovals(typed tree.Map) bool {
	return !reflect.DeepEqual(rewritten(typed, dropNull), any(WithoutNulls(typed)))
}

// checkPassable finds what the runtime would panic on.
func (ps *problems) checkPassable(path string, value any, depth int) {
	switch value := value.(type) {
	case []any:
		for at, item := range items(path, value) {
			if item == nil {
				ps.add(at, "is an empty item: fill it in, or take its dash away")
			}
			ps.checkPassable(at, item, depth+1)
		}
	case tree.Map:
		if depth > MaxDepth {
			ps.add(path, "is nested more than %d levels deep: flatten it", MaxDepth)
			return
		}
		for _, key := range sortedKeys(value) {
			ps.checkPassable(join(path, key), value[key], depth+1)
		}
	}
}

package settings

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// suggest names the key that was probably meant: a near one, or the same one a level down.
func suggest(key string, t reflect.Type) string {
	fields := tree.Fields(t)
	names := sortedKeys(fields)
	for _, name := range names {
		if inner := fields[name].Type; inner.Kind() == reflect.Struct && tree.Fields(inner)[key].Type != nil {
			return fmt.Sprintf("did you mean %s.%s?", name, key)
		}
	}
	return nearest(key, names)
}

func nearest(word string, names []string) string {
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, name := range names {
		if len(word) > 2*len(name)+2 {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(name)); distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %s?", best)
	case len(names) == 0:
		return "there are none"
	}
	return "choose from " + strings.Join(names[:min(len(names), 25)], ", ")
}

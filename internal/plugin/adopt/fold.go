package adopt

import (
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// fold finds a template of this import from which a few overrides make the given one. Those that run other images stay
// apart: an override would pin the image, and the pool would miss the next change of it.
func (a *adoption) fold(template tree.Map) (key string, overrides tree.Map) {
	spec := tree.Object(template, "spec")
	for _, key := range a.added {
		base := tree.Object(a.values, "templates", key)
		from := tree.Object(base, "spec")
		if base["revision"] != template["revision"] || !slices.Equal(revision.Images(from), revision.Images(spec)) {
			continue
		}
		if overrides := settings.OverridesFor(from, spec); len(overrides) > 0 && 2*values(overrides) <= values(spec) {
			return key, overrides
		}
	}
	return "", nil
}

// values counts those that are neither a map nor a list.
func values(value any) (n int) {
	switch value := value.(type) {
	case tree.Map:
		for _, item := range value {
			n += values(item)
		}
	case []any:
		for _, item := range value {
			n += values(item)
		}
	default:
		return 1
	}
	return n
}

package catalog

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// guard completes an entry that has no `template` with what its pool's annotation says. Any argument may be nil.
func guard(entry *settings.Pool, pool *snapshot.Pool, source *snapshot.Template) *settings.Pool {
	if entry == nil || entry.Managed() || entry.Invalid != "" || pool == nil || pool.Deleting {
		return entry
	}
	if pool.Source == "" {
		return watched(entry)
	}
	if why := whyNotGuarded(pool, source); why != "" {
		guarded := entry.Guarded(pool.Source, pool.Template, nil)
		guarded.Invalid = fmt.Sprintf("the annotation %s of SandboxWarmPool %s %s", v1alpha1.SourceAnnotation, pool.Key(), why)
		return guarded
	}
	guarded := entry.Guarded(pool.Source, pool.Template, &settings.Source{
		Template:   source.Content.Template,
		Annotation: source.Annotation,
		ID:         source.Revision.Content,
		Name:       source.Revision.NameAs(pool.Template, source.Annotation),
	})
	if len(entry.Canary) > 0 && pool.UpdateStrategy == agentsandbox.Recreate {
		guarded.Invalid = fmt.Sprintf("%s: SandboxWarmPool %s has the updateStrategy Recreate, "+
			"under which no claim takes a canary member: set OnReplenish, or drop `canary`", entry.PathOf("canary"), pool.Key())
	}
	if entry.Strategy.IsBlueGreen() && pool.UpdateStrategy == agentsandbox.Recreate {
		guarded.Invalid = fmt.Sprintf("%s: SandboxWarmPool %s has the updateStrategy Recreate, "+
			"which would empty it at the switch: set OnReplenish, or drop BlueGreen", entry.PathOf("strategy.type"), pool.Key())
	}
	return guarded
}

// watched refuses what cannot work where the template is live at once.
func watched(entry *settings.Pool) *settings.Pool {
	if len(entry.Canary) > 0 && entry.From("canary") == settings.FromDefaults {
		entry = new(*entry)
		entry.Canary = nil
	}
	var key string
	switch {
	case len(entry.Canary) > 0:
		key = "canary"
	case entry.Strategy.IsBlueGreen() && entry.From("strategy.type") != settings.FromDefaults:
		key = "strategy.type"
	case entry.After != nil && !entry.Promotes():
		key = "after"
	default:
		return entry
	}
	invalid := *entry
	invalid.Invalid = fmt.Sprintf("%s: the template of a watched pool is live at once, so it cannot wait: "+
		"guard the pool with the annotation %s, or drop `%s`", entry.PathOf(key), v1alpha1.SourceAnnotation, key)
	return &invalid
}

func whyNotGuarded(pool *snapshot.Pool, source *snapshot.Template) string {
	switch {
	case len(validation.IsDNS1123Subdomain(pool.Source)) > 0:
		return fmt.Sprintf("is %.80q, which is not a name: give that of a SandboxTemplate in the pool's own namespace", pool.Source)
	case pool.Source == pool.Template:
		return fmt.Sprintf("names the template that the pool points at, so every edit is live at once: "+
			"set sandboxTemplateRef to a new name, such as %s-live", pool.Source)
	case len(validation.IsDNS1123Subdomain(pool.Template)) > 0:
		return fmt.Sprintf("needs a valid name in sandboxTemplateRef, and %.80q is not one: set it to %s-live", pool.Template, pool.Source)
	case source == nil || source.Deleting:
		return fmt.Sprintf("names SandboxTemplate %s, which does not exist: create it, or correct the annotation", pool.Source)
	case source.Role != "":
		return fmt.Sprintf("names SandboxTemplate %s, which sandbox-rollout writes itself: "+
			"name the template that your team edits", pool.Source)
	}
	return ""
}

package managed

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Inheritance is what a pool and its team's template pass on. Where they differ, a template of ours
// takes after the template, and any other object after the pool.
type Inheritance struct{ Pool, Template snapshot.Inherited }

// ForTemplates returns what a template of ours gets.
func (i Inheritance) ForTemplates() snapshot.Inherited { return i.Template.Or(i.Pool) }

// ForOthers returns what any other object of ours gets.
func (i Inheritance) ForOthers() snapshot.Inherited { return i.Pool.Or(i.Template) }

// InheritanceOf takes the template that TeamsTemplate names. Any argument may be nil.
func InheritanceOf(entry *settings.Pool, pool *snapshot.Pool, template *snapshot.Template) (i Inheritance) {
	if pool != nil {
		i.Pool = pool.Inherited
	}
	if template != nil {
		i.Template = template.Inherited
	}
	if entry != nil {
		i.Template = declared(entry).Or(i.Template)
	}
	return i
}

// readInheritance is InheritanceOf for a caller that does not have the template.
func readInheritance(ctx context.Context, c *kube.Client, entry *settings.Pool, pool *snapshot.Pool) (Inheritance, error) {
	name := TeamsTemplate(entry, pool)
	if name == "" {
		return InheritanceOf(entry, pool, nil), nil
	}
	template, err := c.Find(ctx, agentsandbox.Template, entry.Namespace, name)
	if template == nil {
		return InheritanceOf(entry, pool, nil), err
	}
	return InheritanceOf(entry, pool, snapshot.TemplateOf(template)), nil
}

// TeamsTemplate names the template whose labels count: a guarded pool's source, else the live one. Either argument may be nil.
func TeamsTemplate(entry *settings.Pool, pool *snapshot.Pool) string {
	switch {
	case entry != nil && entry.Guard != "":
		return entry.Guard
	case pool != nil:
		return pool.Template
	case entry != nil:
		return entry.TemplateName
	}
	return ""
}

// declared is from a whole SandboxTemplate in the settings.
func declared(entry *settings.Pool) snapshot.Inherited {
	return snapshot.InheritedFrom(entry.TemplateMetadata.Labels, entry.TemplateMetadata.Annotations)
}

// inherit labels a template that is about to be written. A live copy follows its source, also in what that has dropped.
// A managed template that exists has what it needs, and may go back to whoever gave it that.
func inherit(template *unstructured.Unstructured, entry *settings.Pool, inheritance Inheritance) {
	if entry.Managed() && template.GetResourceVersion() != "" {
		declared(entry).AddTo(template)
		return
	}
	for _, field := range []string{"labels", "annotations"} {
		keys := tree.Object(template.Object, "metadata", field)
		maps.DeleteFunc(keys, func(key string, _ any) bool { return onlyWeWrote(template, field, key) })
	}
	inheritance.ForTemplates().AddTo(template)
}

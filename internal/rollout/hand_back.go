package rollout

import (
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

// handBack takes our marks off a pool that is no longer managed, and lets go of the named templates.
func (p *pool) handBack(templates ...string) {
	if !p.namespaceActive() || p.Unavailable != "" {
		return
	}
	p.handsBackPool = p.Pool != nil && p.Pool.Role == v1alpha1.RoleManaged && !p.Pool.Deleting
	// A pool that was only watched has no say in the template of a managed one.
	if p.handsBackPool || p.record.Applied != nil || p.record.Granted != nil {
		p.leftTemplates = append(p.leftTemplates, templates...)
	}
}

// leaveTemplate is for a pool that has moved on to another.
func (p *pool) leaveTemplate(name string) {
	if p.leftTemplates = append(p.leftTemplates, name); p.record.Deletion.Policy == settings.Delete {
		p.retire = append(p.retire, name)
	}
}

// handBackActions retire a template that is to be deleted, or is a live copy: it stays for as long as anything uses it.
// Any other that bears our marks goes back to whoever wants it.
func (p *pool) handBackActions() (actions []Action) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.retire, p.leftTemplates)))) {
		switch template := p.templates[name]; {
		case template == nil || template.Deleting || p.wantedByPeer(name):
		case template.Role == v1alpha1.RoleGuarded || (template.Ours() && slices.Contains(p.retire, name)):
			actions = append(actions, RetireTemplate{name})
		case template.Role == v1alpha1.RoleManaged:
			actions = append(actions, HandBackTemplate{name})
		}
	}
	if p.handsBackPool {
		actions = append(actions, HandBackPool{})
	}
	return actions
}

package plan

import (
	"fmt"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// Version changes whenever a template has to be read again.
func Version(row *snapshot.Template) string {
	return fmt.Sprintf("%s/%d/%s", row.UID, row.Generation, row.Annotation[:min(len(row.Annotation), 300)])
}

// apply moves a managed pool's template, and then the pool, to a revision. It
// reports whether the template is there and the pool points at it.
//
// Nothing that changes what a claim gets is written until an earlier run has
// closed the lock, and every pool that shares the template awaits the same.
func (p *planner) apply(goal *v1alpha1.Revision) bool {
	p.memory.DeletionPolicy = p.Entry.DeletionPolicyAfter(p.memory.DeletionPolicy)
	template := p.Templates[goal.Template]
	written := template != nil && template.Revision.Digest == goal.Digest
	arrived := written && p.Pool != nil && p.Pool.Template == goal.Template
	applied := p.memory.Applied
	repair := applied != nil && applied.Digest == goal.Digest

	if !arrived {
		if p.paused() && !repair {
			p.resize()
			return false
		}
		p.memory.Awaits = goal.DeepCopy()
		if !p.builds(goal) && !p.lockedFor(goal) {
			p.resize()
			return false
		}
	}
	if !written {
		p.out.UsesPeers = true
		if waiting := p.unreadyPeers(goal, template); !repair && template != nil && len(waiting) > 0 {
			p.status.Message = fmt.Sprintf("SandboxTemplate %s is shared, and changes when %s can take %s", goal.Template, some(waiting), goal.Name)
			p.resize()
			return false
		}
	}
	if !written || template.Row.Role != v1alpha1.RoleManaged || template.Row.Digest != goal.Digest {
		p.out.Template = goal.DeepCopy()
	}
	p.setPool(goal.Template)

	if applied != nil && applied.Template != goal.Template && p.memory.DeletionPolicy == settings.Delete {
		p.out.Retire = applied.Template
	}
	if arrived {
		p.memory.Applied = goal.DeepCopy()
	}
	return arrived
}

func (p *planner) lockedFor(goal *v1alpha1.Revision) bool {
	awaited := p.before.Memory.Awaits
	return p.Lock != nil && p.Lock.Locked && p.before.Locked && awaited != nil && awaited.Digest == goal.Digest
}

// keepTemplate undoes edits by hand while the target may not go live.
func (p *planner) keepTemplate() {
	if !p.Entry.Managed() {
		return
	}
	if applied := p.memory.Applied; applied != nil {
		message := p.status.Message
		p.apply(applied.DeepCopy())
		p.status.Message = message
	} else {
		p.resize()
	}
}

// noteOwnWrite catches up with a write of ours that the status missed: a peer's, or one just before a crash.
func (p *planner) noteOwnWrite() {
	applied := p.memory.Applied
	if applied == nil {
		return
	}
	template := p.Templates[applied.Template]
	if template == nil || template.Revision.Digest == applied.Digest || template.Row.Digest != template.Revision.Digest {
		return
	}
	p.memory.Applied = template.Revision.DeepCopy()
}

// resize keeps the pool's own settings current without moving it to another template.
func (p *planner) resize() {
	if p.Pool != nil {
		p.setPool(p.Pool.Template)
	}
}

func (p *planner) setPool(template string) {
	want := PoolSpec{Template: template, Replicas: p.Entry.Replicas, GracePeriod: p.Entry.ReadinessGracePeriodSeconds}
	pool := p.Pool
	if pool != nil && pool.Deleting {
		return
	}
	if pool == nil || pool.Role != v1alpha1.RoleManaged || pool.Template != template || pool.GracePeriod != want.GracePeriod ||
		pool.UpdateStrategy != agentsandbox.OnReplenish || (want.Replicas != nil && *want.Replicas != pool.Replicas) {
		p.out.Pool = &want
	}
}

func some(names []string) string {
	if len(names) > 3 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:3], ", "), len(names)-3)
	}
	return strings.Join(names, ", ")
}

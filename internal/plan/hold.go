package plan

import (
	"cmp"
	"fmt"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// obstacle is a reason to leave a pool as it is.
type obstacle struct {
	message string
	// invalid is the entry's fault. Anything else is something to wait for.
	invalid bool
	// locks is true where the pool is known not to be what the values ask for.
	locks bool
}

func (p *planner) obstacle() *obstacle {
	key := p.Entry.Key()
	if why := cmp.Or(p.Entry.Invalid, p.LockRefusal); why != "" {
		return &obstacle{message: why, invalid: true}
	}
	if p.Unavailable != "" {
		return &obstacle{message: p.Unavailable, locks: true}
	}
	if p.Entry.Managed() {
		if why := cmp.Or(Foreign(p.Input), p.refusedByDryRun()); why != "" {
			return &obstacle{message: why, invalid: true}
		}
		p.memory.Granted, p.status.Pending = p.Turn.Grant.DeepCopy(), p.Turn.Pending
		if p.Turn.Grant == nil {
			return &obstacle{message: p.Turn.Message}
		}
		p.memory.Granted.Content = p.target.Content
		return nil
	}

	p.memory.DeletionPolicy, p.memory.Granted, p.memory.Applied = "", nil, nil
	switch {
	case p.Pool == nil || p.Pool.Deleting:
		return &obstacle{locks: true, message: fmt.Sprintf("SandboxWarmPool %s does not exist: create it, or correct %s", key, p.Entry.Path)}
	case p.live == nil || p.live.Row.Deleting:
		return &obstacle{locks: true, message: fmt.Sprintf(
			"SandboxTemplate %s/%s, which the pool points at, does not exist: create it, or correct the pool's sandboxTemplateRef", key.Namespace, p.Pool.Template)}
	case p.Entry.Revision != "" && p.Entry.Revision != p.live.Revision.Name:
		return &obstacle{locks: true, message: fmt.Sprintf(
			"SandboxTemplate %s/%s is at %s, and %s.revision asks for %s: waiting for its owner to apply that",
			key.Namespace, p.Pool.Template, p.live.Revision.Name, p.Entry.Path, p.Entry.Revision)}
	}
	if awaits, peer := p.incoming(); awaits != nil && !p.builds(awaits) {
		return &obstacle{message: fmt.Sprintf("SandboxTemplate %s is about to become %s for pool %s", awaits.Template, awaits.Name, peer)}
	}
	return nil
}

func (p *planner) refusedByDryRun() string {
	if p.Checked == nil {
		return ""
	}
	return p.Checked.Refusal
}

// Foreign says why a managed entry may not write its pool or template, if it may not.
func Foreign(in Input) string {
	memory := &in.Rollout.Status.Memory
	check := func(kind, name string, marks snapshot.Ownership, wrote bool) string {
		switch {
		case marks.TrackedBy != "":
			return fmt.Sprintf("%s: %s %s/%s belongs to Argo CD or Flux (it has %s): remove it from there first, or drop `template` to watch the pool",
				in.Entry.Path, kind, in.Entry.Namespace, name, marks.TrackedBy)
		case !wrote && !in.Entry.Adopt && marks.Role != v1alpha1.RoleManaged && marks.Role != v1alpha1.RoleRetired:
			return fmt.Sprintf("%s: %s %s/%s is someone else's: set `adopt: true` to take it over, or drop `template` to watch the pool",
				in.Entry.Path, kind, in.Entry.Namespace, name)
		}
		return ""
	}
	var why string
	if in.Pool != nil {
		why = check("SandboxWarmPool", in.Pool.Name, in.Pool.Ownership, memory.Applied != nil)
	}
	if template := in.Templates[in.Entry.TemplateName]; template != nil && why == "" {
		why = check("SandboxTemplate", template.Row.Name, template.Row.Ownership, memory.Applied != nil && memory.Applied.Template == template.Row.Name)
	}
	return why
}

// hold changes nothing of the pool but takes our own marks off it, and keeps the
// lock honest. It may close the lock, and never opens one: that takes a rollout.
func (p *planner) hold(why obstacle) {
	p.say(v1alpha1.PhaseWaiting, "%s", why.message)
	switch {
	case why.invalid:
		p.status.Phase, p.status.Reason = v1alpha1.PhaseFailed, v1alpha1.ReasonInvalidSettings
	case why.locks:
		p.note(v1alpha1.Unknown, why.message)
	}
	p.target = nil
	if p.live != nil {
		p.target = &p.live.Revision
	}
	moved := p.before.Memory.Live != nil && p.target != nil && p.before.Memory.Live.Revision.Fingerprint != p.target.Fingerprint
	p.status.Locked = p.status.Locked || why.locks || moved || !p.on(p.target)
	if !p.status.Locked && p.status.Revision == "" {
		p.status.Revision = p.target.Name
	}

	p.stopStep("the rollout was interrupted")
	p.stopClock()
	p.putBack()
	if rollout := p.memory.Rollout; rollout != nil && why.locks {
		rollout.Proven = false
	}
}

// putBack returns every member that was set aside or lent.
func (p *planner) putBack() {
	p.restoreSetAside()
	p.releaseLent()
}

func (p *planner) restoreSetAside() {
	for _, member := range p.members {
		if member.SetAside() {
			p.out.Restore = append(p.out.Restore, member)
		}
	}
}

package rollout

import (
	"fmt"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// decideTemplates says what each of the group's templates becomes, and where each managed pool points.
// The group is the only writer of its templates, so no two pools can undo each other's writes.
func decideTemplates(group []*pool) {
	seen := map[string]bool{}
	for _, p := range group {
		if p.goal != nil && !seen[p.goal.Template] {
			seen[p.goal.Template] = true
			decideTemplate(p.goal.Template, group)
		}
	}
	for _, p := range group {
		if p.managed() && p.state != Unknown && p.state != Blocked {
			p.decidePool()
		}
	}
}

func decideTemplate(name string, group []*pool) {
	template := group[0].templates[name]
	// Each managed or guarded pool that uses or wants the template has a say. One that is leaving it needs it to stay as it is.
	var wanting, keeping []*pool
	for _, p := range group {
		switch {
		case p.goal != nil && p.goal.Template == name:
			wanting = append(wanting, p)
		case p.Pool != nil && p.Pool.Template == name && p.ownsTemplate() && (p.blocked == nil || !p.blocked.invalid):
			keeping = append(keeping, p)
		}
	}

	writer := wanting[0]
	if len(keeping) > 0 || slices.ContainsFunc(wanting, func(p *pool) bool { return p.goal.Digest != writer.goal.Digest }) {
		writer = restorer(template, wanting)
		for _, p := range wanting {
			if template == nil || template.Revision.Digest != p.goal.Digest {
				p.sayWhoShares(slices.Concat(wanting, keeping))
			}
		}
	}
	if writer == nil {
		return
	}
	goal := writer.goal
	if template == nil || template.Revision.Digest != goal.Digest {
		for _, p := range group {
			if p.LiveName() == name {
				p.incoming = goal
			}
		}
	} else if template.Role == RoleOf(writer.Entry) && template.CopyOf == writer.Entry.Guard && template.Written == goal.Digest {
		return
	}
	writer.template = goal
}

// RoleOf returns the role label of the template that an entry writes.
func RoleOf(entry *settings.Pool) string {
	if entry.Managed() {
		return v1alpha1.RoleManaged
	}
	return v1alpha1.RoleGuarded
}

// undoesEdit reports whether the template that the pool is about to write is no longer as we left it.
func (p *pool) undoesEdit() bool {
	applied, template := p.Record.Applied, p.templates[p.template.Template]
	switch live := p.before.Memory.Live; {
	case applied == nil || applied.Template != p.template.Template:
		return false
	case template == nil:
		return live != nil && live.Revision.Template == applied.Template
	}
	return !slices.Contains([]string{template.Written, applied.Digest, p.template.Digest}, template.Revision.Digest)
}

// restorer returns the pool that undoes an edit by hand of a template which its pools disagree about, or nil.
func restorer(template *snapshot.Template, wanting []*pool) *pool {
	if template != nil && template.Written == template.Revision.Digest {
		return nil
	}
	for _, p := range wanting {
		if applied := p.record.Applied; applied != nil && applied.Digest == p.goal.Digest {
			return p
		}
	}
	return nil
}

func (p *pool) sayWhoShares(users []*pool) {
	var others []string
	for _, other := range users {
		if other.goal == nil || other.goal.Digest != p.goal.Digest {
			others = append(others, other.Key.Name)
		}
	}
	p.stalled = true
	p.message += fmt.Sprintf("; SandboxTemplate %s is shared, and changes when %s can take %s or has left it", p.goal.Template, some(others), p.goal.Name)
}

// decidePool keeps a managed pool as its entry says, and points it at its goal once that template is there.
func (p *pool) decidePool() {
	want := &WritePool{Replicas: p.Entry.Replicas, GracePeriod: p.Entry.ReadinessGracePeriodSeconds}
	pool := p.Pool
	if pool != nil {
		want.Template = pool.Template
	}
	if goal := p.goal; goal != nil && goal.Template != want.Template {
		p.incoming = goal
		if template := p.templates[goal.Template]; template != nil && template.Revision.Digest == goal.Digest {
			want.Template = goal.Template
		}
	}
	switch {
	case want.Template == "" || (pool != nil && pool.Deleting):
	case pool == nil || pool.Role != v1alpha1.RoleManaged || pool.Template != want.Template || pool.GracePeriod != want.GracePeriod ||
		pool.UpdateStrategy != agentsandbox.OnReplenish || (want.Replicas != nil && *want.Replicas != pool.Replicas):
		// What differs although neither the entry nor the revision is new is someone else's doing.
		applied := p.Record.Applied
		want.Undoes = applied != nil && applied.Template == want.Template && (pool == nil || p.before.Memory.Settings == p.Entry.Checksum)
		p.pool = want
	}
}

// mayWriteTemplate holds promise 1 for our own writes. Each pool whose claims the
// write changes is seen to be locked, and each managed pool that asks for it has stored that.
func (p *pool) mayWriteTemplate() bool {
	return !slices.ContainsFunc(p.group, func(other *pool) bool {
		concerned := other == p || other.LiveName() == p.template.Template
		// One that wants the edit which is being undone passes on it again and again, so its record never rests.
		asks := other != p && other.goal != nil && other.goal.Digest == p.template.Digest
		return concerned && ((!other.builds(p.template) && !other.shownLocked()) || (asks && other.recordChanged()))
	})
}

// mayWritePool does the same for pointing a pool at a template.
func (p *pool) mayWritePool() bool {
	return (p.Pool != nil && p.Pool.Template == p.pool.Template) || p.shownLocked()
}

// wantedByPeer reports whether another pool of the group needs a template to stay ours.
func (p *pool) wantedByPeer(name string) bool {
	return slices.ContainsFunc(p.group, func(other *pool) bool {
		return other != p && other.ownsTemplate() && (other.Entry.TemplateName == name || other.LiveName() == name)
	})
}

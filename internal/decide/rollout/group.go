package rollout

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// decideTemplates says what each of the group's templates becomes, and where each managed pool points.
// The group is the only writer of its templates, so no two pools can undo each other's writes.
func decideTemplates(group []*machine) {
	seen := sets.New[string]()
	for _, m := range group {
		if goal := m.out.goal; goal != nil && !seen.Has(goal.Template) {
			seen.Insert(goal.Template)
			decideTemplate(goal.Template, group)
		}
	}
	for _, m := range group {
		if m.managed() && m.state != record.Unknown && m.state != record.Blocked {
			decidePool(m.pool, m.out)
		}
	}
}

func decideTemplate(name string, group []*machine) {
	template := group[0].templates[name]
	isAlready := func(goal *v1alpha1.Revision) bool { return template != nil && template.Revision.Digest == goal.Digest }
	// Each managed or guarded pool that uses or wants the template has a say. One that is leaving it needs it to stay as it is.
	var wanting, keeping []*machine
	for _, m := range group {
		uses := m.Pool != nil && m.Pool.Template == name
		if m.out.goal != nil && m.out.goal.Template == name {
			wanting = append(wanting, m)
		} else if uses && m.ownsTemplate() && !m.isInvalid() {
			keeping = append(keeping, m)
		}
	}

	writer := wanting[0]
	disagrees := func(m *machine) bool { return m.out.goal.Digest != wanting[0].out.goal.Digest }
	if len(keeping) > 0 || slices.ContainsFunc(wanting, disagrees) {
		writer = restorer(template, wanting)
		for _, m := range wanting {
			if !isAlready(m.out.goal) {
				sayWhoShares(m.out, slices.Concat(wanting, keeping))
			}
		}
	}
	if writer == nil {
		return
	}
	goal := writer.out.goal
	if isAlready(goal) && isAsWritten(template) && template.Role == RoleOf(writer.Entry) && template.CopyOf == writer.Entry.Guard {
		return
	}
	writer.out.template = goal
	for _, m := range group {
		if !isAlready(goal) && m.LiveName() == name {
			m.out.incoming = goal
		}
	}
}

// isInvalid reports whether the pool is blocked by a fault of its entry.
func (h hold) isInvalid() bool { return h.blocker != nil && h.blocker.invalid }

// RoleOf returns the role label of the template that an entry writes.
func RoleOf(entry *settings.Pool) string {
	if entry.Managed() {
		return v1alpha1.RoleManaged
	}
	return v1alpha1.RoleGuarded
}

// restorer returns the pool that undoes an edit by hand of a template which its pools disagree about, or nil.
func restorer(template *snapshot.Template, wanting []*machine) *machine {
	for _, m := range wanting {
		if applied := m.record.Applied; !isAsWritten(template) && applied != nil && applied.Digest == m.out.goal.Digest {
			return m
		}
	}
	return nil
}

func sayWhoShares(out *output, users []*machine) {
	var others []string
	for _, other := range users {
		if other.out.goal == nil || other.out.goal.Digest != out.goal.Digest {
			others = append(others, other.Key.Name)
		}
	}
	out.stalled = true
	out.add("SandboxTemplate %s is shared, and changes when %s can take %s or has left it", out.goal.Template, some(others), out.goal.Name)
}

// decidePool keeps a managed pool as its entry says, and points it at its goal once that template is there.
func decidePool(p *pool, out *output) {
	want := &WritePool{Replicas: p.Entry.Replicas, GracePeriod: p.Entry.ReadinessGracePeriodSeconds}
	if p.Pool != nil {
		want.Template = p.Pool.Template
	}
	if goal := out.goal; goal != nil && goal.Template != want.Template {
		out.incoming = goal
		if template := p.templates[goal.Template]; template != nil && template.Revision.Digest == goal.Digest {
			want.Template = goal.Template
		}
	}
	if want.Template == "" || (p.Pool != nil && (p.Pool.Deleting || want.isMetBy(p.Pool))) {
		return
	}
	// What differs although neither the entry nor the revision is new is someone else's doing.
	applied := p.Stored.Applied
	want.Undoes = applied != nil && applied.Template == want.Template && (p.Pool == nil || p.Stored.Entry == p.Entry.Checksum)
	out.pool = want
}

func (w *WritePool) isMetBy(pool *snapshot.Pool) bool {
	sized := w.Replicas == nil || *w.Replicas == pool.Replicas
	return sized && pool.Role == v1alpha1.RoleManaged && pool.UpdateStrategy == agentsandbox.OnReplenish &&
		pool.Template == w.Template && pool.GracePeriod == w.GracePeriod
}

// mayWriteTemplate holds promise 1 for our own writes. Each pool whose claims the
// write changes is seen to be locked, and each managed pool that asks for it has stored that.
func mayWriteTemplate(writer *machine, group []*machine) bool {
	next := writer.out.template
	return !slices.ContainsFunc(group, func(m *machine) bool {
		if m != writer && m.LiveName() != next.Template {
			return false
		}
		// One that wants the edit which is being undone passes on it again and again, so its record never rests.
		asks := m != writer && m.out.goal != nil && m.out.goal.Digest == next.Digest
		return (!m.builds(next) && !shownLocked(m.pool)) || (asks && m.recordChange() == ChangedDecision)
	})
}

// undoesEdit reports whether the template that a pool is about to write is no longer as we left it.
func undoesEdit(f *facts, next *v1alpha1.Revision) bool {
	applied, template := f.Stored.Applied, f.templates[next.Template]
	switch {
	case applied == nil || applied.Template != next.Template:
		return false
	case template == nil:
		return f.Stored.Template == applied.Template
	}
	return !slices.Contains([]string{template.Written, applied.Digest, next.Digest}, template.Revision.Digest)
}

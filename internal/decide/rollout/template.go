package rollout

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// templateKeeper says what a managed or guarded pool needs its template to be, and lets go of those that it has left.
type templateKeeper struct {
	*pool
	out *output
}

// has reports whether a template of ours is a revision, and the pool points at it.
func (t templateKeeper) has(revision *v1alpha1.Revision) bool {
	template := t.templates[revision.Template]
	return template != nil && template.Revision.Digest == revision.Digest && t.Pool != nil && t.Pool.Template == revision.Template
}

// want asks for that. While the pool is paused, it asks only for edits by hand to be undone.
func (t templateKeeper) want(goal *v1alpha1.Revision) {
	t.out.goal = goal
	switch {
	case t.has(goal):
		if left := t.record.Applied; left != nil && left.Template != goal.Template {
			t.leave(left.Template)
		}
		t.record.Applied = goal
	case t.paused():
		t.out.goal = t.record.Applied
	}
}

func (t templateKeeper) wantTarget() {
	if t.ownsTemplate() {
		t.want(t.target)
	}
}

// wantApplied undoes edits by hand while the target may not go live.
func (t templateKeeper) wantApplied() {
	if t.ownsTemplate() && t.record.Applied != nil {
		t.want(t.record.Applied)
	}
}

// noteOwnWrite catches up with a write of ours that the record has missed: a peer's, or one just before a crash.
func (t templateKeeper) noteOwnWrite() {
	applied := t.record.Applied
	if applied == nil {
		return
	}
	template := t.templates[applied.Template]
	if isAsWritten(template) && template.Revision.Digest != applied.Digest {
		t.record.Applied = &template.Revision.Revision
	}
}

// isAsWritten is false for a template that someone has edited or deleted.
func isAsWritten(template *snapshot.Template) bool {
	return template != nil && template.Written == template.Revision.Digest
}

// handBack takes our marks off a pool that is no longer managed, and lets go of the named templates.
func (t templateKeeper) handBack(templates ...string) {
	if !t.namespaceActive() || t.Unavailable != "" {
		return
	}
	t.out.handsBackPool = t.poolActive() && t.Pool.Role == v1alpha1.RoleManaged
	// A pool that was only watched has no say in the template of a managed one.
	if t.out.handsBackPool || t.record.Applied != nil || t.record.Desired != nil {
		t.out.leftTemplates = append(t.out.leftTemplates, templates...)
	}
}

// leave is for a pool that has moved on to another template.
func (t templateKeeper) leave(name string) {
	t.out.leftTemplates = append(t.out.leftTemplates, name)
	if t.record.Deletion.Policy == settings.Delete {
		t.out.retire = append(t.out.retire, name)
	}
}

// handBackActions retire a template that is to be deleted, or is a live copy: it stays for as long as anything uses it.
// Any other that bears our marks goes back to whoever wants it.
func (t templateKeeper) handBackActions() (actions []Action) {
	for _, name := range sets.List(sets.New(t.out.retire...).Insert(t.out.leftTemplates...)) {
		switch template := t.templates[name]; {
		case template == nil || template.Deleting || t.wantedByPeer(name):
		case template.Role == v1alpha1.RoleGuarded || (template.Ours() && slices.Contains(t.out.retire, name)):
			actions = append(actions, RetireTemplate{name})
		case template.Role == v1alpha1.RoleManaged:
			actions = append(actions, HandBackTemplate{name})
		}
	}
	if t.out.handsBackPool {
		actions = append(actions, HandBackPool{})
	}
	return actions
}

// wantedByPeer reports whether another pool of the group needs a template to stay ours.
func (t templateKeeper) wantedByPeer(name string) bool {
	return slices.ContainsFunc(t.peers, func(peer *facts) bool {
		return peer != t.facts && peer.ownsTemplate() && (peer.Entry.TemplateName == name || peer.LiveName() == name)
	})
}

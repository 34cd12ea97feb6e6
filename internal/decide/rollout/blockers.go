package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// restorePatience is how long after a template its pool's record may come back from the same backup.
const restorePatience = 5 * time.Minute

// blocker is a reason to leave a pool as it is.
type blocker struct {
	message string
	// invalid is the entry's fault. Anything else is something to wait for.
	invalid bool
	// locks is true where the pool is known not to be what the settings ask for.
	locks bool
}

// invalid returns nil for an empty message.
func invalid(message string) *blocker {
	if message == "" {
		return nil
	}
	return &blocker{message: message, invalid: true}
}

func locking(format string, args ...any) *blocker {
	return &blocker{message: fmt.Sprintf(format, args...), locks: true}
}

func blockerOfAnyPool(f *facts) *blocker {
	switch why := cmp.Or(f.Entry.Invalid, f.lockRefusal()); {
	case !f.namespaceActive():
		missing := locking("%s: namespace %q does not exist, so pool %s cannot: create it, or correct the entry",
			f.Entry.Path, f.Key.Namespace, f.Key)
		missing.invalid = true
		return missing
	case why != "":
		return invalid(why)
	case f.Unavailable != "":
		return locking("%s", f.Unavailable)
	case f.Entry.AwaitsImage != "":
		return &blocker{message: f.Entry.AwaitsImage}
	}
	return nil
}

// blockerOfWatchedPool takes what a managed pool is about to make of its template, or nil.
func blockerOfWatchedPool(f *facts, incoming *v1alpha1.Revision) *blocker {
	switch {
	case !f.poolActive():
		return locking("SandboxWarmPool %s does not exist: create it, or correct %s", f.Key, f.Entry.Path)
	case f.live == nil || f.live.Deleting:
		return locking("SandboxTemplate %s/%s, which the pool points at, does not exist: "+
			"create it, or correct the pool's sandboxTemplateRef",
			f.Key.Namespace, f.Pool.Template)
	case incoming != nil && !f.builds(incoming) && awaitOwner(f, f.Pool.Template, f.live.Revision.Name) == nil:
		return &blocker{message: fmt.Sprintf("SandboxTemplate %s is about to become %s for another pool", incoming.Template, incoming.Name)}
	}
	return awaitOwner(f, f.Pool.Template, f.live.Revision.Name)
}

// blockerOfGuardedPool keeps an annotation from writing any template but a copy of ours that nobody else needs.
func blockerOfGuardedPool(f *facts) *blocker {
	entry, live := f.Entry, f.live
	refuse := func(why string) *blocker {
		return invalid(fmt.Sprintf("SandboxTemplate %s/%s cannot be the live copy of %s, because %s: "+
			"set the pool's sandboxTemplateRef to a name that is not in use", f.Key.Namespace, entry.TemplateName, entry.Guard, why))
	}
	if live != nil && !mayBeLiveCopy(live) {
		return refuse("it is someone else's")
	}
	isOurCopy := live != nil && live.CopyOf == entry.Guard
	for _, peer := range f.peers {
		switch theirs := peer.Entry; {
		case peer == f || theirs == nil || theirs.Guard == entry.Guard:
		case theirs.Guard == entry.TemplateName && live == nil:
			return refuse("it is the source of pool " + peer.Key.Name)
		case theirs.TemplateName == entry.TemplateName && !isOurCopy:
			return refuse("pool " + peer.Key.Name + " wants other content in it")
		}
	}
	return awaitOwner(f, entry.Guard, entry.Source.Name)
}

func mayBeLiveCopy(template *snapshot.Template) bool {
	// A copy that was handed back at an uninstall has no mark. It is taken again, unless someone has written its spec since.
	handedBack := template.Unowned && template.Role == ""
	return (template.CopyOf != "" || handedBack) && template.TrackedBy == "" && template.Role != v1alpha1.RoleManaged
}

// awaitOwner waits for a template that is not ours to reach the entry's `revision`.
func awaitOwner(f *facts, template, revision string) *blocker {
	if f.Entry.Revision == "" || f.Entry.Revision == revision {
		return nil
	}
	return locking("SandboxTemplate %s/%s is at %s, and %s asks for %s: waiting for its owner to apply that",
		f.Key.Namespace, template, revision, f.Entry.PathOf("revision"), f.Entry.Revision)
}

// awaitRecord keeps us from changing a template that has just been created with our marks, although no pool remembers writing it.
// That is a restore which has not reached the record yet, and the record may say that the target has failed or is paused.
func awaitRecord(f *facts) *blocker {
	template := f.templates[f.Entry.TemplateName]
	wouldChange := template != nil && template.Role == RoleOf(f.Entry) && template.Revision.Digest != f.Checked.Target.Digest
	remembered := slices.ContainsFunc(f.peers, func(peer *facts) bool { return peer.Stored.Applied != nil || peer.Stored.Rollouts > 0 })
	if !wouldChange || remembered {
		return nil
	}
	until := time.Unix(template.Created, 0).Add(restorePatience)
	if f.reached(until) {
		return nil
	}
	return locking("SandboxTemplate %s/%s seems to have been restored from a backup, so %s waits until %s for the pool's record: "+
		"restore the namespace's ControllerRevisions too", f.Key.Namespace, template.Name, f.Checked.Target.Name, spelled(until))
}

// Foreign says why a managed entry may not write its pool or template, if it may not. Any argument but the entry may be nil.
func Foreign(entry *settings.Pool, pool *snapshot.Pool, template *snapshot.Template, applied *v1alpha1.Revision) string {
	check := func(kind, name string, marks snapshot.Ownership, wrote bool) string {
		ours := wrote || marks.Role == v1alpha1.RoleManaged || marks.Role == v1alpha1.RoleRetired
		nobodys := marks.Unowned && marks.Role == ""
		object := fmt.Sprintf("%s: %s %s/%s", entry.Path, kind, entry.Namespace, name)
		switch {
		case marks.TrackedBy != "":
			return object + " belongs to Argo CD or Flux (it has " + marks.TrackedBy + "): " +
				"remove it from there first, or drop `template` to watch or guard the pool"
		case !ours && !nobodys && !entry.Adopt:
			return object + " is someone else's: set `adopt: true` to take it over, or drop `template` to watch the pool"
		}
		return ""
	}
	var why string
	if pool != nil {
		why = check("SandboxWarmPool", pool.Name, pool.Ownership, applied != nil)
	}
	if template != nil && why == "" {
		why = check("SandboxTemplate", template.Name, template.Ownership, applied != nil && applied.Template == template.Name)
	}
	return why
}

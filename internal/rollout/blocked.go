package rollout

import (
	"cmp"
	"fmt"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// blocker is a reason to leave a pool as it is.
type blocker struct {
	message string
	// invalid is the entry's fault. Anything else is something to wait for.
	invalid bool
	// locks is true where the pool is known not to be what the settings ask for.
	locks bool
}

func (p *pool) namespaceActive() bool { return p.Namespace != nil && !p.Namespace.Deleting }

func (p *pool) blockerOfAnyPool() *blocker {
	if !p.namespaceActive() {
		return &blocker{invalid: true, locks: true, message: fmt.Sprintf(
			"%s: namespace %q does not exist, so pool %s cannot: create it, or correct the entry", p.Entry.Path, p.Key.Namespace, p.Key)}
	}
	if why := cmp.Or(p.Entry.Invalid, p.lockRefusal()); why != "" {
		return &blocker{message: why, invalid: true}
	}
	if p.Unavailable != "" {
		return &blocker{message: p.Unavailable, locks: true}
	}
	if p.Entry.AwaitsImage != "" {
		return &blocker{message: p.Entry.AwaitsImage}
	}
	return nil
}

func (p *pool) blockerOfWatchedPool() *blocker {
	switch {
	case p.Pool == nil || p.Pool.Deleting:
		return &blocker{locks: true, message: fmt.Sprintf("SandboxWarmPool %s does not exist: create it, or correct %s", p.Key, p.Entry.Path)}
	case p.live == nil || p.live.Deleting:
		return &blocker{locks: true, message: fmt.Sprintf(
			"SandboxTemplate %s/%s, which the pool points at, does not exist: create it, or correct the pool's sandboxTemplateRef", p.Key.Namespace, p.Pool.Template)}
	case p.Entry.Revision != "" && p.Entry.Revision != p.live.Revision.Name:
		return p.awaitOwner(p.Pool.Template, p.live.Revision.Name)
	case p.incoming != nil && !p.builds(p.incoming):
		return &blocker{message: fmt.Sprintf("SandboxTemplate %s is about to become %s for another pool", p.incoming.Template, p.incoming.Name)}
	}
	return nil
}

func (p *pool) awaitOwner(template, revision string) *blocker {
	return &blocker{locks: true, message: fmt.Sprintf("SandboxTemplate %s/%s is at %s, and %s.revision asks for %s: waiting for its owner to apply that",
		p.Key.Namespace, template, revision, p.Entry.Path, p.Entry.Revision)}
}

// Foreign says why a managed entry may not write its pool or template, if it may not. Any argument but the entry may be nil.
func Foreign(entry *settings.Pool, pool *snapshot.Pool, template *snapshot.Template, applied *v1alpha1.Revision) string {
	check := func(kind, name string, marks snapshot.Ownership, wrote bool) string {
		switch {
		case marks.TrackedBy != "":
			return fmt.Sprintf("%s: %s %s/%s belongs to Argo CD or Flux (it has %s): remove it from there first, or drop `template` to watch or guard the pool",
				entry.Path, kind, entry.Namespace, name, marks.TrackedBy)
		case !wrote && !entry.Adopt && (!marks.Unowned || marks.Role != "") && marks.Role != v1alpha1.RoleManaged && marks.Role != v1alpha1.RoleRetired:
			return fmt.Sprintf("%s: %s %s/%s is someone else's: set `adopt: true` to take it over, or drop `template` to watch the pool",
				entry.Path, kind, entry.Namespace, name)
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

// wait is the state Blocked.
func (p *pool) wait() State {
	switch blocked := p.blocked; {
	case blocked.invalid:
		p.sayFailed(v1alpha1.ReasonInvalidSettings, "%s", blocked.message)
	case blocked.locks:
		p.note(v1alpha1.Unknown, blocked.message)
		fallthrough
	default:
		p.say(v1alpha1.PhaseWaiting, "%s", blocked.message)
	}
	switch rollout := p.record.Rollout; {
	case !p.aborts() || rollout == nil:
	case p.restarting():
		p.endRestart()
	case rollout.Failure == nil:
		p.abort()
	}
	p.interrupt()
	if rollout := p.record.Rollout; rollout != nil && rollout.State == Verifying && p.blocked.locks {
		// The pool that comes back has to prove the revision again.
		rollout.State = Rolling
	}
	return Blocked
}

// interrupt stops a rollout where it is, and takes our marks off the members.
func (p *pool) interrupt() {
	if rollout := p.record.Rollout; rollout != nil && rollout.Canary != nil {
		rollout.Canary.ClockAt = nil
	}
	p.holdAgain()
	p.stopStep("the rollout was interrupted")
	p.stopClock()
	p.putBack()
	p.releaseLent()
}

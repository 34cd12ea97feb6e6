package rollout

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// fate is what becomes of a pool that has left the settings.
type fate int

const (
	// keep takes our marks away, and leaves the pool running.
	keep fate = iota + 1
	// keepLater does that after the delay. Until then the record stays and the lock is true, because the entry may come back.
	keepLater
	// undecided keeps the lock true while the entry may be missing by mistake.
	undecided
	// deleteLater keeps the lock true until the deadline.
	deleteLater
	deleteNow
)

// decideFate is the one place that says whether a pool is deleted.
func (p *pool) decideFate() fate {
	deletion := p.record.Deletion
	deletable := deletion.Allowed && p.Unavailable == "" && (p.Pool == nil || p.Pool.Ours())
	switch {
	case !p.namespaceActive():
		return keep
	case p.Module == Disabled && deletable && (p.LastEntry != nil || deletion.At != nil):
		// The ModuleConfig says `enabled: false`, and has an entry that allows it or has long lost it.
		return deleteNow
	case p.Module != Running:
		return keep
	case p.Doubt != nil && (deletable || (!p.Doubt.OnlyDeletion && p.Pool != nil)):
		return undecided
	case !deletable && deletion.Delay > 0 && (deletion.KeepAt == nil || !p.reached(deletion.KeepAt.Time)):
		return keepLater
	case !deletable:
		return keep
	case deletion.Delay == 0 || (deletion.At != nil && p.reached(deletion.At.Time)):
		return deleteNow
	}
	return deleteLater
}

// noteDeletionPolicy stores what the pool's last entry says, for the day that it is gone.
// An entry that is invalid, or was refused, can forbid a deletion but cannot allow one.
func (p *pool) noteDeletionPolicy() {
	deletion, entry := &p.record.Deletion, cmp.Or(p.LastEntry, p.Entry)
	if p.Entry != nil {
		deletion.At, deletion.KeepAt = nil, nil
	}
	switch applies := p.managed() && p.blocked == nil; {
	case entry == nil:
	case p.Entry != nil && !p.Entry.Managed() && p.Entry.Invalid == "":
		*deletion = Deletion{Delay: entry.Delay()}
	case entry.Invalid != "" || !entry.Managed():
		deletion.Allowed = false
		if entry.DeletionPolicy == settings.Keep && deletion.Policy != "" {
			deletion.Policy = settings.Keep
		}
	case applies || deletion.Policy != "":
		deletion.Policy = entry.DeletionPolicyAfter(deletion.Policy)
		deletion.Allowed, deletion.Delay = deletion.Policy == settings.Delete, entry.Delay()
	}
}

// finalize is the state Finalizing.
func (p *pool) finalize() State {
	p.noteDeletionPolicy()
	p.notePause()
	deletion := &p.record.Deletion
	afterDelay := new(metav1.NewTime(p.stamp().Add(deletion.Delay + time.Second)))
	switch p.fate = p.decideFate(); p.fate {
	case undecided:
		// The delay starts again once the instruction is clear.
		deletion.At, deletion.KeepAt = nil, nil
		p.sayFailed(v1alpha1.ReasonInvalidSettings, "the pool has no entry, and is kept until this is corrected: %s", p.Doubt.Message)
		p.interrupt()
	case deleteLater:
		deletion.At, deletion.KeepAt = cmp.Or(deletion.At, afterDelay), nil
		p.reached(deletion.At.Time)
		p.say(v1alpha1.PhaseWaiting, "the pool has left the settings: SandboxWarmPool %s and its unclaimed sandboxes will be deleted at %s, "+
			"and its template once nothing uses it; put its entry back to keep them", p.Key, deletion.At.UTC().Format(time.RFC3339))
		p.reason = v1alpha1.ReasonPendingDeletion
		p.note(v1alpha1.Unhealthy, p.message)
		p.interrupt()
	case keepLater:
		deletion.At, deletion.KeepAt = nil, cmp.Or(deletion.KeepAt, afterDelay)
		p.reached(deletion.KeepAt.Time)
		p.say(v1alpha1.PhaseWaiting, "the pool has left the settings, and is no longer rolled: its lock, history and PoolRollout "+
			"will be removed at %s; put its entry back to keep them", deletion.KeepAt.UTC().Format(time.RFC3339))
		p.interrupt()
	case keep:
		p.interrupt()
		p.handBack(p.TemplateNames()...)
	case deleteNow:
		p.stopStep("the pool is being deleted")
		p.releaseLent()
		p.deletePool()
	}
	return Finalizing
}

// deletePool empties the pool first. The garbage collector would do that too, but might take a member that has just been claimed.
func (p *pool) deletePool() {
	if p.Pool != nil && p.Pool.Replicas > 0 {
		p.removal = EmptyPool{}
		return
	}
	if p.move(Delete, p.members...); len(p.members)+len(p.canaries) > 0 {
		return
	}
	p.retire = p.TemplateNames()
	if p.Pool != nil && !p.Pool.Deleting {
		p.removal = DeletePool{}
	}
}

// lettingGo reports whether nothing more will be said about the pool.
func (p *pool) lettingGo() bool { return p.fate == keep || p.fate == deleteNow }

// lastActions take our marks away, once nothing else is left to do. The record goes last, because it remembers what is.
func (p *pool) lastActions() (actions []Action) {
	for _, lock := range p.Locks {
		actions = append(actions, RemoveLock{secretOf(lock)})
	}
	switch rollout := p.Rollout; {
	case rollout == nil || !p.namespaceActive():
	case rollout.Ours:
		actions = append(actions, DeleteRollout{})
	case rollout.Gated || rollout.Status.Phase != "":
		actions = append(actions, SaveStatus{Status: &v1alpha1.PoolRolloutStatus{}})
	}
	return append(actions, Forget{})
}

// TemplateUse is what still needs a template that we have retired.
type TemplateUse struct {
	// Pools counts those that point at it, want it or may go back to it.
	Pools     int
	Sandboxes int
	// Pods counts those of claimed sandboxes, which run on through their grace period after the Sandbox is gone.
	Pods int
}

// MayDeleteTemplate reports whether a template can go. The NetworkPolicy of every sandbox that was built from it goes with it.
func MayDeleteTemplate(template *snapshot.Template, use TemplateUse) bool {
	retired := template.Role == v1alpha1.RoleRetired || template.Role == v1alpha1.RolePreflight
	return retired && template.TrackedBy == "" && !template.Deleting && use == TemplateUse{}
}

// Orphan returns the write for a Sandbox that we had set aside, lent or moved when an orphaning delete took its pool, or nil.
func Orphan(sandbox *snapshot.Sandbox) *MoveMember {
	switch {
	case sandbox.Pool != "" || sandbox.Claimed:
	case sandbox.Lent && sandbox.Deleting:
		return &MoveMember{Release, sandbox}
	case sandbox.Ownerless && !sandbox.Deleting && (sandbox.Lent || sandbox.SetAside() || sandbox.Canary()):
		return &MoveMember{Delete, sandbox}
	}
	return nil
}

package rollout

import (
	"cmp"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Leaving is what is known of a pool that has no entry any more.
type Leaving struct {
	Deletion record.Deletion
	// Pool is nil where the SandboxWarmPool does not exist.
	Pool *snapshot.Pool
	// Listed is true if the ModuleConfig has had an entry for the pool since the operator started, even a refused one.
	Listed bool
	// Mistake is set where the entry may be missing by mistake.
	Mistake *catalog.Mistake
	Module  ModuleState
}

// Outcome is what becomes of such a pool.
type Outcome int

// The outcomes.
const (
	// KeepNow takes our marks away, and leaves the pool running.
	KeepNow Outcome = iota + 1
	// KeepLater does that after the deletionDelay. Until then the record stays and the lock is true, because the entry may come back.
	KeepLater
	// Undecided keeps both while the entry may be missing by mistake.
	Undecided
	// DeleteLater deletes the pool after the deletionDelay.
	DeleteLater
	DeleteNow
	// goOnLater is for a pool that has an entry without the part that has gone. Leaving does not know of that.
	goOnLater
)

// Outcome is the one place that says whether a pool is deleted. The plugin's `plan` asks it too.
func (l Leaving) Outcome() Outcome {
	deletable := l.Deletion.Allowed && (l.Pool == nil || l.Pool.Ours())
	// A mistake always holds up a deletion. One that is likely to be about this pool also keeps its lock and record.
	likelyMistake := l.Mistake != nil && !l.Mistake.OnlyDeletion && l.Pool != nil
	mayBeMistake := likelyMistake || (l.Mistake != nil && deletable)
	switch {
	case l.Module == Disabled && deletable && (l.Listed || l.Deletion.At != nil):
		// The ModuleConfig says `enabled: false`, and the pool has an entry that allows it, or is due to be deleted already.
		return DeleteNow
	case l.Module != Running:
		return KeepNow
	case mayBeMistake:
		return Undecided
	case deletable:
		return DeleteLater
	}
	return KeepLater
}

// DeletionAfter returns what a managed entry says for the day that it is gone, given what held before.
// One that is invalid, or was refused, can forbid a deletion but cannot allow one.
func DeletionAfter(deletion record.Deletion, entry *settings.Pool) record.Deletion {
	if entry.Invalid == "" && entry.Managed() {
		deletion.Policy = entry.DeletionPolicyAfter(deletion.Policy)
		deletion.Allowed, deletion.Delay = deletion.Policy == settings.Delete, entry.Delay()
		return deletion
	}
	deletion.Allowed = false
	if entry.DeletionPolicy == settings.Keep && deletion.Policy != "" {
		deletion.Policy = settings.Keep
	}
	return deletion
}

// noteDeletion stores what the pool's last entry says. Only one that we have applied makes a pool ours to delete.
func noteDeletion(p *pool, applied bool) {
	deletion, entry := &p.record.Deletion, cmp.Or(p.LastEntry, p.Entry)
	if p.Entry != nil {
		deletion.At, deletion.KeepAt = nil, nil
	}
	switch {
	case entry == nil:
	case p.validEntry() && !p.Entry.Managed():
		*deletion = record.Deletion{Delay: entry.Delay()}
	case p.Entry != nil && !p.Entry.Managed() && *deletion == record.Deletion{}:
		// Its first entry is invalid.
		deletion.Delay = entry.Delay()
	case applied || deletion.Policy != "":
		*deletion = DeletionAfter(*deletion, entry)
	}
}

// TemplateUse is what still needs a template that we have retired.
type TemplateUse struct {
	// Pools counts those that point at it, want it or may go back to it.
	Pools     int
	Sandboxes int
	// Pods counts those that run on through their grace period after the Sandbox is gone.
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

package rollout

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// A guarded pool rolls as a managed one does. Its source is its team's template in place of the settings', and its
// SandboxWarmPool is never written.

// blockerOfGuardedPool keeps an annotation from writing any template but a copy of ours that nobody else needs.
func (p *pool) blockerOfGuardedPool() *blocker {
	entry := p.Entry
	refuse := func(why string) *blocker {
		return &blocker{invalid: true, message: fmt.Sprintf("SandboxTemplate %s/%s cannot be the live copy of %s, because %s: set the pool's sandboxTemplateRef to a name that is not in use",
			p.Key.Namespace, entry.TemplateName, entry.Guard, why)}
	}
	if live := p.live; live != nil && (live.CopyOf == "" || live.TrackedBy != "" || live.Role == v1alpha1.RoleManaged) {
		return refuse("it is someone else's")
	}
	for _, peer := range p.group {
		switch theirs := peer.Entry; {
		case peer == p || theirs == nil || theirs.Guard == entry.Guard:
		case theirs.Guard == entry.TemplateName && p.live == nil:
			return refuse("it is the source of pool " + peer.Key.Name)
		case theirs.TemplateName != entry.TemplateName || (p.live != nil && p.live.CopyOf == entry.Guard):
		default:
			return refuse("pool " + peer.Key.Name + " wants other content in it")
		}
	}
	if entry.Revision != "" && entry.Revision != entry.Source.Name {
		return p.awaitOwner(entry.Guard, entry.Source.Name)
	}
	return nil
}

// seed returns the revision that a pool had passed before its guard was turned on, until the live copy has been made from it.
func (p *pool) seed() *v1alpha1.Grant {
	good, applied := p.record.LastGood, p.record.Applied
	if !p.guarded() || (applied != nil && applied.Template == p.Entry.TemplateName) {
		return nil
	}
	if good != nil && (p.live == nil || p.live.Role != v1alpha1.RoleGuarded) {
		return &v1alpha1.Grant{Source: good.Revision.Content, Name: good.Revision.Name, Content: good.Revision.Content, Since: metav1.NewMicroTime(good.At.Time)}
	}
	return nil
}

// forgetOtherTemplates keeps a guarded pool from ever going back to, and so writing, any template but its live copy.
func (p *pool) forgetOtherTemplates() {
	record, live := p.record, p.Entry.TemplateName
	if applied := record.Applied; applied != nil && applied.Template != live {
		p.leaveTemplate(applied.Template)
		record.Applied, record.Granted = nil, nil
	}
	if good := record.LastGood; good != nil && good.Revision.Template != live {
		record.LastGood = nil
	}
}

// takeSeed makes the target, which is the seed under the live copy's name, the last good revision. Like any that has been applied, it is written at once.
func (p *pool) takeSeed() {
	passed := v1alpha1.Passed{Revision: *p.target, At: p.Record.LastGood.At, Grant: p.record.Granted}
	p.record.LastGood, p.record.Applied = &passed, p.target
}

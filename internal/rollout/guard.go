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
	// A copy that was handed back at an uninstall has no mark. It is taken again, unless someone has written its spec since.
	handedBack := p.live != nil && p.live.Unowned && p.live.Role == ""
	if live := p.live; live != nil && ((live.CopyOf == "" && !handedBack) || live.TrackedBy != "" || live.Role == v1alpha1.RoleManaged) {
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

// needsSeed reports whether the pool's guard has just been turned on. Claims fail until its live copy exists.
func (p *pool) needsSeed() bool {
	applied := p.record.Applied
	return p.guarded() && (applied == nil || applied.Template != p.Entry.TemplateName) && (p.live == nil || p.live.Role != v1alpha1.RoleGuarded)
}

// seedsFromPool reports whether only the pool itself can show what it was serving.
func (p *pool) seedsFromPool() bool {
	hasServed := p.Repointed || len(p.Claims) > 0 || p.count(func(m Member) bool { return m.Ready }) > 0
	return p.needsSeed() && p.record.LastGood == nil && p.live == nil && hasServed
}

// seed returns what the pool served before its guard was turned on, until the live copy has been made from that.
func (p *pool) seed() *v1alpha1.Grant {
	if good := p.record.LastGood; good != nil && p.needsSeed() {
		return &v1alpha1.Grant{Source: good.Revision.Content, Name: good.Revision.Name, Content: good.Revision.Content, Since: metav1.NewMicroTime(good.At.Time)}
	}
	if content := p.Seed.Content; content != "" && p.seedsFromPool() {
		return &v1alpha1.Grant{Source: content, Name: p.Entry.Guard, Content: content, Since: metav1.NewMicroTime(p.stamp().Time)}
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

// takeSeed has the target, which is the seed under the live copy's name, written at once. The pool can go back to it,
// unless it is the source as it is now and nothing has shown that it boots: that gets its checks like any edit.
func (p *pool) takeSeed() {
	grant := p.record.Granted
	grant.Name, p.record.Applied = p.target.Name, p.target
	if p.Record.LastGood != nil || p.Seed.Booted || grant.Source != p.Entry.Source.ID {
		p.record.LastGood = &v1alpha1.Passed{Revision: *p.target, At: metav1.NewTime(grant.Since.Time), Grant: grant}
	}
}

package controller

import (
	"cmp"
	"context"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// noteFormerTemplate remembers what a pool pointed at when its guard is turned on. Either row may be nil.
func (c *Controller) noteFormerTemplate(pool key, before, after *snapshot.Pool) {
	switch {
	case before == nil || after == nil || before.UID != after.UID:
		delete(c.formerTemplates, pool)
	case before.Template != after.Template:
		delete(c.formerTemplates, pool)
		if former := c.cache.Templates.Get(sibling(pool, before.Template)); former != nil {
			c.formerTemplates[pool] = former
		}
	}
}

// newestBuilt returns the pool's newest Ready member or, where claims have taken them all, the newest that they took. It may be nil.
func (p *pass) newestBuilt() (newest *snapshot.Sandbox) {
	consider := func(sandbox *snapshot.Sandbox) {
		serves := sandbox != nil && sandbox.Ready && !sandbox.Deleting && !sandbox.Canary()
		if serves && (newest == nil || sandbox.Created > newest.Created) {
			newest = sandbox
		}
	}
	for _, member := range p.observed.Members {
		consider(member.Sandbox)
	}
	if newest != nil || p.observed.Pool.Replicas == 0 {
		return newest
	}
	for _, claim := range p.observed.Claims {
		// A cold one may have the claim's variables.
		if !claim.StartedCold() {
			consider(p.cache.Sandboxes.Get(p.at(claim.Sandbox)))
		}
	}
	return newest
}

// readSeed finds what a pool served before its guard: the template of its newest sandbox, or else the one that it pointed at.
func (p *pass) readSeed(ctx context.Context) error {
	newest := p.newestBuilt()
	var former, named *snapshot.Template
	p.locked(func() { former = p.formerTemplates[p.key] })
	if newest != nil {
		named = p.cache.Templates.Get(p.at(newest.Template))
	}

	var content settings.Content
	switch {
	case newest == nil && former == nil:
		return nil
	case newest == nil || builtFrom(newest, former):
		content = former.Content
	case builtFrom(newest, named):
		content = named.Content
	default:
		// Its template has been edited since.
		member, err := p.Client.Find(ctx, agentsandbox.Sandbox, newest.Namespace, newest.Name)
		if member == nil {
			return cmp.Or(err, kube.ErrChanged)
		}
		content.Template.Spec = revision.SpecOfMember(p.observed.Entry.Source.Spec, tree.Object(member.Object, "spec"))
	}
	p.locked(func() {
		p.tracked.seed = rollout.Seed{Content: content.ID(), Booted: newest != nil}
		p.tracked.contents[content.ID()] = content
	})
	return nil
}

// builtFrom reports whether a sandbox is current for a template, which may be nil.
func builtFrom(member *snapshot.Sandbox, template *snapshot.Template) bool {
	if template == nil {
		return false
	}
	if member.Claimed {
		return member.Sum.String() == template.Revision.Sum
	}
	fingerprint, _ := revision.Judge{Live: &template.Revision}.Fingerprint(member.Built.Value())
	return fingerprint == template.Revision.Fingerprint
}

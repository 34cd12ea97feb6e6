package controller

import (
	"cmp"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/canary"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// recentClaims is a pool's last claims on one revision. It starts again with the next, whose health is its own.
type recentClaims struct {
	canary.Recent
	// fingerprint is the live template's. It is empty until the caches have been asked.
	fingerprint string
}

// recent begins with the claims that are in the caches, if they are of the live revision. The caller holds the mutex.
func (p *pass) recent() canary.Recent {
	t, live := p.tracked, p.liveTemplate(p.key)
	if live == nil || !p.loadedIn(p.key.Namespace) || t.recent.fingerprint == live.Revision.Fingerprint {
		return t.recent.Recent
	}
	atStart := t.recent.fingerprint == ""
	t.recent = recentClaims{fingerprint: live.Revision.Fingerprint}
	if !atStart {
		return nil
	}
	var since int64
	if good := p.recordOf(p.key, t).LastGood; good != nil {
		since = good.At.Unix()
	}
	claims := p.cache.Claims.Of(p.key)
	slices.SortFunc(claims, func(a, b *snapshot.Claim) int { return cmp.Compare(a.Created, b.Created) })
	for _, claim := range claims {
		sandbox := p.cache.Sandboxes.Get(p.at(claim.Sandbox))
		if sandbox != nil && sandbox.Claimed && sandbox.Template == live.Name && claim.Created >= since {
			t.recent.Recent = t.recent.With(sandbox, claim.Created)
		}
	}
	return t.recent.Recent
}

// noteClaimed takes a change of a Sandbox that is or was claimed. One of the rows may be nil.
func (c *Controller) noteClaimed(at key, before, after *snapshot.Sandbox) {
	pools := c.groups.Pools(sibling(at, cmp.Or(after, before).Template))
	isNew := after != nil && (before == nil || !before.Claimed)
	for _, pool := range pools {
		t := c.tracked[pool]
		if t == nil {
			continue
		}
		if isNew && c.claimedFrom(pool, before, after) {
			t.recent.Recent = t.recent.With(after, time.Now().Unix())
		}
		t.recent.Recent = t.recent.After(before, after)
	}
}

// claimedFrom takes a cold start whose claim is not in the cache yet for one of each pool that builds from its template.
func (c *Controller) claimedFrom(pool key, before, after *snapshot.Sandbox) bool {
	if before != nil {
		return before.Pool == pool.Name
	}
	if claim := c.cache.Claims.Get(after.Key()); claim != nil {
		return claim.Pool == pool.Name
	}
	live := c.liveTemplate(pool)
	return live != nil && live.Name == after.Template && time.Since(time.Unix(after.Created, 0)) < time.Minute
}

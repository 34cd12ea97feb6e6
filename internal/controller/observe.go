package controller

import (
	"cmp"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/cache"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// pass is one pool in one reconcile.
type pass struct {
	*Controller
	key     key
	tracked *tracked
	// read lists the live reads that have been made, and listed holds the members that one of them found.
	read   rollout.Reads
	listed []*snapshot.Sandbox
	// recounting is true once it has been the pool's time for writes that nothing rests on.
	recounting bool

	// These are from the last decision.
	observed     *rollout.Observed
	seen         map[string]*snapshot.Template
	storedRecord *snapshot.Record
	decision     rollout.Decision
}

// passes returns one for each pool of a group, or none if the pool is not tracked.
func (c *Controller) passes(pool key) []*pass {
	var group []*pass
	for _, member := range c.groups.Of(pool) {
		if t := c.tracked[member]; t != nil {
			group = append(group, &pass{Controller: c, key: member, tracked: t})
		}
	}
	return group
}

// decide observes a group in the caches and decides about it. The caller holds the mutex.
func (c *Controller) decide(group []*pass) {
	observed := rollout.Group{Now: time.Now(), Templates: map[string]*snapshot.Template{}}
	panicked := c.panicIn(group)
	for _, p := range group {
		if panicked == "" {
			p.observed = p.observe(observed.Now)
		} else {
			p.observed = p.observeAfterPanic(panicked)
		}
		p.seen = observed.Templates
		p.storedRecord = c.storedRecordOf(p.key)
		observed.Pools = append(observed.Pools, p.observed)
		since := p.noteAwake(observed.Now)
		if since.After(observed.AwakeSince) {
			observed.AwakeSince = since
		}
		for _, name := range p.observed.TemplateNames() {
			if template := c.cache.Templates.Get(p.at(name)); template != nil {
				observed.Templates[name] = template
			}
		}
	}
	for i, decision := range rollout.Decide(observed) {
		group[i].decision = decision
		group[i].noteLock()
	}
}

func (p *pass) observe(now time.Time) *rollout.Observed {
	t := p.tracked
	o := &rollout.Observed{
		Key: p.key, Entry: t.entry, LastEntry: t.lastEntry, Module: p.module,
		Catalog: t.found, Policy: p.cache.Policies.Get(p.key).Edition(), OperatorNamespace: p.Namespace,
		Stored:       p.recordOf(p.key, t),
		RecordStored: len(p.cache.Records.Of(p.key)) == 1 && t.record != nil && t.record.Format == record.Format,
		Repointed:    p.formerTemplates[p.key] != nil, Seed: t.seed, Offer: rollout.OfferTo(t.entry, p.stageOf),
		PoolRollout: p.cache.Rollouts.Get(p.key), Namespace: p.namespace(p.key.Namespace), Pool: p.cache.Pools.Get(p.key),
		Locks: p.cache.Locks.Of(p.key), GaugeRaised: t.gaugeRaised, Report: t.report,
		Read: p.read, Checked: t.checked, LockCheck: t.lockCheck, Diagnosis: t.diagnosis, RestartsReadAt: t.restartsReadAt,
		Receivers: p.settings.Notifications, Delivered: p.notifier.Delivered(p.key),
		Promoted: p.promoter.Report(p.key), Shard: p.Shard,
		Claims: p.cache.Claims.Of(p.key), ClaimedReport: t.claimed, Config: t.config.read, Refused: t.config.refused, Booted: t.booted,
		Outage: t.outage, Recent: p.recent(),
		Loading: !p.loadedIn(p.key.Namespace), LastError: t.failed, BackingOff: t.failed != "" && now.Before(t.retryAt),
		Unavailable: cmp.Or(p.unavailable, p.cache.Unavailable()),
		Unreadable:  cmp.Or(p.cache.Unreadable(p.key.Namespace), t.recordError),
	}
	if o.Checked.Checksum == "" && o.Stored.Checked != nil {
		o.Checked.Checked = *o.Stored.Checked
	}
	if p.budget != nil {
		o.Share = p.budget.Share(p.key)
	}
	if t.found.Lost == catalog.PartEntry || (t.entry == nil && len(o.Stored.Parts) == 0) {
		o.Mistake = p.mistakeAbout(p.key)
	}

	o.Members = p.members()
	o.Claimed = p.cache.Sandboxes.List(cache.ByClaimedTemplate, p.at(o.LiveName()))
	if tally := p.tallies[p.key]; tally != nil {
		o.Tally = tally.CanaryCounts
		o.ClaimedCanaries = p.cache.Sandboxes.List(cache.ByClaimedTemplate, p.at(tally.SidePool))
	}
	for name := range p.cache.Preflights(p.key) {
		if o.Preflights == nil {
			o.Preflights, o.Sides = map[string]rollout.PreflightObjects{}, map[string]rollout.SidePool{}
		}
		if side, found := p.sidePool(p.at(name)); found {
			o.Sides[name] = side
		} else {
			o.Preflights[name] = p.withoutGate(p.preflightObjects(p.at(name)))
		}
	}
	return o
}

func (c *Controller) preflightObjects(at key) (objects rollout.PreflightObjects) {
	if template := c.cache.Templates.Get(at); template != nil && template.Role == v1alpha1.RolePreflight && !template.Deleting {
		objects.Template = template
	}
	if pool := c.cache.Pools.Get(at); pool != nil && pool.Role == v1alpha1.RolePreflight && !pool.Deleting {
		objects.Pool = pool
		objects.Claim = c.cache.Claims.Get(at)
		if claimed := c.cache.Sandboxes.Get(at); claimed != nil && claimed.Claimed && !claimed.Deleting {
			objects.Sandbox = claimed
		}
		objects.Members = c.cache.Sandboxes.Members(at, nil)
		for _, sandbox := range objects.Members {
			if !sandbox.Deleting && (objects.Sandbox == nil || oldestFirst(sandbox, objects.Sandbox) < 0) {
				objects.Sandbox = sandbox
			}
		}
	}
	return objects
}

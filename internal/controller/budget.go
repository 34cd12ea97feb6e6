package controller

import "github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"

// startBudget counts the replacements that an earlier operator left under way.
func (c *Controller) startBudget() {
	c.budget = fleet.NewBudget(c.inFlight(c.serves))
	c.setQuota(c.sharding.agreed.Quota(c.Shard, c.settings.MaxConcurrentReplacements))
	c.wakeSharding()
}

// inFlight counts the replacements that are under way in some namespaces, and looks after the Sandboxes that bear our marks there.
func (c *Controller) inFlight(in func(namespace string) bool) map[key]int {
	inFlight := map[key]int{}
	for pool := range c.cache.KnownPools() {
		if preflights := len(c.cache.Preflights(pool)); preflights > 0 && in(pool.Namespace) {
			inFlight[pool] = preflights
		}
	}
	for _, sandbox := range c.cache.Sandboxes.All() {
		if !in(sandbox.Namespace) {
			continue
		}
		c.noteMarks(sandbox)
		if sandbox.SetAside() && sandbox.Pool != "" && !sandbox.Deleting {
			inFlight[sibling(sandbox.Key(), sandbox.Pool)]++
		}
	}
	return inFlight
}

// countArrivals counts the replacements that another operator has left under way.
func (c *Controller) countArrivals(last *served) {
	if last == nil || c.budget == nil {
		return
	}
	arrived := func(namespace string) bool { return last.owners[namespace] != c.Shard && c.serves(namespace) }
	for pool, inFlight := range c.inFlight(arrived) {
		c.enqueue(c.budget.Found(pool, inFlight)...)
	}
}

func (c *Controller) reservedIn(namespace string) int {
	if c.budget == nil {
		return 0
	}
	_, reserved := c.budget.Total(func(pool key) bool { return pool.Namespace == namespace })
	return reserved
}

// setQuota applies our part of maxConcurrentReplacements. The caller holds the mutex.
func (c *Controller) setQuota(quota int) {
	c.sharding.quota = quota
	if c.budget == nil {
		return
	}
	if !c.sharded() {
		quota = c.settings.MaxConcurrentReplacements
	}
	c.enqueue(c.budget.SetLimit(quota)...)
}

// noteRequest tells the other operators when what our pools want together has changed.
func (c *Controller) noteRequest() {
	if !c.sharded() {
		return
	}
	request, reserved := c.budget.Total(func(key) bool { return true })
	stored := c.sharding.agreed.Operators[c.Shard]
	hasSpareQuota := stored.Quota > max(reserved, c.sharding.quota)
	if stored.Want != request.Want || stored.Priority != request.Priority || hasSpareQuota {
		c.wakeSharding()
	}
}

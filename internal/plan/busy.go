package plan

import (
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// feedsClaims tells the unready members that a roll lets finish booting.
//
// Take a pool of 15 with a 5 s boot and two claims a second: 10 members are always
// booting, and 5 are Ready. Deleting those 10 for being stale would leave 5 s in
// which none gets Ready, and half the claims of that time would start cold.
func (p *planner) feedsClaims() func(Member) bool {
	var newest *snapshot.Sandbox
	for _, sandbox := range p.Claimed {
		if sandbox.Ready && (newest == nil || sandbox.Created > newest.Created) {
			newest = sandbox
		}
	}
	if newest == nil || p.memory.Passed == nil || p.urgent() {
		return func(Member) bool { return false }
	}
	// Both times are cut to the second.
	boot := time.Duration(newest.ReadySince-newest.Created+1) * time.Second
	limit := min(2*boot, p.Entry.Strategy.Deadline()/4)
	return func(m Member) bool {
		return !m.Ready && !m.Troubled && !m.SetAside() && m.Fingerprint == p.memory.Passed.Revision.Fingerprint && p.age(m.Sandbox) < limit
	}
}

// rampSeconds is how long the window of a pool that has claimed sandboxes takes to open in full.
const rampSeconds = 5

// ramp spreads the first wave, whose creations would otherwise hold up the claims that arrive with them.
// A surge of 10 is 2 in the roll's first second, 4 in its next, and so on.
func (p *planner) ramp(w window) window {
	if len(p.Claimed) > 0 {
		second := min(max(1, int(p.Now.Sub(p.memory.Rollout.LiveAt.Time).Seconds())+1), rampSeconds)
		w.surge = (w.surge*second + rampSeconds - 1) / rampSeconds
	}
	return w
}

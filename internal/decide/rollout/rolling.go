package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// rampSeconds is how long the window of a pool that has claimed sandboxes takes to open in full.
const rampSeconds = 5

// rolling replaces stale members, until none is left and the revision is proven.
type rolling struct {
	*pool
	out      *output
	deadline deadline
	members  replacer
	causes   diagnoser
	tags     tags
	template templateKeeper
}

func (s rolling) run() (record.State, *record.Failure) {
	rollout := s.record.Rollout
	if !s.builds(s.target) {
		rollout.LiveAt, rollout.Edition = nil, ""
		return record.Applying, nil
	}
	noteEdition(s.pool)
	old, available, claimedAt := s.count(s.old), s.count(s.availableNew(s.old)), s.lastGoodClaim()
	rollout.Booted = rollout.Booted || available > 0 || claimedAt > 0
	if s.lacksProof() {
		rollout.LiveAt, rollout.Edition = nil, ""
		return record.Preflight, nil
	}
	full := available >= s.replicas
	proven := (full || claimedAt > 0 || (rollout.Previewed && available > 0)) && !s.causes.awaitsSurvivor()
	// Even an empty pool is locked first, so that its lock is never open at the old revision while it waits for the new.
	lockedFirst := s.Stored.Locked || s.restarting()
	pinned := s.tags.ofMembers()
	if old+len(s.canaries) == 0 && proven && lockedFirst && pinned && !s.sideOf(s.liveRevision()).held() {
		return record.Verifying, nil
	}

	if s.replaces() {
		s.deadline.track(old, available, claimedAt)
		if failed := s.judge(available); failed != nil {
			return record.Failed, failed
		}
	}
	s.out.say(v1alpha1.PhaseRolling, "%d of %d new members are Ready; %s left",
		min(available, s.replicas), s.replicas, counted(old, "old member"))
	if full && s.causes.awaitsSurvivor() {
		s.out.add("a Pod has exited, so one of these has to live for longer than it did")
	}
	if s.Pool.UpdateStrategy == agentsandbox.Recreate {
		s.out.add("the pool's own updateStrategy is Recreate, which empties it: set OnReplenish to avoid the dip")
	}
	s.template.wantTarget()
	s.replace()
	return record.Rolling, nil
}

// lacksProof reports whether a first install has been scaled to 0 before any of its members booted.
func (s rolling) lacksProof() bool {
	rollout := s.record.Rollout
	return s.replicas == 0 && s.ownsTemplate() && !rollout.Booted && !rollout.Repairs() && s.runsPreflight(s.target)
}

func (s rolling) judge(available int) *record.Failure {
	// One sandbox that fails among others that work may be its node's fault.
	failed := s.causes.ofMembers(s.old)
	if failed != nil && (available == 0 || (s.causes.podsKeepExiting() && s.causes.awaitsSurvivor())) {
		return failed
	}
	return cmp.Or(breaker{s.pool}.tripped(), s.deadline.missed())
}

func (s rolling) replace() {
	s.members.releaseLent()
	s.causes.replaceLostPod()
	if !s.replaces() {
		s.out.add("the mode is Observe, so only claims replace them")
		s.deadline.stop()
		s.members.putBack()
	} else if suspect := (breaker{s.pool}).suspect(); suspect != nil {
		s.probe(*suspect)
	} else {
		s.record.Rollout.Probes = 0
		s.members.replace(s.old, s.ramp(s.members.window(s.record.Rollout.Booted)))
	}
}

// probe replaces the breaker's suspect, by the usual rules.
func (s rolling) probe(suspect Member) {
	if s.paused() {
		s.members.holdWave()
		return
	}
	s.deadline.run()
	inFlight, isSuspect := s.count(Member.SetAside), func(m Member) bool { return m.UID == suspect.UID }
	if s.olderThan(suspect.Sandbox, probeAge) {
		old, ready := func(m Member) bool { return isSuspect(m) || m.SetAside() }, func(m Member) bool { return m.Ready }
		slid := s.members.window(s.record.Rollout.Booted).slide(s.claimable, old, ready)
		s.members.slide(slid)
		inFlight = slid.inFlight
		if !suspect.SetAside() && slices.ContainsFunc(slices.Concat(slid.SetAside, slid.Delete), isSuspect) {
			s.record.Rollout.Probes++
		}
	}
	s.members.ask(inFlight, inFlight+1)
}

// ramp spreads the first wave, whose creations would otherwise hold up the claims that arrive with them.
// A surge of 10 is 2 in the roll's first second, 4 in its next, and so on.
func (s rolling) ramp(w window) window {
	if len(s.Claimed) == 0 {
		return w
	}
	second := 1
	for second < rampSeconds && s.reached(s.record.Rollout.LiveAt.Add(time.Duration(second)*time.Second)) {
		second++
	}
	w.surge = (w.surge*second + rampSeconds - 1) / rampSeconds
	return w
}

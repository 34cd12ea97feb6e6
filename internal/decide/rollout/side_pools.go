package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

const (
	// lateClaimTime is how long after reading a side pool's name from the lock an application may claim from it.
	lateClaimTime = 30 * time.Second
	// busyTime is how far back the claims on a preview count as its demand.
	busyTime = time.Minute
)

// SidePool holds a blue-green pool's set of one revision. Its template has its name. Either may be nil.
type SidePool struct {
	Template *snapshot.Template
	Pool     *snapshot.Pool
	Members  []*snapshot.Sandbox
	Claims   []*snapshot.Claim
}

// sideName is by the digest, so that a claim which names a side pool never finds another revision's template behind it.
func (f *facts) sideName(revision *v1alpha1.Revision) string {
	return checksum.Name(f.Key.Name, "rev-", revision.Digest)
}

func (f *facts) sideOf(revision *v1alpha1.Revision) SidePool {
	if len(f.Sides) == 0 {
		return SidePool{}
	}
	return f.Sides[f.sideName(revision)]
}

func (s SidePool) replicas() int { return cmp.Or(s.Pool, &snapshot.Pool{}).Replicas }

// held is true while it points at no template, so that agent-sandbox does not refill it.
func (s SidePool) held() bool { return s.Pool != nil && s.Pool.Template != s.Pool.Name }

// ready returns none where someone has edited the template. The oldest come first.
func (s SidePool) ready() []*snapshot.Sandbox {
	if !isAsWritten(s.Template) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Members), func(m *snapshot.Sandbox) bool { return !m.Ready || m.Deleting })
}

// sidePools keeps the preview and the previous set, and removes the side pools that nothing needs.
type sidePools struct {
	*pool
	out      *output
	deadline deadline
	members  replacer
	causes   diagnoser
}

// fill grows a revision's set within the pool's share of maxConcurrentReplacements, until it has the pool's size.
func (s sidePools) fill(revision *v1alpha1.Revision) (full bool, failed *record.Failure) {
	side := s.sideOf(revision)
	ready := side.ready()
	available := len(slices.DeleteFunc(slices.Clone(ready), func(m *snapshot.Sandbox) bool { return !s.available(m, side.Template) }))
	if side.Pool != nil && isAsWritten(side.Template) && available >= s.replicas {
		s.record.Progress.Cause = nil
		return true, nil
	}
	s.out.say(v1alpha1.PhaseRolling, "%d of %d sandboxes of %s are Ready in SandboxWarmPool %s",
		available, s.replicas, revision.Name, s.sideName(revision))
	// Claims on the preview would keep a set of just the pool's size from ever being full.
	demand := min(s.demandOn(side), s.replicas)
	goal, share := s.replicas+demand, s.Share.Size
	size := min(goal, max(side.replicas(), len(ready)+share))
	s.out.preview = &size
	if s.paused() {
		size = min(goal, side.replicas())
		s.deadline.stop()
		return false, nil
	}
	s.deadline.track(0, available, 0)
	s.deadline.noteIfStuck()
	s.members.ask(max(0, min(size-len(ready), share)), max(0, goal-len(ready)))
	if size <= len(ready) && size < s.replicas {
		s.members.waitForShare()
		return false, nil
	}
	s.deadline.run()
	if starved := s.starved(); starved != nil {
		size = 0
		s.out.add("that set gives its quota back, because the pool itself needs it")
		s.causes.of(starved, nil)
		return false, s.deadline.missed()
	}
	failed = s.diagnose(side)
	if failed != nil && (available == 0 || s.causes.podsKeepExiting()) {
		return false, failed
	}
	if s.deadline.overdue() && demand > 0 && s.trouble() == nil && s.record.Rollout.Booted {
		// Claims take its sandboxes as fast as they boot. What the switch leaves is rolled.
		return true, nil
	}
	return false, s.deadline.missed()
}

func (s sidePools) demandOn(side SidePool) (claims int) {
	for _, claim := range side.Claims {
		if !s.reached(time.Unix(claim.Created, 0).Add(busyTime)) {
			claims++
		}
	}
	return claims
}

// starved returns a refill or a cold start of the pool that may be waiting for the quota which a set has used up, or nil.
func (s sidePools) starved() (waiting *snapshot.Sandbox) {
	if last := s.record.Progress.LastCause; last == nil || last.Reason != diagnosis.Quota {
		return nil
	}
	for _, member := range s.claimable {
		if member.Troubled {
			waiting = firstToDiagnose(waiting, member.Sandbox)
		}
	}
	for _, claimed := range s.Claimed {
		if claimed.Broken && claimed.Troubled && !claimed.WasReady && claimed.Created >= s.record.Rollout.StartedAt.Unix() {
			waiting = firstToDiagnose(waiting, claimed)
		}
	}
	return waiting
}

func (s sidePools) diagnose(side SidePool) *record.Failure {
	var unready *snapshot.Sandbox
	for _, member := range side.Members {
		if !member.Ready && !member.Deleting {
			unready = firstToDiagnose(unready, member)
		}
	}
	var unbuilt *snapshot.Template
	if len(side.Members) < side.replicas() {
		unbuilt = side.Template
	}
	failed := s.causes.of(unready, unbuilt)
	s.causes.replaceLostPod()
	return failed
}

// next returns the revision that the pool is on its way to, if that has a set or is to get one. Otherwise it returns nil.
func (s sidePools) next() *v1alpha1.Revision {
	rollout := s.record.Rollout
	if rollout == nil || s.out.lettingGo || (s.validEntry() && !s.blueGreen()) {
		return nil
	}
	next := &rollout.Target
	if rollout.Failure != nil {
		next = rollout.RollbackTo()
	}
	if next == nil || s.builds(next) {
		return nil
	}
	if s.out.preview != nil || s.sideOf(next).replicas() > 0 || (rollout.Previewed && rollout.Failure == nil) {
		return next
	}
	return nil
}

// previous returns the revision that the pool has left and keeps, or nil.
func (p *pool) previous() *v1alpha1.Revision {
	if kept := p.record.Kept; kept != nil && !p.builds(&kept.Revision) {
		return &kept.Revision
	}
	return nil
}

// noteKept ends the previous set's time. There are never more than two sets, so the next preview ends it too.
func (s sidePools) noteKept() {
	kept, rollout := s.record.Kept, cmp.Or(s.record.Rollout, &record.Rollout{})
	if kept == nil {
		return
	}
	if kept.Since == nil && !slices.Contains([]record.State{record.Applying, record.Rolling, record.Verifying}, rollout.State) {
		kept = &record.Kept{Revision: kept.Revision, Since: s.stamp()}
	}
	keepFor := time.Duration(0)
	if s.blueGreen() {
		keepFor = s.Entry.Strategy.BlueGreen.KeepPrevious
	}
	over := keepFor == 0 || (kept.Since != nil && s.reached(kept.Since.Add(keepFor)))
	needsRoom := (s.out.preview != nil && s.state != record.Applying) ||
		(s.state == record.Preflight && s.troubledBy(diagnosis.Quota, diagnosis.Unschedulable))
	switch {
	case s.out.lettingGo, over && s.validEntry(), over && s.Entry == nil:
		kept = nil
	case s.builds(&kept.Revision) && rollout.State != record.Applying:
		// The pool is back on it.
		kept = nil
	case needsRoom && cmp.Or(rollout.RollbackTo(), &rollout.Target).Digest != kept.Revision.Digest:
		kept = nil
	}
	s.record.Kept = kept
}

// finish says, in any state, what each side pool is to be.
func (s sidePools) finish() {
	s.noteKept()
	wanted := map[string]WriteSidePool{}
	want := func(revision *v1alpha1.Revision, replicas int, held bool) {
		name := s.sideName(revision)
		wanted[name] = WriteSidePool{Name: name, Revision: new(*revision), Replicas: replicas, Held: held}
	}
	s.out.switching = switcher{s.pool, s.out}.run()
	if kept := s.record.Kept; kept != nil && s.previous() == nil {
		// Its NetworkPolicy has to be there before the first member arrives.
		want(&kept.Revision, 0, false)
	} else if kept != nil {
		want(&kept.Revision, s.replicas, s.out.switching)
	}
	if next := s.next(); next != nil {
		size := min(s.replicas, s.sideOf(next).replicas())
		if s.record.Rollout.Previewed {
			size = s.replicas
		}
		want(next, *cmp.Or(s.out.preview, &size), s.out.switching)
	}
	if s.out.switching {
		want(s.liveRevision(), s.sideOf(s.liveRevision()).replicas(), true)
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		s.keep(wanted[name])
	}
	s.out.wantedSides = wanted
}

// keep asks for the writes that a side pool needs, and has it replace the sandboxes that claims should not get.
func (s sidePools) keep(want WriteSidePool) {
	side := s.Sides[want.Name]
	want.WritesTemplate = !isAsWritten(side.Template)
	differs := want.WritesTemplate || side.Pool == nil || side.replicas() != want.Replicas || side.held() != want.Held
	if differs && (s.validEntry() || (side.Pool != nil && !want.WritesTemplate)) {
		s.out.sides = append(s.out.sides, want)
	}
	restart := s.record.Requests.RestartedAt
	for _, member := range side.Members {
		outdated := restart != nil && member.Created < restart.Unix() && s.reached(restart.Time) && !s.paused() && !want.Held
		if !member.Deleting && (outdated || (want.WritesTemplate && side.Template != nil)) {
			s.out.move(Delete, Member{Sandbox: member})
		}
	}
}

// removeUnwanted empties the other side pools. Each stays while a claim names it, or may be about to.
func (s sidePools) removeUnwanted(offered snapshot.LockState) {
	s.noteOffered(offered.PreviewPool, offered.PreviousPool)
	for _, name := range slices.Sorted(maps.Keys(s.Sides)) {
		side := s.Sides[name]
		members := slices.DeleteFunc(slices.Clone(side.Members), func(m *snapshot.Sandbox) bool { return m.Deleting })
		named := len(side.Claims) > 0 || slices.ContainsFunc(s.record.Offered, func(o record.Offered) bool { return o.Name == name })
		switch _, wanted := s.out.wantedSides[name]; {
		case wanted:
		case side.replicas() > 0 || side.held():
			s.out.sides = append(s.out.sides, WriteSidePool{Name: name})
		case len(members) > 0:
			// The garbage collector might take one that has just been claimed.
			for _, member := range members {
				s.out.move(Delete, Member{Sandbox: member})
			}
		case !named || s.out.lettingGo:
			s.out.sides = append(s.out.sides, DeleteSidePool{name})
		}
	}
}

func (s sidePools) noteOffered(names ...string) {
	var offered []record.Offered
	for _, name := range names {
		if name != "" {
			offered = append(offered, record.Offered{Name: name})
		}
	}
	for _, earlier := range s.record.Offered {
		earlier.Until = cmp.Or(earlier.Until, stored(s.now.Add(lateClaimTime)))
		if !slices.Contains(names, earlier.Name) && !s.reached(earlier.Until.Time) {
			offered = append(offered, earlier)
		}
	}
	s.record.Offered = offered
}

// offer adds to the lock the side pools that can be claimed from. None can while its members are about to move.
func (l lock) offer(state *snapshot.LockState) {
	if l.isChanging() || l.withdrawing || l.Unreadable != "" || l.Unavailable != "" {
		return
	}
	serves := func(revision *v1alpha1.Revision) bool {
		side := l.sideOf(revision)
		return side.Pool != nil && !side.held() && isAsWritten(side.Template) && !l.builds(revision)
	}
	if kept := l.previous(); kept != nil && serves(kept) {
		state.PreviousPool, state.PreviousRevision = l.sideName(kept), kept.Name
	}
	rollout := l.record.Rollout
	if rollout != nil && rollout.Previewed && rollout.Failure == nil && serves(&rollout.Target) && (l.blueGreen() || !l.validEntry()) {
		state.PreviewPool, state.PreviewRevision = l.sideName(&rollout.Target), rollout.Target.Name
	}
}

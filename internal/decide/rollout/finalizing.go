package rollout

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// finalizing carries out what deletion.go says about a pool that has left the settings.
type finalizing struct {
	*pool
	out      *output
	rollouts lifecycle
	members  replacer
	template templateKeeper
}

func (s finalizing) run() (record.State, *record.Failure) {
	noteDeletion(s.pool, false)
	notePause(s.pool)
	outcome, deletion := s.outcome(), &s.record.Deletion
	if outcome == DeleteNow {
		s.out.lettingGo = true
		s.rollouts.steps.stop("the pool is being deleted")
		s.members.releaseLent()
		s.deletePool()
		return record.Finalizing, nil
	}

	s.rollouts.interrupt()
	s.members.restoreAll()
	afterDelay := stored(s.now.Add(deletion.Delay + time.Second))
	if outcome != Undecided && outcome != DeleteLater && s.Catalog.Next != nil && s.namespaceActive() {
		outcome = goOnLater
	}
	switch outcome {
	case goOnLater:
		deletion.At, deletion.KeepAt = nil, nil
		noteParts(s.pool)
		s.out.say(v1alpha1.PhaseWaiting, "the pool's %s has gone, so it takes no new revision until %s: put that back to go on now",
			s.Catalog.Lost, spelled(cmp.Or(s.record.PartsUntil, s.stamp()).Time))
	case Undecided:
		// The delay starts again once the instruction is clear.
		deletion.At, deletion.KeepAt, s.record.PartsUntil = nil, nil, nil
		s.out.sayFailed(v1alpha1.ReasonInvalidSettings, "the pool has no entry, and is kept until this is corrected: %s", s.Mistake.Message)
	case DeleteLater:
		deletion.At, deletion.KeepAt = cmp.Or(deletion.At, afterDelay), nil
		s.wakeAt(deletion.At.Time)
		s.out.say(v1alpha1.PhaseWaiting,
			"the pool has left the settings: SandboxWarmPool %s and its unclaimed sandboxes will be deleted at %s, "+
				"and its template once nothing uses it; put its entry back to keep them", s.Key, spelled(deletion.At.Time))
		s.out.reason = v1alpha1.ReasonPendingDeletion
	case KeepLater:
		deletion.At, deletion.KeepAt = nil, cmp.Or(deletion.KeepAt, afterDelay)
		s.wakeAt(deletion.KeepAt.Time)
		left, what := "has left the settings", "its entry"
		if len(s.record.Parts) > 0 && s.Catalog.Lost != catalog.PartEntry {
			left, what = "has no guard or PoolPolicy any more", "either"
		}
		s.out.say(v1alpha1.PhaseWaiting,
			"the pool %s, and is no longer rolled: its lock, history and PoolRollout will be removed at %s; put %s back to keep them",
			left, spelled(deletion.KeepAt.Time), what)
	default:
		s.out.lettingGo = true
		s.template.handBack(s.TemplateNames()...)
	}
	return record.Finalizing, nil
}

// noteParts stores what the pool's rules are made of. A part that has gone stays in the record through the deletionDelay.
func noteParts(p *pool) {
	until := cmp.Or(p.record.PartsUntil, stored(p.now.Add(p.record.Deletion.Delay+time.Second)))
	switch {
	case p.Catalog.Lost != "" && p.Mistake != nil && !p.Mistake.OnlyDeletion:
		p.record.PartsUntil = nil
	case p.Catalog.Lost != "" && p.record.Deletion.Delay > 0 && !p.reached(until.Time):
		p.record.PartsUntil = until
		p.wakeAt(until.Time)
	default:
		p.record.Parts, p.record.PartsUntil = p.Catalog.Names, nil
	}
}

// outcome adds the time to Leaving.Outcome.
func (s finalizing) outcome() Outcome {
	leaving := Leaving{s.record.Deletion, s.Pool, s.LastEntry != nil, s.Mistake, s.Module}
	// Without agent-sandbox's kinds, nothing shows whose the pool is.
	leaving.Deletion.Allowed = leaving.Deletion.Allowed && s.Unavailable == ""
	isOver := func(end *metav1.Time) bool { return leaving.Deletion.Delay == 0 || (end != nil && s.reached(end.Time)) }
	outcome := leaving.Outcome()
	switch {
	case !s.namespaceActive(), outcome == KeepLater && isOver(leaving.Deletion.KeepAt):
		return KeepNow
	case outcome == DeleteLater && isOver(leaving.Deletion.At):
		return DeleteNow
	}
	return outcome
}

// deletePool empties the pool first. The garbage collector would do that too, but might take a member that has just been claimed.
func (s finalizing) deletePool() {
	switch {
	case s.replicas > 0:
		s.out.removal = EmptyPool{}
	case len(s.claimable)+len(s.canaries) > 0:
		s.out.move(Delete, s.claimable...)
	default:
		s.out.retire = s.TemplateNames()
		if s.poolActive() {
			s.out.removal = DeletePool{}
		}
	}
}

package rollout

import "github.com/sandbox-rollout/sandbox-rollout/internal/model/record"

// restartLive carries out a restart beside a newer revision that waits or has failed. The members are replaced by the good
// revision that is live, with no preflight: a surge costs the pool nothing if they do not boot. It reports whether it is doing so.
func (r replacer) restartLive(causes diagnoser) bool {
	asked, good := r.record.Requests.RestartedAt, r.record.Good()
	due := !asked.Equal(r.record.Restarted) && asked != nil && !r.restarting()
	if !due || !r.ownsTemplate() || !r.isLive(good) || !r.on(good) || r.paused() {
		return false
	}
	if gate := (gates{r.pool}).onCalendar(good); gate != nil && !r.restartSkipsWindow() {
		r.out.add("the restart of %s", gate.message)
		return false
	}
	old := func(m Member) bool { return m.Created < asked.Unix() }
	switch left := r.count(old); {
	case !r.reached(asked.Time):
		return false
	case left == 0:
		r.record.Restarted = asked
		r.deadline.restart()
		return false
	case r.record.Progress == nil || r.record.Progress.FewestOld < left:
		r.deadline.restart()
	}
	available := r.count(r.availableNew(old))
	r.out.add("restarting %s of %s", counted(r.count(old), "member"), good.Name)
	r.deadline.track(r.count(old), available, 0)
	causes.ofMembers(old)
	causes.replaceLostPod()
	r.replace(old, r.window(available > 0))
	return true
}

// restartSkipsWindow is true after a Secret's rotation, and after `promote`.
func (p *pool) restartSkipsWindow() bool {
	return p.record.RestartNow || p.record.Requests.PromotesRestart()
}

// restartWaits reports whether only the calendar holds a restart back.
func (p *pool) restartWaits() bool {
	unbegun := !p.record.Requests.RestartedAt.Equal(p.record.Restarted)
	if p.restarting() {
		unbegun = p.record.Rollout.Start != record.Started && p.record.Rollout.Failure == nil
	}
	return unbegun && p.validEntry() && p.target != nil && !p.restartSkipsWindow() && gates{p}.onCalendar(p.target) != nil
}

package rollout

import "github.com/sandbox-rollout/sandbox-rollout/internal/fleet"

// rollBack takes a managed pool back to its last good revision, by the rules of any roll.
func (p *pool) rollBack() State {
	back := p.record.Rollout.Failure.RollbackTo
	if back == nil || !p.ownsTemplate() || p.on(back) {
		return Failed
	}
	outlook := "The pool is going back to " + back.Name
	if cause := trouble(p.progress); cause != nil {
		outlook += ", but " + cause.Message
	}
	p.explainFailure(outlook)
	p.releaseLent()
	if !p.want(back) || !p.replaces() {
		// Members that were set aside wait for the template: put back sooner, they would be replaced by the bad revision.
		p.keepWave(fleet.PriorityUrgent)
		return RollingBack
	}
	stale := staleFor(back)
	p.track(p.count(stale), p.count(p.availableNew(stale)), 0)
	p.diagnoseMembers(stale)
	p.replaceLostPod()
	p.replace(stale, p.window(true))
	return RollingBack
}

// Package rollout decides what to do about one group of pools. It uses no client, no hook runtime and no clock.
//
// Start with state.go, which names the states; each has a file of its own. lock.go says when a pool is locked,
// finalizing.go when it is deleted, and gates.go what holds a rollout back.
package rollout

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// Decide returns a decision for each pool of the group, in the group's order.
func Decide(group Group) []Decision {
	pools := make([]*pool, len(group.Pools))
	for i, observed := range group.Pools {
		pools[i] = newPool(&group, observed, pools)
	}
	// Managed and guarded pools say what their templates must be. The others must then answer what that changes for them.
	for _, p := range pools {
		if p.ownsTemplate() {
			p.run()
		}
	}
	decideTemplates(pools)
	for _, p := range pools {
		if !p.ownsTemplate() {
			p.run()
		}
	}

	decisions := make([]Decision, len(pools))
	for _, p := range pools {
		p.keepFailedPreflight()
		p.withdrawCanaries()
		p.noteNotices()
		p.decideLock()
	}
	for i, p := range pools {
		decisions[i] = p.decision()
	}
	return decisions
}

// pool carries one pool from what was observed to its decision.
type pool struct {
	*Observed
	clock
	templates map[string]*snapshot.Template
	// group holds this pool too.
	group []*pool

	// These are shorthands for what was observed.
	spec   v1alpha1.PoolRolloutSpec
	before *v1alpha1.PoolRolloutStatus
	// live is the template that the pool points at, or would once it exists.
	live *snapshot.Template
	// members leaves out those that no claim can get.
	members []Member
	// canaries are not among those: they fill no slot, and never count toward the floor.
	canaries []Member
	replicas int

	state State
	// record starts as a copy of the observed one, and progress as a copy of the status's.
	record   *Record
	progress *v1alpha1.Progress
	// target is what members are counted against, or nil.
	target  *v1alpha1.Revision
	blocked *blocker
	// waiting holds back a revision that is not the target yet.
	waiting *gate
	// promotionGate holds back the write of an image to Git or Argo CD.
	promotionGate *gate
	// goal is what a managed pool needs its template to be now.
	goal *v1alpha1.Revision
	// incoming is what the pool is about to build from, where we are changing that.
	incoming *v1alpha1.Revision
	locked   bool

	report
	effects
	reads   Reads
	request fleet.Request
}

func newPool(group *Group, observed *Observed, peers []*pool) *pool {
	p := &pool{
		Observed: observed, clock: clock{now: group.Now, awakeSince: group.AwakeSince}, templates: group.Templates, group: peers,
		before: &v1alpha1.PoolRolloutStatus{}, record: observed.Record.clone(), live: group.Templates[observed.LiveName()],
		members: make([]Member, 0, len(observed.Members)),
	}
	if p.Rollout != nil {
		p.spec, p.before = p.Rollout.Spec, &p.Rollout.Status
	}
	if pause := p.lostPause(); pause != nil {
		p.spec.Pause, p.spec.PauseReason, p.spec.PauseUntil = true, pause.Reason, pause.Until
	}
	if p.Pool != nil {
		p.replicas = p.Pool.Replicas
	}
	if p.live != nil {
		p.target = &p.live.Revision.Revision
	}
	for _, member := range p.Members {
		switch {
		case member.Deleting || member.Lent:
		case member.Canary():
			p.canaries = append(p.canaries, member)
		default:
			p.members = append(p.members, member)
		}
	}
	p.progress = p.storedProgress()
	return p
}

// managed reports whether we apply the pool and its template from a valid entry.
func (p *pool) managed() bool { return p.Entry != nil && p.Entry.Managed() && p.Entry.Invalid == "" }

// guarded reports whether the pool's live template is our copy of its team's.
func (p *pool) guarded() bool { return p.Entry != nil && p.Entry.Guard != "" && p.Entry.Invalid == "" }

func (p *pool) ownsTemplate() bool { return p.managed() || p.guarded() }

// replaces is false in the mode Observe.
func (p *pool) replaces() bool { return p.Entry.Mode != settings.Observe }

// builds reports whether the pool's new sandboxes are of the revision.
func (p *pool) builds(revision *v1alpha1.Revision) bool {
	return revision != nil && p.Pool != nil && !p.Pool.Deleting && p.live != nil && !p.live.Deleting &&
		p.live.Revision.Fingerprint == revision.Fingerprint
}

// sameRevision reports whether going from one to the other needs no rollout. Either may be nil.
// Where we write the template, a change that makes no member stale is checked too: a policy reaches claimed sandboxes at once.
func (p *pool) sameRevision(a, b *v1alpha1.Revision) bool {
	return a != nil && b != nil && a.Fingerprint == b.Fingerprint && (a.Digest == b.Digest || !p.ownsTemplate())
}

// isLive reports whether the pool's template is the revision.
func (p *pool) isLive(revision *v1alpha1.Revision) bool {
	return p.builds(revision) && p.sameRevision(p.liveRevision(), revision)
}

// lastGood returns the last revision that has passed, or nil.
func (p *pool) lastGood() *v1alpha1.Revision {
	if good := p.record.LastGood; good != nil {
		return &good.Revision
	}
	return nil
}

// on reports whether every claim on the pool gets the revision.
func (p *pool) on(revision *v1alpha1.Revision) bool {
	return p.builds(revision) && p.count(staleFor(revision))+len(p.canaries) == 0
}

func staleFor(revision *v1alpha1.Revision) func(Member) bool {
	return func(member Member) bool { return revision == nil || member.Fingerprint != revision.Fingerprint }
}

func (p *pool) count(test func(Member) bool) int {
	n := 0
	for _, member := range p.members {
		if test(member) {
			n++
		}
	}
	return n
}

// clock tells the time, and notes the first moment at which one of its answers will be different.
type clock struct{ now, next, awakeSince time.Time }

func (c *clock) reached(moment time.Time) bool {
	if !c.now.Before(moment) {
		return true
	}
	if c.next.IsZero() || moment.Before(c.next) {
		c.next = moment
	}
	return false
}

// olderThan takes a sandbox's age from its creation time, which is cut to the second.
func (c *clock) olderThan(sandbox *snapshot.Sandbox, age time.Duration) bool {
	return c.reached(time.Unix(sandbox.Created, 0).Add(age))
}

// due reports whether something that was last read at a time must be read again.
func (c *clock) due(readAt time.Time, every time.Duration) bool { return c.reached(readAt.Add(every)) }

// stamp is now, as precisely as it is stored.
func (c *clock) stamp() *metav1.Time { return new(metav1.NewTime(c.now.Truncate(time.Second))) }

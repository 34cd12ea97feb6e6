package plan

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

// planner carries one decision from its input to its plan.
type planner struct {
	Input
	out Plan
	// before is the stored status. status and memory point into the plan.
	before *v1alpha1.PoolRolloutStatus
	status *v1alpha1.PoolRolloutStatus
	memory *v1alpha1.Memory

	// live is the template that the pool points at.
	live *Template
	// target is what members are counted against; nil where nothing is known.
	target *v1alpha1.Revision
	// members leaves out those that no claim can get.
	members  []Member
	replicas int
	asked    requests
	issues   []issue
}

// Pool decides what to do about one pool.
func Pool(in Input) Plan {
	p := &planner{Input: in, before: &in.Rollout.Status}
	in.Rollout.Status.DeepCopyInto(&p.out.Status)
	p.status, p.memory = &p.out.Status, &p.out.Status.Memory
	p.observe()
	p.readRequests()

	switch obstacle := p.obstacle(); {
	case obstacle != nil:
		p.hold(*obstacle)
	case p.begin():
		p.advance()
	default:
		p.stayOpen()
	}
	p.yieldToPeers()
	p.report()
	return p.out
}

// LiveName returns the template whose content a claim on the pool gets now, or would once the pool exists.
func (in Input) LiveName() string {
	if in.Pool != nil {
		return in.Pool.Template
	}
	return in.Entry.TemplateName
}

// Target returns the revision that the pool is due to be on or, for want of one, the live one.
func (in Input) Target() *v1alpha1.Revision {
	if in.Entry.Managed() && in.Checked != nil && in.Checked.Target != nil && in.Entry.Invalid == "" {
		return in.Checked.Target
	}
	if live := in.Templates[in.LiveName()]; live != nil {
		return &live.Revision
	}
	return nil
}

func (p *planner) observe() {
	p.live, p.target = p.Templates[p.LiveName()], p.Target()
	p.members = make([]Member, 0, len(p.Members))
	for _, member := range p.Members {
		if !member.Deleting && !member.Lent {
			p.members = append(p.members, member)
		}
	}
	if p.Pool != nil {
		p.replicas = p.Pool.Replicas
		if p.memory.PoolUID != "" && p.memory.PoolUID != p.Pool.UID {
			p.memory.DoneOnce = nil
		}
		p.memory.PoolUID = p.Pool.UID
	}
	if p.live != nil {
		p.noteLive()
	}
	if !p.known() && p.Lock != nil {
		// The PoolRollout was lost, and the lock is all that remembers.
		p.status.Locked, p.status.Revision = p.Lock.Locked, p.Lock.Revision
	}
	p.status.Reason, p.status.Pending, p.memory.Awaits = "", nil, nil
	p.memory.Settings, p.memory.Checked, p.memory.LockRefusal = p.Entry.Checksum, p.Checked, p.LockRefusal
}

// noteLive records the live template, and what follows from its having changed.
func (p *planner) noteLive() {
	was, is := p.memory.Live, &v1alpha1.LiveTemplate{Version: Version(p.live.Row), Revision: p.live.Revision}
	if p.memory.Live = is; was == nil {
		return
	}
	if was.Revision.Fingerprint != is.Revision.Fingerprint {
		p.memory.LiveSince = p.stamp()
	}
	if rollout := p.memory.Rollout; was.Version != is.Version && rollout != nil && rollout.LiveAt != nil {
		// The template may have been another for a moment, and what was built meanwhile proves nothing.
		rollout.LiveAt = p.stamp()
	}
}

// known reports whether an earlier run has decided anything about the pool.
func (p *planner) known() bool { return p.before.Phase != "" }

// stamp is now, as precisely as a status keeps it.
func (p *planner) stamp() *metav1.Time {
	return new(metav1.NewTime(p.Now.Truncate(time.Second)))
}

func (p *planner) say(phase v1alpha1.Phase, format string, args ...any) {
	p.status.Phase, p.status.Message = phase, fmt.Sprintf(format, args...)
}

func (p *planner) paused() bool { return p.Rollout.Spec.Pause }

// on reports whether every claim on the pool gets the revision.
func (p *planner) on(revision *v1alpha1.Revision) bool {
	return p.builds(revision) && p.count(staleFor(revision)) == 0
}

// builds reports whether the pool's new sandboxes are of the revision.
func (p *planner) builds(revision *v1alpha1.Revision) bool {
	return revision != nil && p.Pool != nil && !p.Pool.Deleting && p.live != nil && !p.live.Row.Deleting &&
		p.live.Revision.Fingerprint == revision.Fingerprint
}

func staleFor(revision *v1alpha1.Revision) func(Member) bool {
	return func(member Member) bool { return revision == nil || member.Fingerprint != revision.Fingerprint }
}

func (p *planner) count(test func(Member) bool) int {
	n := 0
	for _, member := range p.members {
		if test(member) {
			n++
		}
	}
	return n
}

// stayOpen looks after a pool that is on its target.
func (p *planner) stayOpen() {
	p.status.Locked = false
	p.say(v1alpha1.PhaseSteady, "every member is on %s", p.target.Name)
	// What is left to apply changes no member: a policy, a name or a size.
	if !p.Entry.Managed() || p.apply(p.target) {
		p.pass()
	} else if p.status.Revision == "" {
		p.status.Revision = p.live.Revision.Name
	}
	if p.Turn.Pending != nil {
		p.say(v1alpha1.PhaseWaiting, "%s", p.Turn.Message)
	}
	p.renew()
}

// pass makes the target the last good revision.
func (p *planner) pass() {
	p.status.Revision = p.target.Name
	passed := p.memory.Passed
	if passed == nil || passed.Revision.Source != p.target.Source || passed.Revision.Fingerprint != p.target.Fingerprint {
		passed = &v1alpha1.Passed{At: *p.stamp()}
	}
	passed.Revision, passed.Grant = *p.target, p.memory.Granted.DeepCopy()
	p.memory.Passed = passed
	if p.urgent() {
		p.memory.Requests.Promote.Spent = true
	}
}

func (p *planner) replaces() bool { return p.Entry.Mode != settings.Observe }

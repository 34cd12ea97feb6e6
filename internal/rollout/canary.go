package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/canary"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

const (
	// restartsInterval is how often the claimed sandboxes' Pods are listed. Only a Pod shows a restart.
	restartsInterval = 10 * time.Second
	// lastClaimTime is how long the last claim that a stage needs has to go wrong, unless the stage's duration is shorter.
	lastClaimTime = 30 * time.Second
	maxJoins      = 20
)

// CanaryRun is the stored part of a canary.
type CanaryRun struct {
	canary.Counts
	// Since is when the first stage began.
	Since metav1.Time `json:"since"`
	// Stage is an index of the entry's. StartedAt is nil until it has begun.
	Stage     int          `json:"stage"`
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// ClockAt is where its timeout counts from. It is nil while the pool is paused or blocked.
	ClockAt *metav1.Time `json:"clockAt,omitempty"`
	// EnoughAt is when it had minClaims.
	EnoughAt *metav1.Time `json:"enoughAt,omitempty"`
	// Joined counts its members. Each is stored before it joins, so a crash can lose one but never add one.
	Joined int `json:"joined,omitempty"`
	// Earlier counts the canary claims of the stages before it.
	Earlier int `json:"earlier,omitempty"`
}

// runsCanary is false where there is no good revision with other members to compare with, or no time to lose.
func (p *pool) runsCanary() bool {
	good := p.lastGood()
	changesMembers := good != nil && good.Fingerprint != p.target.Fingerprint
	return len(p.Entry.Canary) > 0 && p.ownsTemplate() && changesMembers && !p.skipsWaiting(p.target)
}

// tryCanary gives a share of the claims the target, stage by stage, while the live template stays as it is.
func (p *pool) tryCanary() State {
	if !p.runsCanary() {
		p.stopStep("the canary was ended early")
		return Applying
	}
	rollout := p.record.Rollout
	if rollout.Canary == nil {
		name := checksum.Name(p.Key.Name, "canary-", checksum.Of(p.target.Fingerprint, rollout.Number, rollout.Rules))
		rollout.Canary = &CanaryRun{Counts: canary.Counts{SidePool: name}, Since: *p.stamp()}
	}
	run := rollout.Canary
	if p.Tally.SidePool == run.SidePool && p.Tally.Attempt == run.Attempt {
		if p.Tally.Canary.Claims > run.Canary.Claims {
			// A member has lived to be claimed.
			p.progress.FailedPods = nil
		}
		run.Counts = p.Tally
	}
	for run.Stage < len(p.Entry.Canary) {
		passed, failure := p.judgeStage(run, p.Entry.Canary[run.Stage])
		if failure != nil {
			return p.fail(*failure)
		}
		if !passed {
			p.feedStage(run, p.Entry.Canary[run.Stage])
			return Canary
		}
		*run = CanaryRun{Counts: run.Counts, Since: run.Since, Stage: run.Stage + 1}
	}
	return Applying
}

func (p *pool) judgeStage(run *CanaryRun, stage settings.CanaryStage) (passed bool, failure *v1alpha1.Failure) {
	if run.StartedAt == nil {
		// The members of an earlier stage would count toward no bound.
		if p.say(v1alpha1.PhaseCanary, "stage %d begins", run.Stage+1); len(p.canaries) > 0 {
			return false, nil
		}
		p.reads |= ReadMembers
		run.StartedAt, run.Earlier, run.Attempt, run.Served = p.stamp(), run.Canary.Claims, run.Attempt+1, 0
	}
	if run.ClockAt = cmp.Or(run.ClockAt, p.stamp()); p.gated() {
		run.ClockAt = nil
	}
	claims := run.Canary.Claims - run.Earlier
	if claims >= *stage.MinClaims {
		run.EnoughAt = cmp.Or(run.EnoughAt, p.stamp())
	}
	lasted := p.reached(run.StartedAt.Add(*stage.Duration))
	over := lasted && run.EnoughAt != nil && p.reached(run.EnoughAt.Add(min(*stage.Duration, lastClaimTime)))
	p.say(v1alpha1.PhaseCanary, "stage %d of %d gives %s %d%% of the claims: it has had %d, and needs %d", run.Stage+1, len(p.Entry.Canary), p.target.Name, stage.Weight, claims, *stage.MinClaims)
	if lasted && run.EnoughAt == nil {
		p.message += "; it waits for more claims"
	}
	if len(stage.Steps) == 0 && (over || p.due(p.RestartsReadAt, restartsInterval)) {
		p.reads |= ReadRestarts
	}
	switch {
	case len(stage.Steps) == 0 && canary.Worse(run.Canary, run.Stable, over):
		return false, &v1alpha1.Failure{Reason: v1alpha1.ReasonCanaryFailed, Message: fmt.Sprintf(
			"%d of its %d claimed sandboxes restarted, exited with an error or stopped being Ready, against %d of %d on %s; `kubectl sandbox-rollout claims %s -n %s` lists who got one",
			run.Canary.Failed, run.Canary.Claims, run.Stable.Failed, run.Stable.Claims, p.record.LastGood.Revision.Name, p.Key.Name, p.Key.Namespace)}
	case over && (!p.gated() || p.record.Step != nil):
		return p.runSteps(settings.CanaryStep(run.Stage), v1alpha1.PhaseCanary, p.canarySample())
	case run.EnoughAt == nil && run.ClockAt != nil && p.reached(p.stageClock(run).Add(stage.Timeout+time.Second)):
		return false, p.timedOut(run, stage)
	}
	return false, p.canaryMembersFailure(p.Preflights[run.SidePool])
}

// stageClock is where a stage's timeout counts from. No member joins while no operator runs.
func (p *pool) stageClock(run *CanaryRun) time.Time {
	if p.awakeSince.After(run.ClockAt.Time) {
		return p.awakeSince
	}
	return run.ClockAt.Time
}

// timedOut says why a stage has had too few claims.
func (p *pool) timedOut(run *CanaryRun, stage settings.CanaryStage) *v1alpha1.Failure {
	failed := p.progress.FailedPods
	if failed != nil && failed.Exited > 1 && !p.canaryHasSurvivor(p.Preflights[run.SidePool]) {
		return p.diedUnclaimed()
	}
	failure := &v1alpha1.Failure{Reason: v1alpha1.ReasonInconclusive, Message: fmt.Sprintf(
		"canary stage %d had %d of the %d claims that it needs within %s: lower minClaims, raise its timeout, or retry and promote",
		run.Stage+1, run.Canary.Claims-run.Earlier, *stage.MinClaims, stage.Timeout)}
	if cause := trouble(p.progress); cause != nil {
		failure.Message += "; " + cause.Message
	} else if failed != nil {
		failure.Message += "; a canary member failed before it was claimed: " + failed.Last.Message
	}
	return failure
}

// canaryMembersFailure looks at the sandboxes that no claim has taken, in the pool and in its side pool.
func (p *pool) canaryMembersFailure(side PreflightObjects) *v1alpha1.Failure {
	var unready *snapshot.Sandbox
	for _, sandbox := range side.Members {
		if !sandbox.Ready && !sandbox.Deleting {
			unready = firstToDiagnose(unready, sandbox)
		}
	}
	if i := slices.IndexFunc(p.canaries, func(m Member) bool { return !m.Ready }); i >= 0 {
		unready = p.canaries[i].Sandbox
	}
	var unbuilt *snapshot.Template
	if side.Sandbox == nil {
		unbuilt = side.Template
	}
	switch cause, certain := p.diagnose(unready, unbuilt); {
	case !certain:
	case !p.record.Rollout.Booted:
		return &v1alpha1.Failure{Reason: v1alpha1.ReasonDoesNotBoot, Message: cause.Message}
	case p.podsKeepExiting() && !p.canaryHasSurvivor(side):
		return p.diedUnclaimed()
	}
	return nil
}

// canaryHasSurvivor reports whether a sandbox of the target has stayed Ready while the others failed.
func (p *pool) canaryHasSurvivor(side PreflightObjects) bool {
	survives := func(sandbox *snapshot.Sandbox) bool {
		return sandbox.Ready && sandbox.ReadySince < p.progress.FailedPods.FirstAt.Unix()
	}
	return slices.ContainsFunc(side.Members, survives) || slices.ContainsFunc(p.canaries, func(m Member) bool { return survives(m.Sandbox) })
}

func (p *pool) diedUnclaimed() *v1alpha1.Failure {
	return &v1alpha1.Failure{Reason: v1alpha1.ReasonCanaryFailed, Message: "its canary members fail before they are claimed; " + p.causeOfExits().Message}
}

// feedStage keeps the side pool, and has its Ready members join the real one.
func (p *pool) feedStage(run *CanaryRun, stage settings.CanaryStage) {
	heaviest := slices.MaxFunc(p.Entry.Canary, func(a, b settings.CanaryStage) int { return cmp.Compare(a.Weight, b.Weight) })
	p.preflightWanted, p.preflightOf, p.sideReplicas = run.SidePool, p.target, canary.Replicas(int(heaviest.Weight), p.replicas)
	p.keepApplied()
	p.putBack()
	p.releaseLent()
	p.replaceLostPod()
	p.stopClock()
	if p.replicas == 0 {
		p.message += "; the pool has 0 replicas, so no claim is warm"
	}
	// A pool that has been scaled down may have fewer than have joined.
	left := canary.Allowed(int(stage.Weight), run.Served, p.replicas) - (run.Canary.Claims - run.Earlier)
	for i, member := range p.canaries {
		if !member.Ready || run.StartedAt == nil || i >= left {
			p.move(Delete, member)
		}
	}
	if run.StartedAt == nil || p.gated() || p.Pool == nil || p.Pool.Deleting {
		return
	}
	if p.awaitsGauge = !p.shownLocked(); p.awaitsGauge {
		return
	}
	side, weight := p.Preflights[run.SidePool], int(stage.Weight)
	room := min(canary.Allowed(weight, run.Served, p.replicas)-run.Joined, canary.MostWaiting(weight, p.replicas)-len(p.canaries), maxJoins)
	for _, sandbox := range side.Members {
		if room > 0 && sandbox.Ready && !sandbox.Deleting && p.settled(sandbox, side.Template) {
			p.move(Join, Member{Sandbox: sandbox})
			room, run.Joined, p.record.Rollout.Booted = room-1, run.Joined+1, true
		}
	}
}

// withdrawCanaries deletes the canary members that no claim has taken, in any state but Canary. They fill no slot, so none is put back.
func (p *pool) withdrawCanaries() {
	if p.state != Canary && p.state != Unknown {
		later := p.moves
		p.moves = nil
		p.move(Delete, p.canaries...)
		p.moves = append(p.moves, later...)
	}
}

// canarySample names a sandbox of the target for the steps to read: the newest that was claimed, or else one of the side pool.
func (p *pool) canarySample() string {
	newest := p.Preflights[p.record.Rollout.Canary.SidePool].Sandbox
	for _, sandbox := range p.ClaimedCanaries {
		if newest == nil || !newest.Claimed || sandbox.Created > newest.Created {
			newest = sandbox
		}
	}
	return cmp.Or(newest, &snapshot.Sandbox{}).Name
}

func (p *pool) canaryStatus() *v1alpha1.CanaryStatus {
	rollout := p.record.Rollout
	if rollout == nil || rollout.Canary == nil || p.Entry == nil || len(p.Entry.Canary) == 0 {
		return nil
	}
	run, stages := rollout.Canary, p.Entry.Canary
	at := min(run.Stage, len(stages)-1)
	status := &v1alpha1.CanaryStatus{Stage: at + 1, Stages: len(stages), Weight: int(stages[at].Weight), Members: len(p.canaries), Canary: run.Canary, Stable: run.Stable}
	if p.state == Canary && run.ClockAt != nil {
		status.DueAt = new(metav1.NewTime(run.ClockAt.Add(*stages[at].Duration).Truncate(time.Second)))
	}
	return status
}

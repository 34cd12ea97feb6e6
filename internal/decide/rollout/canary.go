package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/canary"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

const (
	// restartsInterval is how often the claimed sandboxes' Pods are listed. Only a Pod shows a restart.
	restartsInterval = 10 * time.Second
	// lastClaimTime is how long the last claim that a stage needs has to go wrong, unless the stage's duration is shorter.
	lastClaimTime = 30 * time.Second
	maxJoins      = 20
)

// canaryStage gives a share of the claims the target, stage by stage, while the live template stays as it is.
type canaryStage struct {
	*pool
	out      *output
	deadline deadline
	members  replacer
	causes   diagnoser
	steps    stepRunner
	template templateKeeper
}

func (s canaryStage) run() (record.State, *record.Failure) {
	if !s.runsCanary() {
		s.steps.stop("the canary was ended early")
		return record.Preview, nil
	}
	rollout := s.record.Rollout
	if rollout.Canary == nil {
		name := checksum.Name(s.Key.Name, "canary-", checksum.Of(s.target.Fingerprint, rollout.Number, rollout.Rules))
		rollout.Canary = &record.CanaryRun{CanaryCounts: record.CanaryCounts{SidePool: name}, Since: *s.stamp()}
	}
	run := rollout.Canary
	if s.Tally.SidePool == run.SidePool && s.Tally.Attempt == run.Attempt {
		if s.Tally.Canary.Claims > run.Canary.Claims {
			// A member has lived to be claimed.
			s.record.Progress.FailedPods = nil
		}
		run.CanaryCounts = s.Tally
	}
	for run.Stage < len(s.Entry.Canary) {
		passed, failed := s.judge(run, s.Entry.Canary[run.Stage])
		if failed != nil {
			return record.Failed, failed
		}
		if !passed {
			s.feed(run, int(s.Entry.Canary[run.Stage].Weight))
			return record.Canary, nil
		}
		*run = record.CanaryRun{CanaryCounts: run.CanaryCounts, Since: run.Since, Stage: run.Stage + 1}
	}
	return record.Preview, nil
}

// feed keeps the side pool, and has its Ready members join the real one.
func (s canaryStage) feed(run *record.CanaryRun, weight int) {
	heaviest := slices.MaxFunc(s.Entry.Canary, func(a, b settings.CanaryStage) int { return cmp.Compare(a.Weight, b.Weight) })
	replicas := canary.Replicas(int(heaviest.Weight), s.replicas)
	s.out.throwaway = CreatePreflight{Name: run.SidePool, Revision: *s.target, SideReplicas: replicas}
	s.template.wantApplied()
	s.members.restoreAll()
	s.causes.replaceLostPod()
	s.deadline.stop()
	if s.replicas == 0 {
		s.out.add("the pool has 0 replicas, so no claim is warm")
	}
	// A pool that has been scaled down may have fewer than have joined.
	allowed := canary.Allowed(weight, run.Served, s.replicas)
	for i, member := range s.canaries {
		if !member.Ready || run.StartedAt == nil || i >= allowed-(run.Canary.Claims-run.Earlier) {
			s.out.move(Delete, member)
		}
	}
	if run.StartedAt == nil || s.paused() || !s.poolActive() {
		return
	}
	if !shownLocked(s.pool) {
		s.out.awaitsGauge = true
		return
	}
	side := s.Preflights[run.SidePool]
	room := min(allowed-run.Joined, canary.MostWaiting(weight, s.replicas)-len(s.canaries), maxJoins)
	for _, sandbox := range side.Members {
		if room > 0 && !sandbox.Deleting && s.available(sandbox, side.Template) {
			s.out.move(Join, Member{Sandbox: sandbox})
			room, run.Joined, s.record.Rollout.Booted = room-1, run.Joined+1, true
		}
	}
}

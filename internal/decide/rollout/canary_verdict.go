package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/canary"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// judge begins a stage of the canary, and says how it has ended. With neither result, it goes on.
func (s canaryStage) judge(run *record.CanaryRun, stage settings.CanaryStage) (passed bool, failed *record.Failure) {
	if run.StartedAt == nil {
		s.out.say(v1alpha1.PhaseCanary, "stage %d begins", run.Stage+1)
		if len(s.canaries) > 0 {
			// The members of an earlier stage would count toward no bound.
			return false, nil
		}
		s.out.reads |= ReadMembers
		run.StartedAt, run.Earlier, run.Attempt, run.Served = s.stamp(), run.Canary.Claims, run.Attempt+1, 0
	}
	run.ClockAt = cmp.Or(run.ClockAt, s.stamp())
	if s.paused() {
		run.ClockAt = nil
	}
	claims := run.Canary.Claims - run.Earlier
	if claims >= *stage.MinClaims {
		run.EnoughAt = cmp.Or(run.EnoughAt, s.stamp())
	}
	lasted, enough := s.reached(run.StartedAt.Add(*stage.Duration)), run.EnoughAt != nil
	over := lasted && enough && s.reached(run.EnoughAt.Add(min(*stage.Duration, lastClaimTime)))
	s.out.say(v1alpha1.PhaseCanary, "stage %d of %d gives %s %d%% of the claims: it has had %d, and needs %d",
		run.Stage+1, len(s.Entry.Canary), s.target.Name, stage.Weight, claims, *stage.MinClaims)
	if lasted && !enough {
		s.out.add("it waits for more claims")
	}
	comparesArms := len(stage.Steps) == 0
	if comparesArms && (over || s.due(s.RestartsReadAt, restartsInterval)) {
		s.out.reads |= ReadRestarts
	}
	switch {
	case comparesArms && canary.Worse(run.Canary, run.Stable, over):
		return false, failure(v1alpha1.ReasonCanaryFailed,
			"%d of its %d claimed sandboxes restarted, exited with an error or stopped being Ready, against %d of %d on %s; "+
				"`%s` lists who got one",
			run.Canary.Failed, run.Canary.Claims, run.Stable.Failed, run.Stable.Claims, s.record.Good().Name, command("claims", s.Key))
	case over && (!s.paused() || s.record.Step != nil):
		return s.steps.run(settings.CanaryStep(run.Stage), v1alpha1.PhaseCanary, s.sample(run))
	case !enough && s.timeIsUp(run, stage):
		return false, s.timedOut(run, stage)
	}
	return false, s.judgeUnclaimed(s.Preflights[run.SidePool])
}

// timeIsUp leaves out the time in which no operator ran, because no member joined then.
func (s canaryStage) timeIsUp(run *record.CanaryRun, stage settings.CanaryStage) bool {
	timeout := stage.Timeout + time.Second
	return run.ClockAt != nil && s.reached(run.ClockAt.Add(timeout)) && s.reached(s.awakeSince.Add(timeout))
}

// timedOut says why a stage has had too few claims.
func (s canaryStage) timedOut(run *record.CanaryRun, stage settings.CanaryStage) *record.Failure {
	pods := s.record.Progress.FailedPods
	if pods != nil && pods.Exited > 1 && !s.hasSurvivor(s.Preflights[run.SidePool]) {
		return s.diedUnclaimed()
	}
	failed := failure(v1alpha1.ReasonInconclusive,
		"canary stage %d had %d of the %d claims that it needs within %s: lower minClaims, raise its timeout, or retry and promote",
		run.Stage+1, run.Canary.Claims-run.Earlier, *stage.MinClaims, stage.Timeout)
	if cause := s.trouble(); cause != nil {
		failed.Message += "; " + cause.Message
	} else if pods != nil {
		failed.Message += "; a canary member failed before it was claimed: " + pods.Last.Message
	}
	return failed
}

// judgeUnclaimed looks at the sandboxes that no claim has taken, in the pool and in its side pool.
func (s canaryStage) judgeUnclaimed(side PreflightObjects) *record.Failure {
	var unready *snapshot.Sandbox
	for _, sandbox := range side.Members {
		if !sandbox.Ready && !sandbox.Deleting {
			unready = firstToDiagnose(unready, sandbox)
		}
	}
	if i := slices.IndexFunc(s.canaries, func(m Member) bool { return !m.Ready }); i >= 0 {
		unready = s.canaries[i].Sandbox
	}
	var unbuilt *snapshot.Template
	if side.Sandbox == nil {
		unbuilt = side.Template
	}
	failed := s.causes.of(unready, unbuilt)
	switch {
	case failed == nil || !s.record.Rollout.Booted:
		return failed
	case s.causes.podsKeepExiting() && !s.hasSurvivor(side):
		return s.diedUnclaimed()
	}
	return nil
}

// hasSurvivor reports whether a sandbox of the target has stayed Ready while the others failed.
func (s canaryStage) hasSurvivor(side PreflightObjects) bool {
	survives := func(sandbox *snapshot.Sandbox) bool {
		return sandbox.Ready && sandbox.ReadySince < s.record.Progress.FailedPods.FirstAt.Unix()
	}
	return slices.ContainsFunc(side.Members, survives) ||
		slices.ContainsFunc(s.canaries, func(m Member) bool { return survives(m.Sandbox) })
}

func (s canaryStage) diedUnclaimed() *record.Failure {
	return failure(v1alpha1.ReasonCanaryFailed, "its canary members fail before they are claimed; %s", s.causes.causeOfExits().Message)
}

// sample names a sandbox of the target for the steps to read: the newest that was claimed, or else one of the side pool.
func (s canaryStage) sample(run *record.CanaryRun) string {
	newest := s.Preflights[run.SidePool].Sandbox
	for _, sandbox := range s.ClaimedCanaries {
		if newest == nil || !newest.Claimed || sandbox.Created > newest.Created {
			newest = sandbox
		}
	}
	return cmp.Or(newest, &snapshot.Sandbox{}).Name
}

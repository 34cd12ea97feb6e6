package rollout

import (
	"cmp"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// verifying runs the steps that follow the last replacement. When they have passed, the rollout has succeeded.
type verifying struct {
	*pool
	out       *output
	deadline  deadline
	rollouts  lifecycle
	members   replacer
	throwaway throwaway
	steps     stepRunner
	template  templateKeeper
}

func (s verifying) run() (record.State, *record.Failure) {
	if !s.builds(s.target) || s.count(s.old)+len(s.canaries) > 0 {
		return record.Rolling, nil
	}
	noteEdition(s.pool)
	// Where the pool has no sandbox, as at 0 replicas, the steps get a throwaway one.
	name := checksum.Name(s.Key.Name, "preflight-", checksum.Of(v1alpha1.StageVerify, s.target.Fingerprint, s.record.Rollout.Number))
	own := s.sample()
	sandbox := own
	if own == "" && s.throwaway.booted(name) {
		sandbox = s.Preflights[name].Sandbox.Name
	}
	// Sandboxes are claimed, deleted and evicted while a step runs, which says nothing about the revision.
	if step := s.record.Step; step != nil && sandbox != "" && !s.usable(step.Sandbox) {
		step.Sandbox = sandbox
	}

	passed, failed := s.steps.run(v1alpha1.StageVerify, v1alpha1.PhaseVerifying, sandbox)
	if passed {
		appliedObjects{s.pool, s.out}.keep()
		s.rollouts.succeed()
		return record.Steady, nil
	}
	if failed == nil && own == "" && readsSandbox(s.steps.definition(s.steps.next(v1alpha1.StageVerify))) {
		failed = s.bootSample(name, sandbox != "")
	}
	if failed != nil {
		return record.Failed, failed
	}
	s.template.wantTarget()
	s.members.restoreAll()
	return record.Verifying, nil
}

// sample names a Ready sandbox of the target: the newest member or, where claims have left none, the newest that they took.
func (s verifying) sample() string {
	var newest *snapshot.Sandbox
	for _, member := range s.claimable {
		if member.Ready && (newest == nil || member.Created > newest.Created) {
			newest = member.Sandbox
		}
	}
	return cmp.Or(newest, s.newestGoodClaim(), &snapshot.Sandbox{}).Name
}

func (s verifying) usable(sandbox string) bool {
	return slices.ContainsFunc(s.claimable, func(member Member) bool { return member.Name == sandbox && member.Ready }) ||
		slices.ContainsFunc(s.Claimed, func(claimed *snapshot.Sandbox) bool { return claimed.Name == sandbox && !claimed.Deleting })
}

// bootSample boots the throwaway sandbox as a preflight would, and keeps it for the step.
func (s verifying) bootSample(name string, booted bool) *record.Failure {
	if !booted {
		s.out.say(v1alpha1.PhaseVerifying, "the pool has no Ready sandbox to verify: booting a throwaway one of %s", s.target.Name)
	}
	switch {
	case booted:
		s.record.Progress.Cause = nil
	case s.paused():
		s.deadline.stop()
		return nil
	case s.Preflights[name].Pool == nil && s.Share.Size == 0:
		s.members.ask(0, 1)
		s.members.waitForShare()
		return nil
	default:
		s.deadline.run()
		failed := s.throwaway.diagnose(name)
		if failed := cmp.Or(failed, s.deadline.missed()); failed != nil {
			return failed
		}
	}
	s.throwaway.keep(name, s.target)
	s.members.ask(1, 1)
	return nil
}

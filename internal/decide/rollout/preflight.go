package rollout

import (
	"cmp"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// preflight boots one throwaway sandbox of the target, and runs the steps on it.
type preflight struct {
	*pool
	out       *output
	deadline  deadline
	members   replacer
	throwaway throwaway
	steps     stepRunner
	tags      tags
	template  templateKeeper
}

func (s preflight) run() (record.State, *record.Failure) {
	s.out.say(v1alpha1.PhasePreflight, "booting a throwaway sandbox of %s", title(s.target))
	name := preflightName(s.pool)
	sandbox := s.Preflights[name].Sandbox
	if step := s.record.Step; step != nil && (sandbox == nil || sandbox.Name != step.Sandbox) {
		s.steps.stop(sandboxIsGone)
	}
	// A step has its own timeout, and its sandbox cannot be taken from it.
	if s.record.Step == nil && (s.paused() || s.lacksShare(name)) {
		s.wait()
		return record.Preflight, nil
	}

	s.deadline.run()
	booted := s.throwaway.booted(name)
	passed, failed := s.check(name, booted)
	if failed != nil && !booted && s.tags.giveUpPull() {
		s.deadline.restart()
		failed = nil
	}
	if passed {
		s.record.Rollout.Booted = true
		return record.Waiting, nil
	}
	if failed := cmp.Or(failed, s.deadline.missed()); failed != nil {
		return record.Failed, failed
	}

	if s.record.Step == nil {
		s.deadline.noteIfStuck()
	}
	s.keep(preflightName(s.pool))
	s.members.ask(1, 1)
	s.template.wantApplied()
	s.members.putBack()
	if !booted {
		s.members.lend(sandbox)
	}
	return record.Preflight, nil
}

// keep asks for a sandbox of the target, with no digest for the tags that are to be looked up.
func (s preflight) keep(name string) {
	booting := *s.target
	booting.Pins = slices.DeleteFunc(slices.Clone(booting.Pins), s.bootsTagOf)
	s.throwaway.keep(name, &booting)
	for _, pin := range s.tags.tagsWithDigest() {
		s.out.throwaway.Pull = append(s.out.throwaway.Pull, pin.Name)
	}
}

// lacksShare is about maxConcurrentReplacements. A preflight that has begun keeps its share, unless it is stuck and another pool wants it.
func (s preflight) lacksShare(name string) bool {
	begun, givesWay := s.Preflights[name].Pool != nil, s.Share.Contended && s.record.Progress.Stuck
	return s.Share.Size == 0 && (!begun || givesWay)
}

// wait is a preflight that has no sandbox.
func (s preflight) wait() {
	if !s.paused() {
		s.members.ask(0, 1)
	}
	s.members.waitForShare()
	s.template.wantApplied()
	s.members.putBack()
}

func (s preflight) check(name string, booted bool) (passed bool, failed *record.Failure) {
	if booted {
		s.deadline.track(0, 1, 0)
		s.record.Progress.Cause = nil
		if !s.tags.ofPreflight(s.Preflights[name].Sandbox) {
			return false, nil
		}
		return s.steps.run(v1alpha1.StagePreflight, v1alpha1.PhasePreflight, s.Preflights[name].Sandbox.Name)
	}
	if refusal := s.throwaway.claimRefusal(name); refusal != "" {
		return false, failure(v1alpha1.ReasonClaimRefused,
			"agent-sandbox refuses the preflight's claim (%s): correct the template, or preflight.claim", refusal)
	}
	return false, s.throwaway.diagnose(name)
}

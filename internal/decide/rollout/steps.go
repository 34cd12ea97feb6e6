package rollout

import (
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// stepRunner says which step is to run, and takes in its reports. Package steps runs it.
type stepRunner struct {
	*pool
	out      *output
	deadline deadline
}

// list lines the record up with the settings. A step keeps its result only while it is unchanged.
func (s stepRunner) list() {
	rollout := s.record.Rollout
	var list []v1alpha1.StepStatus
	for _, stage := range s.Entry.Stages() {
		noCanary := settings.IsCanary(stage) && rollout.Canary == nil && !s.runsCanary()
		for _, step := range s.Entry.Steps(stage) {
			// A repair needs no checks. The applied objects may have gone with the pool.
			skipped := rollout.Repairs() && (stage == v1alpha1.StagePreflight || step.Apply == nil)
			skipped = skipped || (rollout.SwitchesBack && stage == v1alpha1.StagePreflight)
			if !noCanary && !skipped {
				list = append(list, s.statusOf(stage, step))
			}
		}
	}
	s.record.Steps = list
	if !slices.ContainsFunc(list, isRunning) {
		s.stop("")
	}
}

func (s stepRunner) statusOf(stage v1alpha1.Stage, step settings.Step) v1alpha1.StepStatus {
	sum := checksum.Short(checksum.Of(stage, step))
	for _, known := range s.record.Steps {
		if known.Checksum == sum && (isRunning(known) || known.Result == v1alpha1.ResultSuccessful) {
			return known
		}
	}
	return v1alpha1.StepStatus{Stage: stage, Name: step.Name, Result: v1alpha1.ResultPending, Checksum: sum}
}

func isRunning(step v1alpha1.StepStatus) bool { return step.Result == v1alpha1.ResultRunning }

// definition returns a step of the settings, which list has found there.
func (s stepRunner) definition(status *v1alpha1.StepStatus) settings.Step {
	steps := s.Entry.Steps(status.Stage)
	return steps[slices.IndexFunc(steps, func(step settings.Step) bool { return step.Name == status.Name })]
}

// next returns the first step of a stage that has not passed, or nil.
func (s stepRunner) next(stage v1alpha1.Stage) *v1alpha1.StepStatus {
	for i, status := range s.record.Steps {
		if status.Stage == stage && status.Result != v1alpha1.ResultSuccessful {
			return &s.record.Steps[i]
		}
	}
	return nil
}

// run starts the next step of a stage, or takes in its report. With neither result, a step is still to finish.
func (s stepRunner) run(stage v1alpha1.Stage, phase v1alpha1.Phase, sandbox string) (passed bool, failed *record.Failure) {
	for status := s.next(stage); status != nil; status = s.next(stage) {
		step, once := s.definition(status), ""
		if step.Job != nil && step.Job.Once {
			once = string(stage) + "/" + step.OnceName()
		}
		switch {
		case stage == v1alpha1.StageVerify && sandbox == "" && readsSandbox(step):
			s.stop(sandboxIsGone)
			status.Result = v1alpha1.ResultPending
			return false, nil
		case isRunning(*status) && s.record.Step != nil:
			s.takeReport(status)
		case slices.Contains(s.record.DoneOnce, once):
			status.Result, status.Message = v1alpha1.ResultSuccessful, "it runs once, and has run before"
			continue
		case s.paused():
			status.Result = v1alpha1.ResultPending
		default:
			s.start(status, sandbox)
		}

		switch status.Result {
		case v1alpha1.ResultPending, v1alpha1.ResultRunning:
			s.out.say(phase, "running %s step %q for %s", stage, step.Name, s.target.Name)
			if stage != v1alpha1.StagePreflight {
				s.deadline.stop()
			}
			return false, nil
		case v1alpha1.ResultSuccessful:
			s.record.Progress.At = *s.stamp()
			if once != "" {
				s.record.DoneOnce = append(slices.Clip(s.record.DoneOnce), once)
			}
		default:
			return false, failure(v1alpha1.ReasonStepFailed, "%s step %q is %s: %s", stage, step.Name, status.Result, status.Message)
		}
	}
	return true, nil
}

const sandboxIsGone = "its sandbox is gone, so it starts again"

func readsSandbox(step settings.Step) bool {
	ofSandbox := func(operand *settings.Operand) bool {
		return operand != nil && operand.Object == nil && operand.Of != settings.OfPool
	}
	return slices.ContainsFunc(step.Fields, func(field settings.Field) bool {
		return ofSandbox(&field.Operand) || ofSandbox(field.ValueFrom)
	})
}

func (s stepRunner) start(status *v1alpha1.StepStatus, sandbox string) {
	// A step that was moved in front of the running one takes its place.
	s.stop("")
	status.Result, status.Message, status.StartedAt, status.FinishedAt = v1alpha1.ResultRunning, "", s.stamp(), nil
	s.record.Step = &record.Step{
		ID:        checksum.Of(s.Key.String(), s.record.Rollout.Number, status.Checksum, s.now.UnixNano()),
		StartedAt: *s.stamp(), Revision: s.target.Name, Sandbox: sandbox,
	}
	if status.Stage == v1alpha1.StagePreflight {
		s.record.Step.Preflight = preflightName(s.pool)
	}
	appliedObjects{s.pool, s.out}.noteWrites(s.definition(status))
}

func (s stepRunner) takeReport(status *v1alpha1.StepStatus) {
	step, report := s.record.Step, s.Report
	if report.ID != step.ID {
		return
	}
	status.Result, status.Message = report.Result, report.Message
	step.Passes, step.NextAt, step.ObjectUID = report.Passes, report.NextAt, report.ObjectUID
	switch report.Result {
	case v1alpha1.ResultRunning:
	case v1alpha1.ResultAborted:
		// Its Job, or its sandbox's Pod, was taken away, which says nothing about the revision.
		s.stop(report.Message)
		status.Result = v1alpha1.ResultPending
	default:
		status.FinishedAt, s.record.Step = s.stamp(), nil
		if report.LeftRunning {
			s.record.Leftover = step
		}
	}
}

// stopLeftover deletes what a step has left running, once its result is stored. Any sooner, and a restart would run it again.
func (s stepRunner) stopLeftover() {
	if left := s.Stored.Leftover; left != nil {
		s.out.stopped = append(s.out.stopped, left)
		if s.record.Leftover == left {
			s.record.Leftover = nil
		}
	}
}

func (s stepRunner) stop(why string) {
	if s.record.Step != nil {
		s.out.stopped, s.record.Step = append(s.out.stopped, s.record.Step), nil
	}
	for i := range s.record.Steps {
		if step := &s.record.Steps[i]; isRunning(*step) {
			step.Result, step.Message, step.FinishedAt = v1alpha1.ResultAborted, why, s.stamp()
		}
	}
}

// running returns the step that must be running, or nil.
func (s stepRunner) running(copies copier) *RunningStep {
	i := slices.IndexFunc(s.record.Steps, isRunning)
	if s.record.Step == nil || i < 0 {
		return nil
	}
	step := &RunningStep{Step: *s.record.Step, Definition: s.definition(&s.record.Steps[i]), Content: s.target.Content}
	if s.ownsTemplate() {
		step.Pins = copies.inForce(s.target.Pins)
	}
	if good := s.record.Good(); good != nil {
		step.LastRevision, step.LastImages = good.Name, strings.Join(revision.PinnedImages(good), " ")
	}
	if run := s.record.Rollout.Canary; run != nil {
		step.SidePool = run.SidePool
	}
	return step
}

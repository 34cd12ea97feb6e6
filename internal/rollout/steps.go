package rollout

import (
	"fmt"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
)

func stepChecksum(stage v1alpha1.Stage, step settings.Step) string {
	return checksum.Short(checksum.Of(stage, step))
}

// listSteps lines the record up with the settings. A step keeps its result only while it is unchanged.
func (p *pool) listSteps() {
	var list []v1alpha1.StepStatus
	running := false
	for _, stage := range p.Entry.Stages() {
		// A repair needs no checks. The applied objects may have gone with the pool.
		repair := p.record.Rollout.Repair
		if repair && stage == v1alpha1.StagePreflight {
			continue
		}
		if settings.IsCanary(stage) && p.record.Rollout.Canary == nil && !p.runsCanary() {
			continue
		}
		for _, step := range p.Entry.Steps(stage) {
			if repair && step.Apply == nil {
				continue
			}
			status := v1alpha1.StepStatus{Stage: stage, Name: step.Name, Result: v1alpha1.ResultPending, Checksum: stepChecksum(stage, step)}
			if i := slices.IndexFunc(p.record.Steps, func(s v1alpha1.StepStatus) bool { return s.Checksum == status.Checksum }); i >= 0 {
				if known := p.record.Steps[i]; known.Result == v1alpha1.ResultRunning || known.Result == v1alpha1.ResultSuccessful {
					status = known
				}
			}
			running = running || status.Result == v1alpha1.ResultRunning
			list = append(list, status)
		}
	}
	if p.record.Steps = list; !running {
		p.stopStep("")
	}
}

// definition returns a step of the settings, which listSteps has found there.
func (p *pool) definition(status *v1alpha1.StepStatus) settings.Step {
	steps := p.Entry.Steps(status.Stage)
	return steps[slices.IndexFunc(steps, func(s settings.Step) bool { return s.Name == status.Name })]
}

// runSteps starts the next step of a stage, or takes in its report. With neither result, a step is still to finish.
func (p *pool) runSteps(stage v1alpha1.Stage, phase v1alpha1.Phase, sandbox string) (passed bool, failure *v1alpha1.Failure) {
	for i := range p.record.Steps {
		status := &p.record.Steps[i]
		if status.Stage != stage || status.Result == v1alpha1.ResultSuccessful {
			continue
		}
		step, once := p.definition(status), ""
		if step.Job != nil && step.Job.Once {
			once = string(stage) + "/" + step.Name
		}
		switch running := status.Result == v1alpha1.ResultRunning && p.record.Step != nil; {
		case stage == v1alpha1.StageVerify && sandbox == "" && readsSandbox(step):
			p.stopStep("its sandbox is gone, so it starts again")
			status.Result = v1alpha1.ResultPending
			return false, nil
		case running:
			p.takeReport(status)
		case slices.Contains(p.record.DoneOnce, once):
			status.Result, status.Message = v1alpha1.ResultSuccessful, "it runs once, and has run before"
			continue
		case p.gated():
			status.Result = v1alpha1.ResultPending
		default:
			p.startStep(status, sandbox)
		}

		switch status.Result {
		case v1alpha1.ResultPending, v1alpha1.ResultRunning:
			p.say(phase, "running %s step %q for %s", stage, step.Name, p.target.Name)
			if stage != v1alpha1.StagePreflight {
				p.stopClock()
			}
			return false, nil
		case v1alpha1.ResultSuccessful:
			if p.progress.At = *p.stamp(); once != "" {
				p.record.DoneOnce = append(slices.Clip(p.record.DoneOnce), once)
			}
		default:
			return false, &v1alpha1.Failure{Reason: v1alpha1.ReasonStepFailed, Message: fmt.Sprintf("%s step %q is %s: %s", stage, step.Name, status.Result, status.Message)}
		}
	}
	return true, nil
}

func readsSandbox(step settings.Step) bool {
	ofSandbox := func(operand *settings.Operand) bool {
		return operand != nil && operand.Object == nil && operand.Of != settings.OfPool
	}
	return slices.ContainsFunc(step.Fields, func(field settings.Field) bool {
		return ofSandbox(&field.Operand) || ofSandbox(field.ValueFrom)
	})
}

func (p *pool) startStep(status *v1alpha1.StepStatus, sandbox string) {
	// A step that was moved in front of the running one takes its place.
	p.stopStep("")
	*status = v1alpha1.StepStatus{Stage: status.Stage, Name: status.Name, Checksum: status.Checksum, Result: v1alpha1.ResultRunning, StartedAt: p.stamp()}
	p.record.Step = &Step{
		ID:        checksum.Of(p.Key.String(), p.record.Rollout.Number, status.Checksum, p.now.UnixNano()),
		StartedAt: *p.stamp(), Revision: p.target.Name, Sandbox: sandbox,
	}
	if status.Stage == v1alpha1.StagePreflight {
		p.record.Step.Preflight = p.preflightName()
	}
	p.noteWrites(p.definition(status))
}

func (p *pool) takeReport(status *v1alpha1.StepStatus) {
	step, report := p.record.Step, p.Report
	if report.ID != step.ID {
		return
	}
	status.Result, status.Message, step.Passes, step.NextAt = report.Result, report.Message, report.Passes, report.NextAt
	step.ObjectUID = report.ObjectUID
	switch report.Result {
	case v1alpha1.ResultRunning:
	case v1alpha1.ResultAborted:
		// Its Job, or its sandbox's Pod, was taken away, which says nothing about the revision.
		p.stopStep(report.Message)
		status.Result = v1alpha1.ResultPending
	default:
		status.FinishedAt, p.record.Step = p.stamp(), nil
		if report.LeftRunning {
			p.record.Leftover = step
		}
	}
}

// stopLeftover deletes what a step has left running, once its result is stored. Any sooner, and a restart would run it again.
func (p *pool) stopLeftover() {
	left := p.Record.Leftover
	if left == nil || p.state == Unknown {
		return
	}
	p.stopped = append(p.stopped, left)
	if p.record.Leftover == left {
		p.record.Leftover = nil
	}
}

func (p *pool) stopStep(why string) {
	if p.record.Step != nil {
		p.stopped, p.record.Step = append(p.stopped, p.record.Step), nil
	}
	for i := range p.record.Steps {
		if step := &p.record.Steps[i]; step.Result == v1alpha1.ResultRunning {
			step.Result, step.Message, step.FinishedAt = v1alpha1.ResultAborted, why, p.stamp()
		}
	}
}

// runningStep returns the step that must be running, or nil.
func (p *pool) runningStep() *RunningStep {
	i := slices.IndexFunc(p.record.Steps, func(s v1alpha1.StepStatus) bool { return s.Result == v1alpha1.ResultRunning })
	if p.record.Step == nil || i < 0 {
		return nil
	}
	step := &RunningStep{Step: *p.record.Step, Definition: p.definition(&p.record.Steps[i]), Content: p.target.Content}
	if good := p.record.LastGood; good != nil {
		step.LastRevision, step.LastImages = good.Revision.Name, good.Revision.Images
	}
	if run := p.record.Rollout.Canary; run != nil {
		step.SidePool = run.SidePool
	}
	return step
}

package plan

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// listSteps lines the status up with the settings. A step keeps its result only while it is unchanged.
func (p *planner) listSteps() {
	var list []v1alpha1.StepStatus
	running := false
	for _, stage := range settings.Stages {
		if p.memory.Rollout.Repair {
			break
		}
		for _, step := range p.Entry.Steps(stage) {
			status := v1alpha1.StepStatus{Stage: stage, Name: step.Name, Result: v1alpha1.ResultPending, Checksum: checksum.Short(checksum.Of(stage, step))}
			if i := slices.IndexFunc(p.status.Steps, func(s v1alpha1.StepStatus) bool { return s.Checksum == status.Checksum }); i >= 0 {
				if known := p.status.Steps[i]; known.Result == v1alpha1.ResultRunning || known.Result == v1alpha1.ResultSuccessful {
					status = known
				}
			}
			running = running || status.Result == v1alpha1.ResultRunning
			list = append(list, status)
		}
	}
	p.status.Steps = list
	if !running {
		p.stopStep("")
	}
}

// runSteps orders the next step of a stage, or takes in its report. It reports whether all have passed.
func (p *planner) runSteps(stage v1alpha1.Stage, phase v1alpha1.Phase, sandbox string) bool {
	steps := p.Entry.Steps(stage)
	for i := range p.status.Steps {
		status := &p.status.Steps[i]
		if status.Stage != stage || status.Result == v1alpha1.ResultSuccessful {
			continue
		}
		step := steps[slices.IndexFunc(steps, func(s settings.Step) bool { return s.Name == status.Name })]
		once := ""
		if step.Job != nil && step.Job.Once {
			once = string(stage) + "/" + step.Name
		}
		if status.Result == v1alpha1.ResultPending && slices.Contains(p.memory.DoneOnce, once) {
			status.Result, status.Message = v1alpha1.ResultSuccessful, "it runs once, and has run before"
			continue
		}

		p.say(phase, "running %s step %q for %s", stage, step.Name, p.target.Name)
		if stage != v1alpha1.StagePreflight {
			p.stopClock()
		}
		if status.Result == v1alpha1.ResultPending || p.memory.Step == nil {
			p.orderStep(status, step, sandbox)
			return false
		}
		report := snapshot.ReportOn(p.memory.Step.ID, p.Rollout.Report)
		status.Result, status.Message = report.Result, report.Message
		if report.Result == v1alpha1.ResultRunning {
			return false
		}
		status.FinishedAt = p.stamp()
		p.memory.Step = nil
		if report.Result != v1alpha1.ResultSuccessful {
			p.fail(v1alpha1.ReasonStepFailed, fmt.Sprintf("%s step %q is %s: %s", stage, step.Name, report.Result, report.Message))
			return false
		}
		if once != "" {
			p.memory.DoneOnce = append(p.memory.DoneOnce, once)
		}
		p.memory.Progress.At = *p.stamp()
	}
	return true
}

func (p *planner) orderStep(status *v1alpha1.StepStatus, step settings.Step, sandbox string) {
	if p.paused() {
		return
	}
	// A step that was moved in front of the running one takes its place.
	p.stopStep("")
	definition, _ := json.Marshal(step) // It came from JSON.
	status.Result, status.StartedAt = v1alpha1.ResultRunning, p.stamp()
	p.memory.Step = &v1alpha1.ActiveStep{
		ID:         checksum.Of(p.Rollout.UID, p.memory.Rollout.Number, status.Checksum, p.Now.Unix()),
		Definition: runtime.RawExtension{Raw: definition},
		StartedAt:  *p.stamp(),
		Revision:   p.target.Name,
		Sandbox:    sandbox,
		Preflight:  p.out.Preflight,
	}
}

func (p *planner) stopStep(why string) {
	if p.memory.Step != nil {
		p.out.DropStep, p.memory.Step = p.memory.Step, nil
	}
	for i := range p.status.Steps {
		if step := &p.status.Steps[i]; step.Result == v1alpha1.ResultRunning {
			step.Result, step.Message, step.FinishedAt = v1alpha1.ResultAborted, why, p.stamp()
		}
	}
}

package settings

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/expr"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func (ps *problems) checkSteps(pool *Pool) {
	preflight := pool.Preflight
	path := pool.Path + ".preflight"
	if preflight.Enabled != nil && !*preflight.Enabled && preflight.hasChecks() {
		ps.add(path, "is disabled but has steps or a claim, which would never run: drop one of the two")
	}
	if claim := preflight.Claim; claim != nil {
		ps.checkMetadata(path+".claim.additionalPodMetadata", claim.AdditionalPodMetadata)
		for at, variable := range items(path+".claim.env", claim.Env) {
			if variable.Name == "" {
				ps.add(at, "needs a name")
			}
		}
	}
	ps.checkStage(path+".steps", pool, v1alpha1.StagePreflight)
	ps.checkStage(pool.Path+".beforeRoll", pool, v1alpha1.StageBeforeRoll)
	for i := range pool.Canary {
		ps.checkStage(index(pool.Path+".canary", i)+".steps", pool, CanaryStep(i))
	}
	ps.checkStage(pool.Path+".verify", pool, v1alpha1.StageVerify)
}

func (ps *problems) checkStage(path string, pool *Pool, stage v1alpha1.Stage) {
	steps := pool.Steps(stage)
	if len(steps) > maxSteps {
		ps.add(path, "has %d steps, and the limit is %d", len(steps), maxSteps)
		return
	}
	deadline := pool.Strategy.Deadline()
	seen := map[string]bool{prePullStep: pool.PrePull != nil && stage == v1alpha1.StageBeforeRoll}
	for at, step := range items(path, steps) {
		if step.Name == "" || seen[step.Name] || len(step.Name) > validation.DNS1123LabelMaxLength {
			ps.add(at+".name", "each step of a stage needs a name of its own, of at most 63 characters")
		}
		seen[step.Name] = true
		step.setDefaults(deadline)
		if stage == v1alpha1.StagePreflight && step.Timeout > deadline {
			ps.add(at+".timeout", "is longer than progressDeadlineSeconds, which ends a preflight: raise that too")
		}
		ps.checkStep(at, stage, step)
		if step.Apply != nil {
			ps.checkApply(at+".apply.objects", pool.Namespace, step.Apply.Objects)
		}
	}
}

func (ps *problems) checkStep(path string, stage v1alpha1.Stage, step Step) {
	kinds := 0
	for _, set := range []bool{
		len(step.Fields) > 0, step.Exec != nil, step.Job != nil, step.Prometheus != nil, step.AnalysisTemplate != nil, step.Apply != nil,
	} {
		if set {
			kinds++
		}
	}
	switch {
	case kinds != 1:
		ps.add(path, "needs exactly one of fields, exec, job, prometheus, analysisTemplate and apply, and has %d", kinds)
	case step.Exec != nil && stage != v1alpha1.StagePreflight:
		ps.add(path+".exec", "is for preflight only, because a member is never entered: move it there, or use a job")
	case step.Exec != nil && len(step.Exec.Command) == 0:
		ps.add(path+".exec.command", "is empty: give the program and its arguments as a list")
	case step.Job != nil:
		ps.checkJob(path+".job.spec", step.Job.Spec)
	case step.Prometheus != nil:
		ps.checkPrometheus(path+".prometheus", step.Prometheus, step.Timeout)
	case step.AnalysisTemplate != nil:
		ps.checkName(path+".analysisTemplate.name", step.AnalysisTemplate.Name)
		ps.checkMetadata(path+".analysisTemplate", step.AnalysisTemplate.Metadata)
	}
	for at, field := range items(path+".fields", step.Fields) {
		ps.checkOperand(at, stage, field.Operand)
		if (field.Value == nil) == (field.ValueFrom == nil) {
			ps.add(at, "needs exactly one of value and valueFrom")
		} else if field.ValueFrom != nil {
			ps.checkOperand(at+".valueFrom", stage, *field.ValueFrom)
		}
	}
}

func (ps *problems) checkOperand(path string, stage v1alpha1.Stage, operand Operand) {
	if _, err := expr.ParsePath(operand.Path); err != nil {
		ps.add(path+".path", "%v", err)
	}
	switch object := operand.Object; {
	case object == nil && operand.Of != OfPool && stage == v1alpha1.StageBeforeRoll:
		ps.add(path, "reads the sandbox, and before the roll there is none of the new revision: set `of: Pool` or `object`")
	case object == nil:
	case operand.Of != "":
		ps.add(path, "has both `of` and `object`: keep one")
	case object.APIVersion == "" || object.Kind == "" || object.Name == "":
		ps.add(path+".object", "needs apiVersion, kind and name")
	case object.Kind == "Secret":
		ps.add(path+".object", "cannot be a Secret, because a step's message shows the values: use a job")
	}
}

func (ps *problems) checkJob(path string, spec tree.Map) {
	var typed batchv1.JobSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &typed); err != nil {
		ps.add(path, "is not a Job's spec: %v", err)
	} else if len(typed.Template.Spec.Containers) == 0 {
		ps.add(path, "has no template.spec.containers: put a Job's spec here")
	}
}

func (ps *problems) checkPrometheus(path string, query *Prometheus, timeout time.Duration) {
	ps.checkAddress(path+".address", query.Address)
	if _, err := expr.Query(query.Query, expr.Variables{}); err != nil {
		ps.add(path+".query", "%v", err)
	}
	if _, err := expr.ParseCondition(query.Condition); err != nil {
		ps.add(path+".condition", "%v", err)
	}
	if float64(query.Count-1)*query.Interval.Seconds() >= timeout.Seconds() {
		ps.add(path, "%d measurements %s apart do not fit in the step's timeout of %s: raise it", query.Count, query.Interval, timeout)
	}
}

func (ps *problems) checkAddress(path, address string) {
	if !plainHTTP(address) {
		ps.add(path, "must be a URL without credentials, such as http://prometheus.monitoring.svc:9090")
	}
}

func (ps *problems) checkMetadata(path string, metadata Metadata) {
	if errs := metavalidation.ValidateLabels(metadata.Labels, nil); len(errs) > 0 {
		ps.add(path+".labels", "%s: %s", show(errs[0].BadValue), errs[0].Detail)
	}
	if errs := apivalidation.ValidateAnnotations(metadata.Annotations, nil); len(errs) > 0 {
		ps.add(path+".annotations", "%s: %s", show(errs[0].BadValue), errs[0].Detail)
	}
}

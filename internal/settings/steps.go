package settings

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/expr"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// Step is one check. Its JSON is stored in a PoolRollout while it runs.
type Step struct {
	Name             string        `json:"name"`
	Timeout          time.Duration `json:"timeout,omitempty"`
	Fields           []Field       `json:"fields,omitempty"`
	Exec             *Exec         `json:"exec,omitempty"`
	Job              *Job          `json:"job,omitempty"`
	Prometheus       *Prometheus   `json:"prometheus,omitempty"`
	AnalysisTemplate *Analysis     `json:"analysisTemplate,omitempty"`
	Apply            *Apply        `json:"apply,omitempty"`
	// PrePull is the entry's, which runs as the first step before the roll.
	PrePull *PrePull `json:"-"`
}

// Field compares what a JSONPath finds with a value, or with what another finds.
type Field struct {
	Operand
	Operator  string   `json:"operator,omitempty" enum:"== != < <= > >="`
	Value     any      `json:"value,omitempty"`
	ValueFrom *Operand `json:"valueFrom,omitempty"`
}

// The objects that an Operand can read without naming them.
const (
	OfSandbox = "Sandbox"
	OfPool    = "Pool"
)

// Operand is a JSONPath into the sandbox, the pool or a named object.
type Operand struct {
	Of      string  `json:"of,omitempty" enum:"Sandbox Pool"`
	Object  *Object `json:"object,omitempty"`
	Path    string  `json:"path"`
	Default any     `json:"default,omitempty"`
}

// Object names something in the pool's namespace.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// Exec runs a command in the preflight sandbox.
type Exec struct {
	Command   []string `json:"command"`
	Container string   `json:"container,omitempty"`
}

// Job runs a Job in the pool's namespace.
type Job struct {
	Spec tree.Map `json:"spec"`
	Once bool     `json:"once,omitempty"`
}

// Prometheus measures a query.
type Prometheus struct {
	Address   string        `json:"address"`
	Query     string        `json:"query"`
	Condition string        `json:"condition"`
	Count     int           `json:"count,omitempty"`
	Interval  time.Duration `json:"interval,omitempty"`
	// SecretName holds the keys `token` and `ca.crt`, either of which may be absent.
	SecretName      string `json:"secretName,omitempty"`
	SecretNamespace string `json:"secretNamespace,omitempty"`

	InsecureSkipVerify bool `json:"insecureSkipVerify,omitempty"`
}

// Analysis runs an Argo Rollouts AnalysisTemplate.
type Analysis struct {
	Name         string            `json:"name"`
	ClusterScope bool              `json:"clusterScope,omitempty"`
	Args         map[string]string `json:"args,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
	Annotations  map[string]string `json:"annotations,omitempty"`
}

// Stages lists the points of a rollout at which steps run, in order.
func (p *Pool) Stages() []v1alpha1.Stage {
	stages := []v1alpha1.Stage{v1alpha1.StagePreflight, v1alpha1.StageBeforeRoll}
	for i := range p.Canary {
		stages = append(stages, CanaryStep(i))
	}
	return append(stages, v1alpha1.StageVerify)
}

// Steps returns the steps of a stage.
func (p *Pool) Steps(stage v1alpha1.Stage) []Step {
	switch stage {
	case v1alpha1.StagePreflight:
		return p.Preflight.Steps
	case v1alpha1.StageBeforeRoll:
		return p.BeforeRoll
	}
	for i, canary := range p.Canary {
		if stage == CanaryStep(i) {
			return canary.Steps
		}
	}
	return p.Verify
}

const (
	maxSteps = 20
	// fieldsTimeout is short because most comparisons are certain at once.
	fieldsTimeout   = 10 * time.Second
	defaultInterval = 10 * time.Second

	prePullStep           = "prePull"
	defaultPrePullTimeout = 10 * time.Minute
)

func (s *Step) setDefaults(deadline time.Duration) {
	if query := s.Prometheus; query != nil {
		query.Count = max(query.Count, 1)
		if query.Interval == 0 {
			query.Interval = defaultInterval
		}
	}
	switch {
	case s.Timeout != 0:
	case len(s.Fields) > 0:
		s.Timeout = min(fieldsTimeout, deadline)
	default:
		s.Timeout = deadline
	}
}

func (ps *problems) checkSteps(pool *Pool) {
	if enabled := pool.Preflight.Enabled; enabled != nil && !*enabled && (len(pool.Preflight.Steps) > 0 || pool.Preflight.Claim != nil) {
		ps.add(pool.Path+".preflight", "is disabled but has steps or a claim, which would never run: drop one of the two")
	}
	if claim := pool.Preflight.Claim; claim != nil {
		ps.checkMetadata(pool.Path+".preflight.claim.additionalPodMetadata", claim.AdditionalPodMetadata.Labels, claim.AdditionalPodMetadata.Annotations)
		for i, variable := range claim.Env {
			if variable.Name == "" {
				ps.add(fmt.Sprintf("%s.preflight.claim.env[%d]", pool.Path, i), "needs a name")
			}
		}
	}
	for n, stage := range pool.Stages() {
		path := pool.Path + "." + string(stage)
		if stage == v1alpha1.StagePreflight {
			path += ".steps"
		} else if IsCanary(stage) {
			path = fmt.Sprintf("%s.canary[%d].steps", pool.Path, n-slices.Index(pool.Stages(), CanaryStep(0)))
		}
		steps := pool.Steps(stage)
		if len(steps) > maxSteps {
			ps.add(path, "has %d steps, and the limit is %d", len(steps), maxSteps)
			continue
		}
		seen := map[string]bool{prePullStep: pool.PrePull != nil && stage == v1alpha1.StageBeforeRoll}
		for i, step := range steps {
			at := fmt.Sprintf("%s[%d]", path, i)
			if step.Name == "" || seen[step.Name] || len(step.Name) > validation.DNS1123LabelMaxLength {
				ps.add(at+".name", "each step of a stage needs a name of its own, of at most 63 characters")
			}
			seen[step.Name] = true
			step.setDefaults(pool.Strategy.Deadline())
			if stage == v1alpha1.StagePreflight && step.Timeout > pool.Strategy.Deadline() {
				ps.add(at+".timeout", "is longer than progressDeadlineSeconds, which ends a preflight: raise that too")
			}
			if ps.checkStep(at, stage, step); step.Apply != nil {
				ps.checkApply(at+".apply.objects", pool.Namespace, step.Apply.Objects)
			}
		}
	}
}

func (ps *problems) checkStep(path string, stage v1alpha1.Stage, step Step) {
	kinds := 0
	for _, set := range []bool{len(step.Fields) > 0, step.Exec != nil, step.Job != nil, step.Prometheus != nil, step.AnalysisTemplate != nil, step.Apply != nil} {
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
		ps.checkName(path+".analysisTemplate.name", step.AnalysisTemplate.Name, validation.IsDNS1123Subdomain)
		ps.checkMetadata(path+".analysisTemplate", step.AnalysisTemplate.Labels, step.AnalysisTemplate.Annotations)
	}
	for i, field := range step.Fields {
		at := fmt.Sprintf("%s.fields[%d]", path, i)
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
	if !plainHTTP(query.Address) {
		ps.add(path+".address", "must be a URL without credentials, such as http://prometheus.monitoring:9090")
	}
	if _, err := expr.Query(query.Query, expr.Variables{}.Example()); err != nil {
		ps.add(path+".query", "%v", err)
	}
	if _, err := expr.ParseCondition(query.Condition); err != nil {
		ps.add(path+".condition", "%v", err)
	}
	if float64(query.Count-1)*query.Interval.Seconds() >= timeout.Seconds() {
		ps.add(path, "%d measurements %s apart do not fit in the step's timeout of %s: raise it", query.Count, query.Interval, timeout)
	}
}

func (ps *problems) checkMetadata(path string, labels, annotations map[string]string) {
	if errs := metavalidation.ValidateLabels(labels, nil); len(errs) > 0 {
		ps.add(path+".labels", "%s: %s", show(errs[0].BadValue), errs[0].Detail)
	}
	if errs := apivalidation.ValidateAnnotations(annotations, nil); len(errs) > 0 {
		ps.add(path+".annotations", "%s: %s", show(errs[0].BadValue), errs[0].Detail)
	}
}

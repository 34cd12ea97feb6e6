package settings

import (
	"cmp"
	"iter"
	"strings"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Step is one check. A checksum of its JSON is stored with its result, so a new field must be omitted when empty.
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
	// From is the part of the pool's rules that has it.
	From string `json:"-"`
}

// OnceName is what a pool remembers a `once` Job by. A policy's is never the platform's, and a clash of names changes neither.
func (s Step) OnceName() string {
	if s.From == FromPolicy {
		return FromPolicy + "/" + s.Name
	}
	return strings.TrimPrefix(s.Name, s.From+"/")
}

// Field compares what a JSONPath finds with a value, or with what another finds.
type Field struct {
	Operand
	Operator  string   `json:"operator,omitempty" enum:"== != < <= > >="`
	Value     any      `json:"value,omitempty"`
	ValueFrom *Operand `json:"valueFrom,omitempty"`
}

// OfPool has an Operand read the pool. By default it reads the sandbox.
const OfPool = "Pool"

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
	Metadata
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

// typedSteps yields each step with its path in the entry. That of prePull was not typed as one.
func (p *Pool) typedSteps() iter.Seq2[string, *Step] {
	paths := []string{"preflight.steps", "beforeRoll"}
	for i := range p.Canary {
		paths = append(paths, index("canary", i)+".steps")
	}
	paths = append(paths, "verify")
	return func(yield func(string, *Step) bool) {
		for i, stage := range p.Stages() {
			steps := p.Steps(stage)
			if len(steps) > 0 && steps[0].PrePull != nil {
				steps = steps[1:]
			}
			for j := range steps {
				if !yield(index(paths[i], j), &steps[j]) {
					return
				}
			}
		}
	}
}

// Checks lists the steps that a new revision has to pass.
func (p *Pool) Checks() (checks []v1alpha1.Check) {
	for _, stage := range p.Stages() {
		for _, step := range p.Steps(stage) {
			checks = append(checks, v1alpha1.Check{Stage: stage, Name: step.Name, From: step.From})
		}
	}
	return checks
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
		query.Interval = cmp.Or(query.Interval, defaultInterval)
	}
	if len(s.Fields) > 0 {
		deadline = min(deadline, fieldsTimeout)
	}
	s.Timeout = cmp.Or(s.Timeout, deadline)
}

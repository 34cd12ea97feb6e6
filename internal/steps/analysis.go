package steps

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// maxTemplates bounds a chain of templates that include others.
const maxTemplates = 20

var (
	argo            = schema.GroupVersion{Group: "argoproj.io", Version: "v1alpha1"}
	analysisRunKind = argo.WithKind("AnalysisRun")
)

// analysisStep has Argo Rollouts run an AnalysisTemplate.
type analysisStep struct{ *attempt }

func (s analysisStep) matches() bool { return s.step.AnalysisTemplate != nil }

func (s analysisStep) cleanUp(ctx context.Context) error {
	return s.removeOwn(ctx, analysisRunKind, s.name(), s.ObjectUID)
}

func (s analysisStep) probe(ctx context.Context) verdict {
	run, err := s.ensure(ctx, analysisRunKind, s)
	switch {
	case kube.Absent(err):
		return final(v1alpha1.ResultError,
			"the cluster does not serve AnalysisRun (%s): install Argo Rollouts, or use a prometheus or job step", argo)
	case err != nil:
		return verdictOf(err)
	}
	name := run.GetNamespace() + "/" + run.GetName()
	switch phase := v1alpha1.Result(tree.Text(run.Object, "status", "phase")); phase {
	case v1alpha1.ResultSuccessful:
		return final(phase, "AnalysisRun %s succeeded", name)
	case v1alpha1.ResultFailed, v1alpha1.ResultError, v1alpha1.ResultInconclusive:
		return final(phase, "AnalysisRun %s says: %s", name, tree.Text(run.Object, "status", "message"))
	case "":
		return soFar(v1alpha1.ResultError, "AnalysisRun %s has not been picked up: check that the Argo Rollouts controller runs", name)
	}
	return soFar(v1alpha1.ResultInconclusive, "AnalysisRun %s has not finished", name)
}

func (s analysisStep) build(ctx context.Context) (*unstructured.Unstructured, error) {
	spec, err := s.spec(ctx)
	if err != nil {
		return nil, err
	}
	run, err := s.newObject(ctx, analysisRunKind, spec)
	if err != nil {
		return nil, err
	}
	kube.AddLabels(run, s.step.AnalysisTemplate.Labels)
	run.SetAnnotations(labels.Merge(run.GetAnnotations(), s.step.AnalysisTemplate.Annotations))
	return run, s.own(ctx, run, false)
}

func noRun(format string, args ...any) error {
	return final(v1alpha1.ResultError, "no AnalysisRun can be made: "+format, args...)
}

// spec flattens the template, and those that it includes, as a Rollout would.
func (s analysisStep) spec(ctx context.Context) (tree.Map, error) {
	type reference struct {
		name         string
		clusterScope bool
	}
	step := s.step.AnalysisTemplate
	spec := tree.Map{"ttlStrategy": tree.Map{"secondsAfterCompletion": keepSeconds}}
	args := map[string]tree.Map{}
	queue := []reference{{step.Name, step.ClusterScope}}
	for i := 0; i < len(queue); i++ {
		kind, namespace := argo.WithKind("AnalysisTemplate"), s.Pool.Namespace
		if queue[i].clusterScope && s.step.From == settings.FromPolicy {
			return nil, noRun("%s includes a ClusterAnalysisTemplate, which a PoolPolicy may not read: copy that into the namespace",
				step.Name)
		} else if queue[i].clusterScope {
			kind, namespace = argo.WithKind("ClusterAnalysisTemplate"), ""
		}
		template, err := s.client.Find(ctx, kind, namespace, queue[i].name)
		switch {
		case err != nil:
			return nil, err
		case template == nil:
			return nil, noRun("%s %q does not exist; create it, or correct the step", kind.Kind, queue[i].name)
		case i >= maxTemplates:
			return nil, noRun("%s includes more than %d templates", step.Name, maxTemplates)
		}
		for _, list := range []string{"metrics", "dryRun", "measurementRetention"} {
			if items := tree.Get[[]any](template.Object, "spec", list); len(items) > 0 {
				spec[list] = append(tree.Get[[]any](spec, list), items...)
			}
		}
		for _, arg := range tree.Objects(template.Object, "spec", "args") {
			if name := tree.Text(arg, "name"); len(args[name]) < len(arg) {
				args[name] = arg
			}
		}
		for _, included := range tree.Objects(template.Object, "spec", "templates") {
			next := reference{tree.Text(included, "templateName"), included["clusterScope"] == true}
			if !slices.Contains(queue, next) {
				queue = append(queue, next)
			}
		}
	}

	for name, value := range step.Args {
		if args[name] == nil {
			return nil, noRun("%s has no argument %q", step.Name, name)
		}
		args[name] = tree.Map{"name": name, "value": s.variables.Expand(value)}
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if len(args[name]) == 1 {
			return nil, noRun("argument %q of %s has no value; give it one in args", name, step.Name)
		}
		spec["args"] = append(tree.Get[[]any](spec, "args"), args[name])
	}
	return spec, nil
}

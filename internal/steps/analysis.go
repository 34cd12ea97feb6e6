package steps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// errAnalysis is a template that cannot be run as the step asks.
var errAnalysis = errors.New("no AnalysisRun can be made")

// maxTemplates bounds a chain of templates that include others.
const maxTemplates = 20

func (a *attempt) analysis(ctx context.Context) verdict {
	run, err := a.ensure(ctx, analysisRunKind, func() (tree.Map, error) { return a.analysisSpec(ctx) })
	switch {
	case kube.Absent(err):
		return final(v1alpha1.ResultError, "the cluster does not serve AnalysisRun (%s): install Argo Rollouts, or use a prometheus or job step", argo)
	case errors.Is(err, errAnalysis):
		return final(v1alpha1.ResultError, "%v", err)
	case err != nil:
		return trouble(err)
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

// analysisSpec flattens the template, and those that it includes, as a Rollout would.
func (a *attempt) analysisSpec(ctx context.Context) (tree.Map, error) {
	type reference struct {
		name         string
		clusterScope bool
	}
	step := a.step.AnalysisTemplate
	spec := tree.Map{"ttlStrategy": tree.Map{"secondsAfterCompletion": keepSeconds}}
	args := map[string]tree.Map{}
	queue := []reference{{step.Name, step.ClusterScope}}
	for i := 0; i < len(queue); i++ {
		kind, namespace := argo.WithKind("AnalysisTemplate"), a.order.Pool.Namespace
		if queue[i].clusterScope {
			kind, namespace = argo.WithKind("ClusterAnalysisTemplate"), ""
		}
		template, err := a.client.Find(ctx, kind, namespace, queue[i].name)
		switch {
		case err != nil:
			return nil, err
		case template == nil:
			return nil, fmt.Errorf("%w: %s %q does not exist; create it, or correct the step", errAnalysis, kind.Kind, queue[i].name)
		case i >= maxTemplates:
			return nil, fmt.Errorf("%w: %s includes more than %d templates", errAnalysis, step.Name, maxTemplates)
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
			if next := (reference{tree.Text(included, "templateName"), included["clusterScope"] == true}); !slices.Contains(queue, next) {
				queue = append(queue, next)
			}
		}
	}

	for name, value := range step.Args {
		if args[name] == nil {
			return nil, fmt.Errorf("%w: %s has no argument %q", errAnalysis, step.Name, name)
		}
		args[name] = tree.Map{"name": name, "value": a.variables.Expand(value)}
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if len(args[name]) == 1 {
			return nil, fmt.Errorf("%w: argument %q of %s has no value; give it one in args", errAnalysis, name, step.Name)
		}
		spec["args"] = append(tree.Get[[]any](spec, "args"), args[name])
	}
	return spec, nil
}

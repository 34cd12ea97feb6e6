package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/expr"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

var (
	jobKind           = batchv1.SchemeGroupVersion.WithKind("Job")
	daemonSetKind     = appsv1.SchemeGroupVersion.WithKind("DaemonSet")
	networkPolicyKind = networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy")
	argo              = schema.GroupVersion{Group: "argoproj.io", Version: "v1alpha1"}
	analysisRunKind   = argo.WithKind("AnalysisRun")
)

// keepSeconds is how long a finished Job or AnalysisRun stays for its logs.
const keepSeconds = int64(7 * 24 * 60 * 60)

// objectName follows from the step's ID, so a restart finds what it made before.
func objectName(pool, id string) string { return checksum.Name(pool, "step-", id) }

// ensure returns the step's object of a kind, and makes it from spec if it does not exist.
// In a preflight it belongs to the throwaway template, and goes with that.
func (a *attempt) ensure(ctx context.Context, kind schema.GroupVersionKind, spec func() (tree.Map, error)) (*unstructured.Unstructured, error) {
	namespace, name := a.order.Pool.Namespace, objectName(a.order.Pool.Name, a.order.ID)
	object, err := a.client.Find(ctx, kind, namespace, name)
	if object != nil || err != nil {
		return object, err
	}
	object = kube.Object(kind, namespace, name)
	if object.Object["spec"], err = spec(); err != nil {
		return nil, err
	}
	if analysis := a.step.AnalysisTemplate; analysis != nil {
		object.SetLabels(analysis.Labels)
		object.SetAnnotations(analysis.Annotations)
	}
	kube.AddLabels(object, v1alpha1.ModuleLabels(v1alpha1.StepLabel, a.order.ID))
	object.SetOwnerReferences(kube.OwnedBy(v1alpha1.PoolRolloutKind, a.order.Pool.Name, a.order.RolloutUID))
	if a.order.Preflight != "" {
		template, err := a.client.Find(ctx, agentsandbox.Template, namespace, a.order.Preflight)
		if template == nil {
			return nil, cmp.Or(err, fmt.Errorf("the preflight's template %s is gone", a.order.Preflight))
		}
		object.SetOwnerReferences(kube.OwnedBy(agentsandbox.Template, template.GetName(), string(template.GetUID())))
	}
	if err := a.client.Create(ctx, object, kube.Owner, kube.Strict); err != nil {
		return nil, fmt.Errorf("creating %s %s/%s: %w", kind.Kind, namespace, name, err)
	}
	return object, nil
}

// Drop deletes the Job, AnalysisRun or DaemonSet of a step that is no longer wanted.
func Drop(ctx context.Context, c *kube.Client, pool types.NamespacedName, id string) error {
	name := objectName(pool.Name, id)
	return errors.Join(c.Remove(ctx, jobKind, pool.Namespace, name), c.Remove(ctx, analysisRunKind, pool.Namespace, name), c.Remove(ctx, daemonSetKind, pool.Namespace, name))
}

// DryRun puts an entry's Jobs to the API server as a strict dry run.
func DryRun(ctx context.Context, c *kube.Client, entry *settings.Pool) error {
	for _, stage := range entry.Stages() {
		for _, step := range entry.Steps(stage) {
			if step.Job == nil {
				continue
			}
			job := kube.Object(jobKind, entry.Namespace, objectName(entry.Name, "dry-run"))
			job.Object["spec"] = jobSpec(step, "dry-run", expr.Variables{})
			if err := c.Create(ctx, job, client.DryRunAll, kube.Owner, kube.Strict); err != nil {
				return fmt.Errorf("the API server refuses the Job of %s step %q: %w", stage, step.Name, err)
			}
		}
	}
	return nil
}

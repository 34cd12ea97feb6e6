package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/expr"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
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

// ensure returns the step's Job, AnalysisRun or DaemonSet, and makes it from spec if the step has none yet.
// Only the one that we made counts. If that is gone, the step starts again under another name.
func (a *attempt) ensure(ctx context.Context, kind schema.GroupVersionKind, spec func() (tree.Map, error)) (*unstructured.Unstructured, error) {
	namespace, name := a.order.Pool.Namespace, objectName(a.order.Pool.Name, a.order.ID)
	found, err := a.client.Find(ctx, kind, namespace, name)
	if err != nil {
		return nil, err
	}
	if a.objectUID != "" {
		if found == nil || string(found.GetUID()) != a.objectUID || found.GetDeletionTimestamp() != nil {
			return nil, a.lose("someone deleted %s %s/%s", kind.Kind, namespace, name)
		}
		return found, nil
	}

	content, err := spec()
	if err != nil {
		return nil, err
	}
	object, err := a.newObject(ctx, kind, name, content)
	if err != nil {
		return nil, err
	}
	if found == nil {
		found, err = object, a.create(ctx, object)
	} else {
		err = a.recognize(ctx, found, object)
	}
	if err != nil {
		return nil, err
	}
	a.objectUID = string(found.GetUID())
	return found, nil
}

func (a *attempt) lose(format string, args ...any) error {
	a.lost = fmt.Errorf(format, args...)
	return a.lost
}

// recognize is for an object whose UID was not stored, as when the operator was killed just after creating it.
// A Job must not run twice, and it counts if it runs exactly what ours would. Anything else is simply made again.
func (a *attempt) recognize(ctx context.Context, found, ours *unstructured.Unstructured) error {
	if found.GroupVersionKind() == jobKind {
		ours.SetName(objectName(a.order.Pool.Name, "dry-run"))
		err := a.client.Create(ctx, ours, client.DryRunAll, kube.Owner)
		if err != nil && !kube.Refused(err) {
			return err
		}
		if err == nil && sameJob(found, ours) {
			return nil
		}
	}
	return a.lose("%s %s/%s may be someone else's", found.GetKind(), found.GetNamespace(), found.GetName())
}

func sameJob(a, b *unstructured.Unstructured) bool {
	work := func(job *unstructured.Unstructured) []any {
		spec := tree.Object(job.Object, "spec")
		pod, adoptsAnyPod := tree.Object(spec, "template", "spec"), spec["manualSelector"] == true
		return []any{pod, adoptsAnyPod, spec["completions"], spec["successPolicy"], spec["managedBy"]}
	}
	return reflect.DeepEqual(work(a), work(b))
}

// newObject returns an object of the step, with the labels that admission may require of it.
// In a preflight it belongs to the throwaway template, and goes with that, unless it is a Job whose logs may be needed.
func (a *attempt) newObject(
	ctx context.Context, kind schema.GroupVersionKind, name string, spec tree.Map,
) (*unstructured.Unstructured, error) {
	pool := a.order.Pool
	object := kube.Object(kind, pool.Namespace, name)
	object.Object["spec"] = spec
	if err := inherit(ctx, a.client, pool, a.order.Inherited, object); err != nil {
		return nil, err
	}
	if analysis := a.step.AnalysisTemplate; analysis != nil {
		kube.AddLabels(object, analysis.Labels)
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), analysis.Annotations))
	}
	kube.AddLabels(object, v1alpha1.ModuleLabels(v1alpha1.StepLabel, a.order.ID))
	object.SetOwnerReferences(kube.OwnedBy(v1alpha1.PoolRolloutKind, pool.Name, a.order.RolloutUID))
	keptForLogs := kind == jobKind && a.order.published()
	if a.order.Preflight != "" && !keptForLogs {
		template, err := a.client.Find(ctx, agentsandbox.Template, pool.Namespace, a.order.Preflight)
		if template == nil {
			return nil, cmp.Or(err, fmt.Errorf("the preflight's template %s is gone", a.order.Preflight))
		}
		object.SetOwnerReferences(kube.OwnedBy(agentsandbox.Template, template.GetName(), string(template.GetUID())))
	}
	return object, nil
}

func (a *attempt) create(ctx context.Context, object *unstructured.Unstructured) error {
	err := a.client.Create(ctx, object, kube.Owner, kube.Strict)
	if awaitsQuota(err) && object.GroupVersionKind() == jobKind {
		err = errors.Join(err, a.dropEarlierJobs(ctx))
	}
	if err != nil {
		return fmt.Errorf("creating %s %s/%s: %w", object.GetKind(), object.GetNamespace(), object.GetName(), err)
	}
	return nil
}

// dropEarlierJobs frees a quota of the Jobs that the pool's earlier steps have left for their logs.
func (a *attempt) dropEarlierJobs(ctx context.Context) error {
	jobs, err := a.client.All(ctx, jobKind, client.InNamespace(a.order.Pool.Namespace), client.HasLabels{v1alpha1.StepLabel})
	for _, job := range jobs {
		if job.GetName() == objectName(a.order.Pool.Name, job.GetLabels()[v1alpha1.StepLabel]) && a.order.published() {
			err = errors.Join(err, remove(ctx, a.client, &job))
		}
	}
	return err
}

// removeMade deletes an object of a step, unless another has taken its name.
func removeMade(ctx context.Context, c *kube.Client, kind schema.GroupVersionKind, namespace, name string, step rollout.StopStep) error {
	object, err := c.Find(ctx, kind, namespace, name)
	if kube.Absent(err) {
		return nil
	}
	if object == nil {
		return err
	}
	replaced := step.ObjectUID != "" && step.ObjectUID != string(object.GetUID())
	if replaced || object.GetLabels()[v1alpha1.StepLabel] != step.ID {
		return nil
	}
	return remove(ctx, c, object)
}

// remove deletes an object that has just been read, with what it owns.
func remove(ctx context.Context, c *kube.Client, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	err := c.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s %s/%s: %w", object.GetObjectKind().GroupVersionKind().Kind, object.GetNamespace(), object.GetName(), err)
	}
	return nil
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
			declared := snapshot.InheritedFrom(entry.TemplateMetadata.Labels, entry.TemplateMetadata.Annotations)
			if err := inherit(ctx, c, entry.Key(), declared, job); err != nil {
				return err
			}
			kube.AddLabels(job, v1alpha1.ModuleLabels(v1alpha1.StepLabel, "dry-run"))
			// A quota that is full now says nothing against the entry.
			if err := c.Create(ctx, job, client.DryRunAll, kube.Owner, kube.Strict); err != nil && !awaitsQuota(err) {
				return fmt.Errorf("the API server refuses the Job of %s step %q: %w", stage, step.Name, err)
			}
		}
	}
	return nil
}

package steps

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

var jobKind = batchv1.SchemeGroupVersion.WithKind("Job")

// dryRunID stands for a step's ID in a dry run.
const dryRunID = "dry-run"

func (s jobStep) build(ctx context.Context) (*unstructured.Unstructured, error) {
	spec := s.spec()
	if err := s.allowTraffic(ctx, podLabels(spec)); err != nil {
		return nil, err
	}
	job, err := s.newJob(ctx, spec)
	if err != nil {
		return nil, err
	}
	return job, s.own(ctx, job, s.published())
}

// create frees a full quota of the Jobs that the pool's earlier steps have left for their logs.
func (s jobStep) create(ctx context.Context, job *unstructured.Unstructured) error {
	refusal := s.attempt.create(ctx, job)
	if !awaitsQuota(refusal) {
		return refusal
	}
	jobs, err := s.client.All(ctx, jobKind, client.InNamespace(s.Pool.Namespace), client.HasLabels{v1alpha1.StepLabel})
	for _, earlier := range jobs {
		ofThisPool := earlier.GetName() == objectName(s.Pool.Name, earlier.GetLabels()[v1alpha1.StepLabel])
		if ofThisPool && s.published() {
			err = errors.Join(err, remove(ctx, s.client, &earlier))
		}
	}
	return errors.Join(refusal, err)
}

// adopt takes a Job that runs exactly what ours would, because a Job must not run twice.
func (s jobStep) adopt(ctx context.Context, found, ours *unstructured.Unstructured) error {
	ours.SetName(objectName(s.Pool.Name, dryRunID))
	err := s.client.Create(ctx, ours, client.DryRunAll, kube.Owner)
	switch {
	case err != nil && !kube.Refused(err):
		return err
	case err == nil && reflect.DeepEqual(workOf(found), workOf(ours)):
		return nil
	}
	return s.attempt.adopt(ctx, found, ours)
}

// workOf returns the fields that decide what a Job runs, and when it has passed.
func workOf(job *unstructured.Unstructured) []any {
	spec := tree.Object(job.Object, "spec")
	adoptsAnyPod := spec["manualSelector"] == true
	return []any{tree.Object(spec, "template", "spec"), adoptsAnyPod, spec["completions"], spec["successPolicy"], spec["managedBy"]}
}

// DryRun puts an entry's Jobs to the API server as a strict dry run.
func DryRun(ctx context.Context, c *kube.Client, entry *settings.Pool) error {
	s := jobStep{&attempt{client: c}}
	s.Pool = entry.Key()
	s.ID = dryRunID
	s.Inherited = snapshot.InheritedFrom(entry.TemplateMetadata.Labels, entry.TemplateMetadata.Annotations)
	for _, stage := range entry.Stages() {
		for _, step := range entry.Steps(stage) {
			s.step = step
			if !s.matches() {
				continue
			}
			job, err := s.newJob(ctx, s.spec())
			if err != nil {
				return err
			}
			kube.AddLabels(job, v1alpha1.ModuleLabels(v1alpha1.StepLabel, dryRunID))
			// A quota that is full now says nothing against the entry.
			if err := c.Create(ctx, job, client.DryRunAll, kube.Owner, kube.Strict); err != nil && !awaitsQuota(err) {
				return fmt.Errorf("the API server refuses the Job of %s step %q: %w", stage, step.Name, err)
			}
		}
	}
	return nil
}

// spec completes the user's spec, and tells every container about the rollout.
// It sets no activeDeadlineSeconds, which would go on counting while the operator is down.
func (s jobStep) spec() tree.Map {
	spec := runtime.DeepCopyJSON(s.step.Job.Spec)
	pod := tree.Object(spec, "template", "spec")
	setDefault(spec, "backoffLimit", int64(0))
	setDefault(pod, "restartPolicy", "Never")
	if pod["restartPolicy"] == "Never" && spec["podReplacementPolicy"] == nil {
		// A Pod that is evicted or preempted is not a failed check.
		rule := tree.Map{"action": "Ignore", "onPodConditions": []any{tree.Map{"type": "DisruptionTarget", "status": "True"}}}
		setDefault(spec, "podFailurePolicy", tree.Map{"rules": []any{rule}})
	}
	// A Job that vanished before its result was read would be made again.
	spec["ttlSecondsAfterFinished"] = keepSeconds
	if tree.Object(spec, "template", "metadata", "labels") == nil {
		_ = unstructured.SetNestedMap(spec, tree.Map{}, "template", "metadata", "labels")
	}
	_ = unstructured.SetNestedField(spec, s.ID, "template", "metadata", "labels", v1alpha1.StepLabel)

	for _, container := range append(tree.Objects(pod, "initContainers"), tree.Objects(pod, "containers")...) {
		var env []any
		for _, pair := range [][2]string{
			{"POOL_NAMESPACE", s.variables.Namespace}, {"POOL_NAME", s.variables.Pool}, {"TARGET_REVISION", s.variables.Revision},
			{"SANDBOX_NAME", s.variables.Sandbox}, {"SANDBOX_ADDRESS", s.variables.Address},
		} {
			env = append(env, tree.Map{"name": pair[0], "value": revision.Literal(pair[1])})
		}
		container["env"] = append(env, tree.Get[[]any](container, "env")...)
		setDefault(container, "terminationMessagePolicy", "FallbackToLogsOnError")
	}
	return spec
}

package steps

import (
	"context"
	"errors"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// jobStep runs a Job in the pool's namespace. job_object.go makes the Job, and job_run.go judges it.
type jobStep struct{ *attempt }

func (s jobStep) matches() bool { return s.step.Job != nil }

// outlastsError is true because an Error says nothing about the Job's Pods.
func (jobStep) outlastsError() bool { return true }

func (s jobStep) cleanUp(ctx context.Context) error {
	return errors.Join(s.removeOwn(ctx, jobKind, s.name(), s.ObjectUID), s.removePolicies(ctx))
}

func (s jobStep) probe(ctx context.Context) verdict {
	object, err := s.ensure(ctx, jobKind, s)
	if err != nil {
		return verdictOf(err)
	}
	var job batchv1.Job
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &job); err != nil {
		return verdictOf(err)
	}
	pods, err := s.podsOf(ctx, object)
	if err != nil {
		return verdictOf(err)
	}
	run := runOf(&job, pods)
	if why := run.disturbance(); why != "" {
		return verdictOf(s.lose("%s", why))
	}
	found := run.verdict(!s.published())
	switch {
	case found.final && s.inPreflight():
		err = s.removePolicies(ctx)
	case found.final:
	case len(pods) == 0:
		found.message += s.whyNoPod(ctx, &job)
	default:
		err = s.release(ctx, object, run)
	}
	if err != nil {
		return verdictOf(err)
	}
	return found
}

// release lets a Job go on. It would wait for ever for the Pods that only an injected container keeps running.
func (s jobStep) release(ctx context.Context, job *unstructured.Unstructured, run jobRun) error {
	for _, pod := range run.heldFailed {
		if deadline := pod.Spec.ActiveDeadlineSeconds; deadline != nil && *deadline == 1 {
			continue
		}
		// The kubelet then stops the Pod, which counts as failed and keeps its logs.
		patch := tree.Map{"metadata": tree.Map{"uid": pod.UID}, "spec": tree.Map{"activeDeadlineSeconds": 1}}
		if err := s.client.Patch(ctx, pod, kube.MergePatch(patch), kube.Owner); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("stopping Pod %s/%s, whose own containers have failed: %w", pod.Namespace, pod.Name, err)
		}
	}
	if len(run.heldPassed) == 0 {
		return nil
	}
	var asked batchv1.JobSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(s.step.Job.Spec, &asked); err != nil {
		return err
	}
	parallelism := orOne(asked.Parallelism) + len(run.heldPassed)
	if run.job.Spec.Completions == nil || orOne(run.job.Spec.Parallelism) >= parallelism {
		return nil
	}
	patch := tree.Map{"metadata": tree.Map{"uid": job.GetUID()}, "spec": tree.Map{"parallelism": parallelism}}
	return s.client.Patch(ctx, job, kube.MergePatch(patch), kube.Owner)
}

// whyNoPod quotes what a quota or admission has told the Job's controller, if anything.
func (s jobStep) whyNoPod(ctx context.Context, job *batchv1.Job) string {
	var events corev1.EventList
	refusals := client.MatchingFields{"involvedObject.uid": string(job.UID), "reason": "FailedCreate"}
	if s.client.List(ctx, &events, client.InNamespace(job.Namespace), refusals) != nil || len(events.Items) == 0 {
		return ""
	}
	return fmt.Sprintf(", and has no Pod (%s)", events.Items[len(events.Items)-1].Message)
}

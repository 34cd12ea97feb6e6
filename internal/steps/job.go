package steps

import (
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/expr"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func (a *attempt) job(ctx context.Context) verdict {
	object, err := a.ensure(ctx, jobKind, func() (tree.Map, error) {
		spec := jobSpec(a.step, a.order.ID, a.variables)
		return spec, a.letJobIn(ctx, podLabels(spec))
	})
	if err != nil {
		return trouble(err)
	}
	var job batchv1.Job
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &job); err != nil {
		return trouble(err)
	}
	pods, err := a.podsOf(ctx, object)
	if err != nil {
		return trouble(err)
	}
	run := runOf(&job, pods)
	if why := run.disturbance(); why != "" {
		return trouble(a.lose("%s", why))
	}
	found := run.verdict(!a.order.published())
	switch {
	case found.final && a.order.Preflight != "":
		err = removePolicies(ctx, a.client, a.order.Pool, a.order.ID)
	case found.final:
	case len(pods) == 0:
		found.message += a.whyNoPod(ctx, &job)
	default:
		err = a.release(ctx, object, run)
	}
	if err != nil {
		return trouble(err)
	}
	return found
}

// release lets a Job go on. It would wait for ever for the Pods that only an injected container keeps running.
func (a *attempt) release(ctx context.Context, job *unstructured.Unstructured, run jobRun) error {
	for _, pod := range run.heldFailed {
		if deadline := pod.Spec.ActiveDeadlineSeconds; deadline != nil && *deadline == 1 {
			continue
		}
		// The kubelet then stops the Pod, which counts as failed and keeps its logs.
		patch := tree.Map{"metadata": tree.Map{"uid": pod.UID}, "spec": tree.Map{"activeDeadlineSeconds": 1}}
		if err := a.client.Patch(ctx, pod, kube.MergePatch(patch), kube.Owner); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("stopping Pod %s/%s, whose own containers have failed: %w", pod.Namespace, pod.Name, err)
		}
	}
	if len(run.heldPassed) == 0 {
		return nil
	}
	var asked batchv1.JobSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(a.step.Job.Spec, &asked); err != nil {
		return err
	}
	parallelism := valueOr(asked.Parallelism, 1) + len(run.heldPassed)
	if run.job.Spec.Completions == nil || valueOr(run.job.Spec.Parallelism, 1) >= parallelism {
		return nil
	}
	patch := tree.Map{"metadata": tree.Map{"uid": job.GetUID()}, "spec": tree.Map{"parallelism": parallelism}}
	return a.client.Patch(ctx, job, kube.MergePatch(patch), kube.Owner)
}

// whyNoPod quotes what a quota or admission has told the Job's controller, if anything.
func (a *attempt) whyNoPod(ctx context.Context, job *batchv1.Job) string {
	var events corev1.EventList
	refusals := client.MatchingFields{"involvedObject.uid": string(job.UID), "reason": "FailedCreate"}
	if a.client.List(ctx, &events, client.InNamespace(job.Namespace), refusals) != nil || len(events.Items) == 0 {
		return ""
	}
	return fmt.Sprintf(", and has no Pod (%s)", events.Items[len(events.Items)-1].Message)
}

// jobSpec completes the user's spec, and tells every container about the rollout.
// It sets no activeDeadlineSeconds, which would go on counting while the operator is down.
func jobSpec(step settings.Step, id string, variables expr.Variables) tree.Map {
	spec := runtime.DeepCopyJSON(step.Job.Spec)
	pod := tree.Object(spec, "template", "spec")
	setDefault(spec, "backoffLimit", int64(0))
	setDefault(pod, "restartPolicy", "Never")
	if pod["restartPolicy"] == "Never" && spec["podReplacementPolicy"] == nil {
		// A Pod that is evicted or preempted is not a failed check.
		setDefault(spec, "podFailurePolicy", tree.Map{"rules": []any{tree.Map{"action": "Ignore", "onPodConditions": []any{tree.Map{"type": "DisruptionTarget", "status": "True"}}}}})
	}
	// A Job that vanished before its result was read would be made again.
	spec["ttlSecondsAfterFinished"] = keepSeconds
	if tree.Object(spec, "template", "metadata", "labels") == nil {
		_ = unstructured.SetNestedMap(spec, tree.Map{}, "template", "metadata", "labels")
	}
	_ = unstructured.SetNestedField(spec, id, "template", "metadata", "labels", v1alpha1.StepLabel)

	for _, container := range append(tree.Objects(pod, "initContainers"), tree.Objects(pod, "containers")...) {
		var env []any
		for _, pair := range [][2]string{
			{"POOL_NAMESPACE", variables.Namespace}, {"POOL_NAME", variables.Pool}, {"TARGET_REVISION", variables.Revision},
			{"SANDBOX_NAME", variables.Sandbox}, {"SANDBOX_ADDRESS", variables.Address},
		} {
			env = append(env, tree.Map{"name": pair[0], "value": revision.Literal(pair[1])})
		}
		container["env"] = append(env, tree.Get[[]any](container, "env")...)
		setDefault(container, "terminationMessagePolicy", "FallbackToLogsOnError")
	}
	return spec
}

func setDefault(object tree.Map, key string, value any) {
	if object[key] == nil {
		object[key] = value
	}
}

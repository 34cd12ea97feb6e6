package checks

import (
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/expr"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

func (a *attempt) job(ctx context.Context) verdict {
	job, err := a.ensure(ctx, jobKind, func() (tree.Map, error) {
		return jobSpec(a.step, a.order.ID, a.variables), a.letJobIn(ctx)
	})
	if err != nil {
		return trouble(err)
	}
	name := job.GetNamespace() + "/" + job.GetName()
	found := soFar(v1alpha1.ResultFailed, "Job %s has not finished", name)
	if failed := snapshot.Condition(job, "Failed"); failed["status"] == "True" {
		found = final(v1alpha1.ResultFailed, "Job %s failed (%s: %s)", name, failed["reason"], failed["message"])
		if a.order.Preflight == "" {
			found.message += fmt.Sprintf("; see kubectl logs -n %s job/%s", job.GetNamespace(), job.GetName())
		} else {
			found.message += a.lastWords(ctx)
		}
	} else if snapshot.Condition(job, "Complete")["status"] == "True" {
		found = final(v1alpha1.ResultSuccessful, "Job %s completed", name)
	}
	if found.final && a.order.Preflight != "" {
		if err := a.client.Remove(ctx, networkPolicyKind, job.GetNamespace(), job.GetName()); err != nil {
			return trouble(err)
		}
	}
	return found
}

// lastWords quotes a failed preflight Job, whose Pods go with the preflight before anyone can read their logs.
func (a *attempt) lastWords(ctx context.Context) string {
	var pods corev1.PodList
	if a.client.List(ctx, &pods, client.InNamespace(a.order.Pool.Namespace), client.MatchingLabels{v1alpha1.StepLabel: a.order.ID}) != nil {
		return ""
	}
	for _, pod := range pods.Items {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if exit := status.State.Terminated; exit != nil && exit.ExitCode != 0 {
				return fmt.Sprintf("; container %q exited with %d: %s", status.Name, exit.ExitCode, tail(exit.Message, MaxOutput/2))
			}
		}
	}
	return ""
}

// letJobIn opens the preflight sandbox to this Job's Pods, which agent-sandbox's default policy shuts out.
func (a *attempt) letJobIn(ctx context.Context) error {
	if a.order.Preflight == "" {
		return nil
	}
	selects := func(key, value string) tree.Map { return tree.Map{"matchLabels": tree.Map{key: value}} }
	_, err := a.ensure(ctx, networkPolicyKind, func() (tree.Map, error) {
		return tree.Map{
			"podSelector": selects(agentsandbox.TemplateRefHashLabel, agentsandbox.Hash(a.order.Preflight)),
			"policyTypes": []any{"Ingress"},
			"ingress":     []any{tree.Map{"from": []any{tree.Map{"podSelector": selects(v1alpha1.StepLabel, a.order.ID)}}}},
		}, nil
	})
	return err
}

// jobSpec completes the user's spec, and tells every container about the rollout.
func jobSpec(step settings.Step, id string, variables expr.Variables) tree.Map {
	spec := runtime.DeepCopyJSON(step.Job.Spec)
	pod := tree.Object(spec, "template", "spec")
	setDefault(spec, "backoffLimit", int64(0))
	setDefault(spec, "activeDeadlineSeconds", int64(math.Ceil(step.Timeout.Seconds())))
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

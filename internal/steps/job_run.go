package steps

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/diagnose"
)

// jobRun is a Job with its Pods, judged by its own containers. A mesh may have injected one that never exits.
type jobRun struct {
	job  *batchv1.Job
	name string
	// pods leaves out those that are being deleted or evicted, which say nothing about the revision.
	pods []*corev1.Pod
	// heldPassed and heldFailed have ended, but for an injected container. The Job takes them for active.
	heldPassed, heldFailed []*corev1.Pod
	// passed counts those with an injected container whose own have succeeded, whatever has become of it.
	passed int
	// intruder says who has made or changed one of the Pods, if that was not the Job's controller.
	intruder string
}

func runOf(job *batchv1.Job, pods []corev1.Pod) jobRun {
	run := jobRun{job: job, name: job.Namespace + "/" + job.Name}
	for i := range pods {
		pod := &pods[i]
		author, known := otherAuthor(pod, job)
		if author != "" {
			run.intruder = fmt.Sprintf("%s wrote Pod %s", author, pod.Name)
		}
		if pod.DeletionTimestamp != nil || diagnose.Evicted(pod) {
			continue
		}
		run.pods = append(run.pods, pod)
		ended, failed := run.ownContainersEnded(pod)
		injected := len(pod.Spec.Containers) > len(job.Spec.Template.Spec.Containers)
		held := pod.Status.Phase == corev1.PodRunning
		switch {
		case !known || !injected || !ended:
		case !failed:
			run.passed++
			if held {
				run.heldPassed = append(run.heldPassed, pod)
			}
		case held && pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
			run.heldFailed = append(run.heldFailed, pod)
		}
	}
	return run
}

func (r jobRun) ownStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.DeleteFunc(slices.Clone(pod.Status.ContainerStatuses), func(status corev1.ContainerStatus) bool {
		return !slices.ContainsFunc(r.job.Spec.Template.Spec.Containers, func(own corev1.Container) bool { return own.Name == status.Name })
	})
}

func (r jobRun) ownContainersEnded(pod *corev1.Pod) (ended, failed bool) {
	statuses := r.ownStatuses(pod)
	for _, status := range statuses {
		if status.State.Terminated == nil {
			return false, false
		}
		failed = failed || status.State.Terminated.ExitCode != 0
	}
	return len(statuses) == len(r.job.Spec.Template.Spec.Containers), failed
}

func (r jobRun) condition(kind batchv1.JobConditionType) *batchv1.JobCondition {
	for _, condition := range r.job.Status.Conditions {
		if condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return &condition
		}
	}
	return nil
}

// disturbance says why the Job's result would be no verdict on the revision, if it would not.
func (r jobRun) disturbance() string {
	if r.intruder != "" {
		return r.intruder + " of Job " + r.name
	}
	// With any other restartPolicy, the Job itself deletes the Pod that has failed.
	keepsFailedPods := r.job.Spec.Template.Spec.RestartPolicy == corev1.RestartPolicyNever
	failed := r.condition(batchv1.JobFailed)
	outOfRetries := failed != nil && failed.Reason == batchv1.JobReasonBackoffLimitExceeded
	if outOfRetries && keepsFailedPods && len(r.pods) == 0 {
		return "someone deleted the Pod of Job " + r.name
	}
	return ""
}

// verdict quotes a container's output only where asked to. Not everyone who reads a status may read logs.
func (r jobRun) verdict(quotes bool) verdict {
	failed := r.condition(batchv1.JobFailed)
	completions := orOne(cmp.Or(r.job.Spec.Completions, r.job.Spec.Parallelism))
	switch {
	case r.condition(batchv1.JobComplete) != nil:
		return final(v1alpha1.ResultSuccessful, "Job %s completed", r.name)
	case r.passed >= max(completions, 1):
		found := final(v1alpha1.ResultSuccessful, "the containers of Job %s completed", r.name)
		found.leftRunning = true
		return found
	case failed == nil:
		return soFar(v1alpha1.ResultFailed, "Job %s has not finished%s", r.name, r.obstacle())
	}
	found := final(v1alpha1.ResultFailed, "Job %s failed (%s: %s)", r.name, failed.Reason, failed.Message)
	pod, container := r.failedContainer()
	if container == nil {
		return found
	}
	exit := container.State.Terminated
	found.message += fmt.Sprintf("; container %q exited with %d", container.Name, exit.ExitCode)
	if quotes {
		found.message += ": " + tail(exit.Message, maxOutput/2)
	} else {
		found.message += fmt.Sprintf("; see kubectl logs -n %s %s -c %s", pod.Namespace, pod.Name, container.Name)
	}
	return found
}

func (r jobRun) failedContainer() (*corev1.Pod, *corev1.ContainerStatus) {
	for _, pod := range r.pods {
		for _, status := range slices.Concat(r.ownStatuses(pod), pod.Status.InitContainerStatuses) {
			if exit := status.State.Terminated; exit != nil && exit.ExitCode != 0 {
				return pod, &status
			}
		}
	}
	return nil, nil
}

// obstacle quotes what keeps a container from starting. The Pods are deleted at the timeout.
func (r jobRun) obstacle() string {
	for _, pod := range r.pods {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if waiting := status.State.Waiting; waiting != nil && waiting.Message != "" {
				return fmt.Sprintf(", and container %q waits (%s: %s)", status.Name, waiting.Reason, waiting.Message)
			}
		}
	}
	return ""
}

// orOne gives a Job's count its default.
func orOne(count *int32) int {
	if count == nil {
		return 1
	}
	return int(*count)
}

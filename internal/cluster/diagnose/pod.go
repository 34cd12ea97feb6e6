package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// refusedByNode are the kubelet's reasons for turning a Pod away that lie in the Pod itself.
var refusedByNode = []string{
	"SysctlForbidden", "AppArmor", "PodOSNotSupported", "PodOSSelectorNodeLabelDoesNotMatch", "Forbidden", "DeadlineExceeded",
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

func condition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// Evicted reports whether a Pod is, or was, the target of an eviction or a preemption.
func Evicted(pod *corev1.Pod) bool {
	return condition(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue
}

// Disrupted reports whether the cluster has taken a Pod away, or is doing so. That says nothing about its revision.
func Disrupted(pod *corev1.Pod) bool {
	reason := ofDisruption(pod).Reason
	return reason == diagnosis.Disrupted || reason == diagnosis.PodLost
}

func ofDisruption(pod *corev1.Pod) record.Cause {
	const wayOut = "it is tried again; if this goes on, check the nodes and the template's resources"
	target := condition(pod, corev1.DisruptionTarget)
	said := strings.Trim(cmp.Or(pod.Status.Reason, target.Reason)+": "+cmp.Or(pod.Status.Message, target.Message), ": ")
	ended := hasEnded(pod)
	vanished := slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.State.Terminated != nil && status.State.Terminated.Reason == "ContainerStatusUnknown"
	})
	switch {
	case pod.DeletionTimestamp != nil || (Evicted(pod) && !ended):
		return cause(diagnosis.Disrupted, "the Pod is being evicted or deleted", said, wayOut)
	case ended && slices.Contains(refusedByNode, pod.Status.Reason):
		return cause(diagnosis.Refused, "the node will not run the Pod", said, "correct the template")
	case pod.Status.Reason == "NodeLost" || (ended && (pod.Status.Reason != "" || Evicted(pod) || vanished)):
		return cause(diagnosis.PodLost, "the node stopped the Pod", said, wayOut)
	}
	return record.Cause{}
}

func ofClaims(claims []Claim) record.Cause {
	for _, claim := range claims {
		what := fmt.Sprintf("PersistentVolumeClaim %s is not bound", claim.Name)
		if said := latest(claim.Events, "ProvisioningFailed", "storageclass"); strings.Contains(said, "not found") {
			return cause(diagnosis.MissingObject, what, said, "create the StorageClass, or correct storageClassName")
		}
		if said := cmp.Or(latest(claim.Events, "ProvisioningFailed", ""), latest(claim.Events, "FailedBinding", "")); said != "" {
			return cause(diagnosis.Crashing, what, said, "check its StorageClass and provisioner, or add a PersistentVolume")
		}
	}
	return record.Cause{}
}

func ofScheduling(pod *corev1.Pod) record.Cause {
	var gates []string
	for _, gate := range pod.Spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	scheduled := condition(pod, corev1.PodScheduled)
	said := scheduled.Message
	switch {
	case len(gates) > 0:
		return cause(diagnosis.Gated, "a scheduling gate holds the Pod", strings.Join(gates, ", "),
			"check the controller that lifts it, such as Kueue, or raise strategy.progressDeadlineSeconds")
	case scheduled.Status != corev1.ConditionFalse:
	case strings.Contains(said, "persistentvolumeclaim") && strings.Contains(said, "not found"):
		return cause(diagnosis.MissingObject, "a PersistentVolumeClaim does not exist", said,
			"create it, or correct the template's volumes")
	case strings.Contains(said, "PersistentVolume") || strings.Contains(said, "volume"):
		return cause(diagnosis.Unschedulable, "the Pod's volumes keep it from being scheduled", said,
			"check its PersistentVolumeClaims and their StorageClass")
	default:
		return cause(diagnosis.Unschedulable, "the Pod cannot be scheduled", said,
			"add capacity, or correct the template's resources, nodeSelector or tolerations")
	}
	return record.Cause{}
}

// ofWaiting says what a Pod that shows no error is waiting for. It may only be slow.
func ofWaiting(pod *corev1.Pod) record.Cause {
	const wayOut = ", or raise strategy.progressDeadlineSeconds"
	switch {
	case pod.Spec.NodeName == "":
		return cause(diagnosis.Starting, "no scheduler has placed the Pod", "schedulerName: "+pod.Spec.SchedulerName,
			"check that this scheduler runs"+wayOut)
	case len(pod.Status.ContainerStatuses) == 0:
		return cause(diagnosis.Starting, "node "+pod.Spec.NodeName+" has not started the Pod", "",
			"check that the node exists and is Ready"+wayOut)
	}
	for _, status := range pod.Status.InitContainerStatuses {
		if status.State.Running != nil && !status.Ready {
			return cause(diagnosis.ProbeFailing, fmt.Sprintf("init container %q is still running", status.Name), "",
				"check what it waits for"+wayOut)
		}
	}
	containersReady := condition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue
	for _, gate := range pod.Spec.ReadinessGates {
		if containersReady && condition(pod, gate.ConditionType).Status != corev1.ConditionTrue {
			return cause(diagnosis.ProbeFailing, "a readiness gate is not met", string(gate.ConditionType),
				"check the controller that sets it"+wayOut)
		}
	}
	return record.Cause{}
}

// failingContainer picks the log that best shows why a Pod is not Ready, or nil.
func failingContainer(pod *corev1.Pod) *corev1.PodLogOptions {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		exited := status.LastTerminationState.Terminated != nil
		if !status.Ready && (exited || status.State.Waiting == nil) {
			// One that has just been started again has logged nothing yet.
			return &corev1.PodLogOptions{Container: status.Name, Previous: exited && status.State.Running != nil}
		}
	}
	return nil
}

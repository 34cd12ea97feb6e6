package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// PreflightGate is a readiness gate that nobody opens. It keeps a preflight's Pod, which has a member's labels, from a
// Service's traffic. The Pod and its Sandbox are never Ready, so only the Pod's other conditions tell that it has booted.
const PreflightGate = "sandbox.deckhouse.io/preflight"

// HasPreflightGate takes the spec of a template or a Sandbox.
func HasPreflightGate(spec tree.Map) bool {
	return slices.ContainsFunc(tree.Objects(revision.PodSpec(spec), "readinessGates"), func(gate tree.Map) bool {
		return gate["conditionType"] == PreflightGate
	})
}

// BootedAt returns since when a Sandbox's Pod would have been Ready without PreflightGate, in Unix seconds. It is 0 if it would not be.
func BootedAt(pod *corev1.Pod, sandboxUID string) (since int64) {
	owner := metav1.GetControllerOf(pod)
	running := pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning && len(pod.Status.PodIPs) > 0
	if owner == nil || string(owner.UID) != sandboxUID || !running {
		return 0
	}
	needed := []corev1.PodConditionType{corev1.ContainersReady}
	for _, gate := range pod.Spec.ReadinessGates {
		if gate.ConditionType != PreflightGate {
			needed = append(needed, gate.ConditionType)
		}
	}
	for _, conditionType := range needed {
		i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType })
		if i < 0 || pod.Status.Conditions[i].Status != corev1.ConditionTrue {
			return 0
		}
		since = max(since, pod.CreationTimestamp.Unix(), pod.Status.Conditions[i].LastTransitionTime.Unix())
	}
	return since
}

// WithoutPreflightGate returns the row that a Sandbox would have, given what BootedAt says of its Pod.
func (s *Sandbox) WithoutPreflightGate(bootedAt int64) *Sandbox {
	// A Pod runs even where its Service or a volume claim was refused.
	if bootedAt == 0 || s.Troubled {
		return s
	}
	ready := *s
	ready.Ready, ready.ReadySince = true, bootedAt
	ready.Broken = false
	return &ready
}

package steps

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// podsOf lists the Pods of the step's Job or DaemonSet. Others may have the step's label too.
func (a *attempt) podsOf(ctx context.Context, owner metav1.Object) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := a.client.List(ctx, &pods, client.InNamespace(a.Pool.Namespace), client.MatchingLabels{v1alpha1.StepLabel: a.ID})
	if err != nil {
		return nil, fmt.Errorf("listing the Pods of %s/%s: %w", owner.GetNamespace(), owner.GetName(), err)
	}
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !metav1.IsControlledBy(&pod, owner) }), nil
}

// otherAuthor names who wrote a Pod's containers, unless that is its owner's controller. A Job adopts any Pod that has its labels.
// It is not known until the controller has written the owner's status.
func otherAuthor(pod, owner metav1.Object) (author string, known bool) {
	var controllers []string
	for _, entry := range owner.GetManagedFields() {
		if entry.Subresource == "status" {
			controllers = append(controllers, entry.Manager)
		}
	}
	if len(controllers) == 0 {
		return "", false
	}
	for _, entry := range pod.GetManagedFields() {
		wroteContainers := entry.Subresource == "" && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.Raw, []byte(`"f:containers"`))
		if wroteContainers && !slices.Contains(controllers, entry.Manager) {
			return entry.Manager, true
		}
	}
	return "", true
}

package steps

import (
	"context"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
)

// pullPods returns the forms that a Pod which pulls images can take, from the cheapest to the most like a member's. A member's labels
// come last because anti-affinity and disruption budgets count by them, and its resources because every node must find room for those.
func pullPods(ours, member corev1.PodTemplateSpec) (forms []corev1.PodTemplateSpec) {
	small := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")}
	// With none, a LimitRange gives a container its defaults.
	sizes := []corev1.ResourceRequirements{{Requests: small, Limits: small}, {}}
	if len(member.Spec.Containers) > 0 {
		theirs := member.Spec.Containers[0].Resources
		sizes = append(sizes, corev1.ResourceRequirements{Requests: withoutDevices(theirs.Requests), Limits: withoutDevices(theirs.Limits)})
	}
	likeMember := metav1.ObjectMeta{Labels: labels.Merge(member.Labels, ours.Labels), Annotations: maps.Clone(member.Annotations)}
	// These name the member's containers.
	maps.DeleteFunc(likeMember.Annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix)
	})
	for _, size := range sizes {
		for _, metadata := range []metav1.ObjectMeta{ours.ObjectMeta, likeMember} {
			form := corev1.PodTemplateSpec{ObjectMeta: metadata, Spec: *ours.Spec.DeepCopy()}
			for i := range form.Spec.Containers {
				form.Spec.Containers[i].Resources = size
			}
			forms = append(forms, form)
		}
	}
	return forms
}

func withoutDevices(all corev1.ResourceList) corev1.ResourceList {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return name != corev1.ResourceCPU && name != corev1.ResourceMemory && name != corev1.ResourceEphemeralStorage
	})
	return kept
}

// firstAdmitted asks by dry runs, because a DaemonSet whose Pods are refused only goes on trying.
func (s prePullStep) firstAdmitted(ctx context.Context, forms []corev1.PodTemplateSpec) (corev1.PodTemplateSpec, error) {
	var err error
	for _, form := range forms {
		pod := &corev1.Pod{ObjectMeta: *form.ObjectMeta.DeepCopy(), Spec: *form.Spec.DeepCopy()}
		pod.Namespace, pod.GenerateName = s.Pool.Namespace, s.name()+"-"
		err = s.client.Create(ctx, pod, client.DryRunAll, kube.Owner)
		// A quota is asked last, and may have room again once the preflight's Pod has gone.
		if err == nil || kube.LacksRight(err) || awaitsQuota(err) {
			return form, nil
		}
		if !kube.Refused(err) {
			break
		}
	}
	return corev1.PodTemplateSpec{}, fmt.Errorf("asking whether a Pod that pulls them would be admitted: %w", err)
}

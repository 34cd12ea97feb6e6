package steps

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// newJob returns a Job with the pool's labels. Its Pods get only those that no Service or NetworkPolicy would select them by.
func (s jobStep) newJob(ctx context.Context, spec tree.Map) (*unstructured.Unstructured, error) {
	job, err := s.newObject(ctx, jobKind, spec)
	if err != nil || len(job.GetLabels()) == 0 {
		return job, err
	}
	var services corev1.ServiceList
	if err := s.client.List(ctx, &services, client.InNamespace(s.Pool.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the Services that must not select a step's Pods: %w", err)
	}
	policies, err := s.policies(ctx)
	if err != nil {
		return nil, err
	}
	pod := withUnselected(podLabels(spec), job.GetLabels(), podSelectors(services.Items, policies))
	return job, unstructured.SetNestedStringMap(spec, pod, "template", "metadata", "labels")
}

func podLabels(spec tree.Map) labels.Set {
	// The settings have been checked for values that are no text.
	found, _, _ := unstructured.NestedStringMap(spec, "template", "metadata", "labels")
	return found
}

// podSelectors returns all that decides which traffic a Pod gets, and may send.
func podSelectors(services []corev1.Service, policies []networkingv1.NetworkPolicy) (selectors []*metav1.LabelSelector) {
	for _, service := range services {
		selectors = append(selectors, &metav1.LabelSelector{MatchLabels: service.Spec.Selector})
	}
	return append(selectors, managed.PodSelectors(policies)...)
}

// withUnselected adds to a Pod's labels those that change no selector's answer.
func withUnselected(pod, offered labels.Set, selectors []*metav1.LabelSelector) labels.Set {
	for _, key := range slices.Sorted(maps.Keys(offered)) {
		with := labels.Merge(labels.Set{key: offered[key]}, pod)
		differs := func(selector *metav1.LabelSelector) bool { return selects(selector, with) != selects(selector, pod) }
		if !slices.ContainsFunc(selectors, differs) {
			pod = with
		}
	}
	return pod
}

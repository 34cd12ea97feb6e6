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
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// inherit gives an object the pool's labels and annotations, which admission may require. A Job's Pods get the labels that are safe.
// The template's are for a pool that does not exist yet.
func inherit(
	ctx context.Context, c *kube.Client, pool types.NamespacedName, template snapshot.Inherited, object *unstructured.Unstructured,
) error {
	inherited, err := c.Inherited(ctx, pool)
	if err != nil {
		return err
	}
	inherited = inherited.Or(template)
	inherited.AddTo(object)
	spec := tree.Object(object.Object, "spec")
	if object.GroupVersionKind() != jobKind || len(inherited.Labels) == 0 {
		return nil
	}
	var services corev1.ServiceList
	if err := c.List(ctx, &services, client.InNamespace(pool.Namespace)); err != nil {
		return fmt.Errorf("listing the Services that must not select a step's Pods: %w", err)
	}
	policies, err := policiesIn(ctx, c, pool.Namespace)
	if err != nil {
		return err
	}
	pod := withUnselected(podLabels(spec), inherited.Labels, podSelectors(services.Items, policies))
	return unstructured.SetNestedStringMap(spec, pod, "template", "metadata", "labels")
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
	for _, policy := range policies {
		var peers []networkingv1.NetworkPolicyPeer
		for _, rule := range policy.Spec.Ingress {
			peers = append(peers, rule.From...)
		}
		for _, rule := range policy.Spec.Egress {
			peers = append(peers, rule.To...)
		}
		selectors = append(selectors, &policy.Spec.PodSelector)
		for _, peer := range peers {
			selectors = append(selectors, peer.PodSelector)
		}
	}
	return selectors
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

// addMissing gives an applied object the inherited labels and annotations that its step does not set.
func addMissing(object *unstructured.Unstructured, inherited snapshot.Inherited) {
	var offered metav1.ObjectMeta
	inherited.AddTo(&offered)
	for field, values := range map[string]map[string]string{"labels": offered.Labels, "annotations": offered.Annotations} {
		for key, value := range values {
			setDefault(tree.Object(object.Object, "metadata", field), key, value)
		}
	}
}

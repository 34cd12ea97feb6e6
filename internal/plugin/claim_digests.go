package plugin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// appendNew leaves out a text that is empty, or in the list already.
func appendNew(list []string, text string) []string {
	if text == "" || slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

// addDigests adds what the claims' Pods really run.
func (p *plugin) addDigests(ctx context.Context, list []*claimItem, scope client.InNamespace) error {
	items := map[types.NamespacedName]*claimItem{}
	for _, item := range list {
		items[types.NamespacedName{Namespace: item.Namespace, Name: item.Sandbox}] = item
	}
	return p.client.Each(ctx, corev1.SchemeGroupVersion.WithKind("Pod"), func(pod *unstructured.Unstructured) {
		owner := cmp.Or(metav1.GetControllerOf(pod), &metav1.OwnerReference{})
		item := items[types.NamespacedName{Namespace: pod.GetNamespace(), Name: owner.Name}]
		if item == nil || owner.Kind != agentsandbox.Sandbox.Kind {
			return
		}
		// A webhook may have changed the Pod, or someone the Sandbox since.
		for _, image := range revision.Images(tree.Map{"podTemplate": pod.Object}) {
			item.Images = appendNew(item.Images, image)
		}
		podStatus := pod.Object["status"]
		for _, status := range append(tree.Objects(podStatus, "containerStatuses"), tree.Objects(podStatus, "initContainerStatuses")...) {
			item.Digests = appendNew(item.Digests, strings.TrimPrefix(tree.Text(status, "imageID"), "docker-pullable://"))
		}
	}, scope)
}

package plugin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// imageFilter is the value of --image: a repository, one with a tag or digest, or a digest alone.
type imageFilter struct{ text, repository, tag, digest string }

func (f *imageFilter) String() string { return f.text }
func (f *imageFilter) Type() string   { return "image" }

func (f *imageFilter) Set(text string) error {
	parsed, err := reference.ParseAnyReference(text)
	if err != nil {
		return errors.New("give a repository, one with a tag, or a digest, such as example.com/agent:1.2 or sha256:…")
	}
	*f = imageFilter{text: text}
	if named, ok := parsed.(reference.Named); ok {
		f.repository = named.Name()
	}
	if tagged, ok := parsed.(reference.Tagged); ok {
		f.tag = tagged.Tag()
	}
	if digested, ok := parsed.(reference.Digested); ok {
		f.digest = digested.Digest().String()
	}
	return nil
}

// matches finds a digest under any name, since a mirror serves the same image.
func (f *imageFilter) matches(image string) bool {
	var other imageFilter
	switch err := other.Set(image); {
	case err != nil:
		return false
	case f.digest != "":
		return f.digest == other.digest
	case other.tag == "" && other.digest == "":
		other.tag = "latest"
	}
	return f.repository == other.repository && (f.tag == "" || f.tag == other.tag)
}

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

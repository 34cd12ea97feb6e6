package revision

import (
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Booted is what the kubelet says that a Pod runs for one of its template's images.
type Booted struct {
	// Digest is empty where it gives none.
	Digest string
	// Unsafe says why another node might not be able to pull by that digest.
	Unsafe string
}

// BootedBy reads a Pod whose containers have started, given the spec of its Sandbox. The result is by that spec's images.
func BootedBy(pod *corev1.Pod, sandbox tree.Map) map[string]Booted {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	booted := map[string]Booted{}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		asked := slices.IndexFunc(AllContainers(sandbox), func(c tree.Map) bool { return c["name"] == container.Name })
		started := slices.IndexFunc(statuses, func(status corev1.ContainerStatus) bool { return status.Name == container.Name })
		if asked < 0 || started < 0 {
			continue
		}
		image := tree.Text(AllContainers(sandbox)[asked], "image")
		if booted[image].Unsafe == "" {
			booted[image] = bootedAs(image, container, statuses[started], pod.Spec.NodeSelector[corev1.LabelArchStable] != "")
		}
	}
	return booted
}

func bootedAs(image string, container corev1.Container, status corev1.ContainerStatus, oneArchitecture bool) Booted {
	repository, digest, named := strings.Cut(strings.TrimPrefix(status.ImageID, "docker-pullable://"), "@")
	switch {
	case !named:
		return Booted{Unsafe: "the node's image did not come from a registry"}
	case container.ImagePullPolicy == corev1.PullNever:
		return Booted{digest, "its imagePullPolicy is Never"}
	// A webhook that sends the Pod to a mirror will do that with the digest too.
	case Repository(repository) != Repository(image) && Repository(repository) != Repository(container.Image):
		return Booted{digest, fmt.Sprintf("the node knows the image as %s, so its own repository may not have that digest", repository)}
	case strings.HasPrefix(status.ContainerID, "cri-o://") && !oneArchitecture:
		return Booted{digest, "CRI-O may report the digest of one platform: give the Pod the nodeSelector " + corev1.LabelArchStable}
	}
	return Booted{Digest: digest}
}

// Repository returns an image's name in full, without its tag and digest: docker.io/library/busybox for busybox:1.36.
func Repository(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return image
	}
	return named.Name()
}

// Pin returns an image's next pin, given the one that it has had.
func (b Booted) Pin(last v1alpha1.Pin) v1alpha1.Pin {
	switch {
	case last.To != "" && last.To == b.Digest:
		last.Note = ""
		return last
	case b.Digest == "" && b.Unsafe == "":
		b.Unsafe = "the kubelet reports no digest"
	case b.Unsafe == "":
		return v1alpha1.Pin{Kind: last.Kind, Name: last.Name, To: b.Digest}
	}
	return v1alpha1.Pin{Kind: last.Kind, Name: last.Name, Note: b.Unsafe}
}

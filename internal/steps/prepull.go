package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// noSuchProgram is the command of every container. The kubelet pulls an image before it finds that out,
// so an image needs no shell, and none of its code runs.
const noSuchProgram = "/sandbox-rollout-only-pulls-this-image"

var daemonSetKind = appsv1.SchemeGroupVersion.WithKind("DaemonSet")

// prePullStep has a DaemonSet pull the images that are new. It only saves time, so it never fails a rollout.
type prePullStep struct {
	*attempt
	// template is the target's spec, and images are those of it that the last good revision does not have.
	template tree.Map
	images   []string
}

func (s prePullStep) matches() bool { return s.step.PrePull != nil }

func (s prePullStep) cleanUp(ctx context.Context) error {
	return s.removeOwn(ctx, daemonSetKind, s.name(), s.ObjectUID)
}

func (s prePullStep) probe(ctx context.Context) verdict {
	found := s.pull(ctx)
	if !found.final && !s.overdue(time.Now()) {
		return found
	}
	if !found.final {
		found.message = fmt.Sprintf("going on after %s: %s", s.step.Timeout, found.message)
	}
	if err := s.client.Remove(ctx, daemonSetKind, s.Pool.Namespace, s.name()); err != nil {
		return verdictOf(err)
	}
	return final(v1alpha1.ResultSuccessful, "%s", found.message)
}

func (s prePullStep) pull(ctx context.Context) verdict {
	spec, err := s.Template(ctx)
	if err != nil {
		return verdictOf(err)
	}
	old := strings.Fields(s.LastImages)
	images := slices.DeleteFunc(revision.Images(spec), func(image string) bool { return slices.Contains(old, image) })
	if len(images) == 0 {
		return final(v1alpha1.ResultSuccessful, "no image has changed")
	}
	set, err := s.ensure(ctx, daemonSetKind, prePullStep{s.attempt, spec, images})
	var pods []corev1.Pod
	if err == nil {
		pods, err = s.podsOf(ctx, set)
	}
	switch {
	case err != nil:
		return verdictOf(fmt.Errorf("no image was pulled: %w", err))
	case tree.Get[int64](set.Object, "status", "observedGeneration") == 0:
		return soFar(v1alpha1.ResultInconclusive, "DaemonSet %s has not started", set.GetName())
	}
	nodes := int(tree.Get[int64](set.Object, "status", "desiredNumberScheduled"))
	done, left := pulledOn(pods)
	found := soFar(v1alpha1.ResultInconclusive, "%d of %d nodes have the new images", done, nodes)
	found.final = done >= s.step.PrePull.Enough(nodes)
	if missing := nodes - done - len(left); missing > 0 {
		left = append(left, fmt.Sprintf("%d with no Pod", missing))
	}
	if len(left) > 0 {
		found.message += "; left: " + strings.Join(left, ", ")
	}
	// A list of thousands of Pods is not for every second.
	if nodes > 100 {
		found.wait = 10 * pollInterval
	}
	return found
}

// pulledOn counts the nodes that have every image, and names the others.
func pulledOn(pods []corev1.Pod) (done int, left []string) {
	for _, pod := range pods {
		statuses := pod.Status.ContainerStatuses
		if len(statuses) == len(pod.Spec.Containers) && !slices.ContainsFunc(statuses, lacksImage) {
			done++
		} else {
			left = append(left, nodeOf(&pod))
		}
	}
	slices.Sort(left)
	return done, left
}

func lacksImage(status corev1.ContainerStatus) bool {
	afterThePull := []string{"CreateContainerError", "CreateContainerConfigError", "RunContainerError", "CrashLoopBackOff"}
	waiting := status.State.Waiting
	return waiting != nil && status.ImageID == "" && !slices.Contains(afterThePull, waiting.Reason)
}

// nodeOf also knows that of a DaemonSet's Pod which has not been scheduled.
func nodeOf(pod *corev1.Pod) string {
	if affinity := pod.Spec.Affinity; pod.Spec.NodeName == "" && affinity != nil && affinity.NodeAffinity != nil {
		required := cmp.Or(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, &corev1.NodeSelector{})
		for _, term := range required.NodeSelectorTerms {
			if len(term.MatchFields) > 0 {
				return strings.Join(term.MatchFields[0].Values, " ")
			}
		}
	}
	return pod.Spec.NodeName
}

// build takes from the template where its Pods can run and how they pull. The rest passes the restricted Pod Security Standard.
func (s prePullStep) build(ctx context.Context) (*unstructured.Unstructured, error) {
	var member corev1.PodTemplateSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(tree.Object(s.template, "podTemplate"), &member); err != nil {
		return nil, err
	}
	theirs := member.Spec
	pod := corev1.PodSpec{
		NodeName: theirs.NodeName, NodeSelector: theirs.NodeSelector, Tolerations: theirs.Tolerations,
		RuntimeClassName: theirs.RuntimeClassName, ServiceAccountName: theirs.ServiceAccountName, ImagePullSecrets: theirs.ImagePullSecrets,
		AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(1)),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(65534)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	if theirs.Affinity != nil {
		pod.Affinity = &corev1.Affinity{NodeAffinity: theirs.Affinity.NodeAffinity}
	}
	if name := theirs.RuntimeClassName; name != nil {
		// Admission adds these to a Pod, which is too late for the DaemonSet's choice of nodes.
		var class nodev1.RuntimeClass
		if err := s.client.Get(ctx, client.ObjectKey{Name: *name}, &class); err != nil {
			return nil, err
		}
		if on := class.Scheduling; on != nil {
			pod.NodeSelector = labels.Merge(pod.NodeSelector, on.NodeSelector)
			pod.Tolerations = append(pod.Tolerations, on.Tolerations...)
		}
	}
	for i, image := range s.images {
		pod.Containers = append(pod.Containers, corev1.Container{
			Name: "image-" + strconv.Itoa(i), Image: image, Command: []string{noSuchProgram}, ImagePullPolicy: corev1.PullIfNotPresent,
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
				Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		})
	}
	selector := map[string]string{v1alpha1.StepLabel: s.ID}
	ours := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector}, Spec: pod}
	admitted, err := s.firstAdmitted(ctx, pullPods(ours, member))
	if err != nil {
		return nil, err
	}
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: selector}, Template: admitted,
	})
	if err != nil {
		return nil, err
	}
	set, err := s.newObject(ctx, daemonSetKind, spec)
	if err != nil {
		return nil, err
	}
	return set, s.own(ctx, set, false)
}

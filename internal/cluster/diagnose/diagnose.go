// Package diagnose says why a sandbox is not Ready, in agent-sandbox's or the kubelet's words, and what to do.
package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

const (
	// maxQuote is how much of someone else's message is repeated, in bytes.
	maxQuote = 600
	// crashesToBeSure is reached about half a minute after the first.
	crashesToBeSure = 3
)

// noSuchImage matches what registries answer for an image that is not there. Some
// say "denied" so as not to tell a private image from a missing one.
var noSuchImage = regexp.MustCompile(
	`(?i)not found|notfound|manifest unknown|name unknown|does not exist|access denied|unauthorized|no match for platform`)

// pullFailures are the kubelet's reasons for a container that has no image.
var pullFailures = []string{
	"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull",
	"ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed",
}

// Evidence is what could be read about a Sandbox that is not Ready.
type Evidence struct {
	Sandbox *unstructured.Unstructured
	// Pod is nil where there is none. PodRefusal is then what the API server said to a dry run of it, if it refused.
	Pod        *corev1.Pod
	PodRefusal string
	Events     []corev1.Event
	// Claims are the Pod's PersistentVolumeClaims that are not bound.
	Claims []Claim
	// Recreated is set if agent-sandbox has deleted an earlier Pod that had failed.
	Recreated *Recreated
}

// Recreated is the last Pod that failedPodPolicy: Recreate has deleted.
type Recreated struct {
	record.PodIdentity
	// Pod is as it was then, or nil if the API server no longer has that.
	Pod *corev1.Pod
}

// Claim is a PersistentVolumeClaim, with its Events.
type Claim struct {
	Name   string
	Events []corev1.Event
}

// Sandbox explains one that is not Ready.
func Sandbox(e Evidence) record.Cause {
	ready := snapshot.Condition(e.Sandbox, "Ready")
	said := strings.TrimPrefix(tree.Text(ready, "message"), "Error seen: ")
	// A Pod exists even where its PersistentVolumeClaim was refused.
	found := cmp.Or(refusal("Pod", tree.Text(ready, "reason"), said), refusal("Pod", "", e.PodRefusal))
	if pod := e.Pod; pod != nil {
		if ready["reason"] != "ReconcilerError" && !QuotaBlocks(e.Sandbox) {
			found = record.Cause{}
		}
		found = cmp.Or(ofDisruption(pod), found, ofClaims(e.Claims), ofScheduling(pod),
			ofContainers(pod, e.Events), ofEvents(e.Events), ofWaiting(pod))
	}
	found = cmp.Or(found,
		cause(diagnosis.Starting, "the sandbox is still starting", said, "if it needs longer, raise strategy.progressDeadlineSeconds"))
	if found.Reason == diagnosis.Starting && e.Recreated != nil {
		return ofRecreated(e.Recreated)
	}
	if e.Pod != nil {
		found.Pod = &record.PodIdentity{UID: string(e.Pod.UID), CreatedAt: e.Pod.CreationTimestamp}
	}
	return found
}

func ofRecreated(last *Recreated) record.Cause {
	var found record.Cause
	if last.Pod != nil {
		found = cmp.Or(ofDisruption(last.Pod), ofContainers(last.Pod, nil))
	}
	found = cmp.Or(found, cause("", "the Pod has failed, and agent-sandbox has deleted it", "", "set failedPodPolicy to Retain to see why"))
	if last.Pod != nil && Disrupted(last.Pod) {
		found.Reason = diagnosis.Disrupted
	} else {
		found.Reason = diagnosis.Recreated
	}
	found.Pod = &last.PodIdentity
	return found
}

// QuotaBlocks reports whether a ResourceQuota refused the Sandbox's Pod.
func QuotaBlocks(sandbox *unstructured.Unstructured) bool {
	return strings.Contains(tree.Text(snapshot.Condition(sandbox, "Ready"), "message"), "exceeded quota")
}

func cause(reason, what, quote, wayOut string) record.Cause {
	quote = strings.Join(strings.Fields(clip.Line(quote)), " ")
	if len(quote) > maxQuote {
		quote = clip.To(quote, maxQuote) + "…"
	}
	if quote != "" {
		what += " (" + quote + ")"
	}
	return record.Cause{Reason: reason, Message: what + ": " + wayOut}
}

func refusal(kind, reason, said string) record.Cause {
	has := func(text string) bool { return strings.Contains(said, text) }
	if has("persistentvolumeclaims") || has("PersistentVolumeClaim") {
		kind = "PersistentVolumeClaim"
	}
	switch {
	case has("exceeded quota"):
		return cause(diagnosis.Quota, "a quota has no room for one more "+kind, said,
			"raise the quota, or set strategy.maxUnavailable so that an old member makes room")
	case has("RuntimeClass"):
		return cause(diagnosis.MissingObject, "the RuntimeClass cannot be used", said, "create it, or correct runtimeClassName")
	case has("PriorityClass"):
		return cause(diagnosis.MissingObject, "the PriorityClass cannot be used", said, "create it, or correct priorityClassName")
	case has("error looking up service account"):
		return cause(diagnosis.MissingObject, "the ServiceAccount does not exist", said, "create it, or correct serviceAccountName")
	case has("forbidden") || has("denied"):
		return cause(diagnosis.Refused, "admission refuses the "+kind, said, "change the template to meet that policy, or the policy")
	case reason == "InvalidConfiguration" || has("is invalid"):
		return cause(diagnosis.InvalidPod, "the "+kind+" is invalid", said, "correct the template")
	case has("failed calling webhook"):
		return cause(diagnosis.Crashing, "an admission webhook does not answer", said, "check the webhook's server")
	}
	return record.Cause{}
}

func ofContainers(pod *corev1.Pod, events []corev1.Event) record.Cause {
	for i, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		name := fmt.Sprintf("container %q", status.Name)
		exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		waiting := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{})
		said := waiting.Reason + ": " + waiting.Message
		initDone := i < len(pod.Status.InitContainerStatuses) && exit != nil && exit.ExitCode == 0
		lacksObject := strings.Contains(said, "not found") || strings.Contains(said, "couldn't find key")

		switch {
		case status.Ready || initDone:
		case slices.Contains(pullFailures, waiting.Reason):
			// The back-off hides the registry's answer, which is still in an event.
			if failed := latest(events, "Failed", "Failed to pull"); failed != "" && waiting.Reason == "ImagePullBackOff" {
				said = failed
			}
			reason := diagnosis.PullFailing
			if waiting.Reason == "InvalidImageName" || noSuchImage.MatchString(said) {
				reason = diagnosis.BadImage
			}
			return cause(reason, fmt.Sprintf("%s cannot pull image %q", name, containerOf(pod, status.Name).Image), said,
				"correct the image, or its imagePullSecrets")
		case waiting.Reason == "CreateContainerConfigError" && !lacksObject:
			return cause(diagnosis.Refused, name+" cannot be configured", said, "correct its security context or volume mounts")
		case waiting.Reason == "CreateContainerConfigError":
			return cause(diagnosis.MissingObject, name+" cannot be configured", said,
				"create the Secret or ConfigMap, or correct the template")
		case exit != nil:
			reason, does := diagnosis.Crashing, "keeps exiting"
			if status.RestartCount >= crashesToBeSure {
				reason = diagnosis.CrashLoop
			} else if hasEnded(pod) || (status.State.Terminated != nil && !restarts(pod, status.Name, exit)) {
				reason, does = diagnosis.Exited, "has exited"
			}
			why := cmp.Or(terminationMessage(pod, status.Name, exit), latest(events, "FailedPostStartHook", ""),
				latest(events, "Unhealthy", "Liveness"), latest(events, "Unhealthy", "Startup"), waiting.Message)
			return cause(reason, fmt.Sprintf("%s %s with code %d", name, does, exit.ExitCode),
				strings.TrimSuffix(exit.Reason+": "+why, ": "), "correct its command, image or memory limit")
		case waiting.Reason == "CreateContainerError" || waiting.Reason == "RunContainerError":
			return cause(diagnosis.Refused, name+" cannot be started", said, "correct its command, image or security context")
		}
	}
	return record.Cause{}
}

func ofEvents(events []corev1.Event) record.Cause {
	if said := latest(events, "Unhealthy", ""); said != "" {
		return cause(diagnosis.ProbeFailing, "a probe is failing", said,
			"correct the probe or what it checks, or raise strategy.progressDeadlineSeconds")
	}
	if said := latest(events, "FailedMount", "not found"); said != "" {
		return cause(diagnosis.MissingObject, "a volume cannot be mounted", said,
			"create the Secret or ConfigMap, or correct the template")
	}
	for _, reason := range []string{"FailedMount", "FailedAttachVolume", "FailedMapVolume"} {
		if said := latest(events, reason, ""); said != "" {
			return cause(diagnosis.Crashing, "a volume cannot be mounted", said, "check the volume and its driver, or correct the template")
		}
	}
	for _, reason := range []string{
		"FailedCreatePodSandBox", "NetworkNotReady", "FailedCreatePodContainer",
		"FailedPrepareDynamicResources", "FailedPostStartHook", "Failed",
	} {
		if said := latest(events, reason, ""); said != "" {
			return cause(diagnosis.Crashing, "the node cannot set the Pod up", said,
				"check the node's runtime, network and devices, and runtimeClassName")
		}
	}
	return record.Cause{}
}

func latest(events []corev1.Event, reason, containing string) string {
	var newest corev1.Event
	for _, event := range events {
		matches := event.Reason == reason && strings.Contains(event.Message, containing)
		if matches && !event.LastTimestamp.Before(&newest.LastTimestamp) {
			newest = event
		}
	}
	return newest.Message
}

func containerOf(pod *corev1.Pod, name string) corev1.Container {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if container.Name == name {
			return container
		}
	}
	return corev1.Container{}
}

// restarts reports whether the kubelet may start a container again after an exit.
func restarts(pod *corev1.Pod, name string, exit *corev1.ContainerStateTerminated) bool {
	policy := pod.Spec.RestartPolicy
	if own := containerOf(pod, name).RestartPolicy; own != nil {
		policy = corev1.RestartPolicy(*own)
	}
	return policy != corev1.RestartPolicyNever && (policy != corev1.RestartPolicyOnFailure || exit.ExitCode != 0)
}

// terminationMessage leaves out one that the kubelet may have taken from the log, which not every reader of a status may see.
func terminationMessage(pod *corev1.Pod, name string, exit *corev1.ContainerStateTerminated) string {
	neverRan := exit.Reason == "StartError" || exit.Reason == "ContainerCannotRun"
	if containerOf(pod, name).TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError && !neverRan {
		return ""
	}
	return exit.Message
}

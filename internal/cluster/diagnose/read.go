package diagnose

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// NotBuilt has no Sandbox to ask, so it asks the API server whether it would take one.
func NotBuilt(ctx context.Context, c *kube.Client, template *snapshot.Template, pool string) *record.Cause {
	sandbox := template.Revision.Sandbox(template.Namespace, map[string]string{agentsandbox.PoolLabel: agentsandbox.Hash(pool)})
	if err := c.Create(ctx, sandbox, client.DryRunAll, kube.Owner); refused(err) {
		return new(Unbuilt(err.Error()))
	}
	return nil
}

// NotReady reads a Sandbox, its Pod and their Events, and says why it is not Ready. It returns nil where it cannot.
func NotReady(ctx context.Context, c *kube.Client, row *snapshot.Sandbox, withLog bool) *record.Cause {
	evidence := Evidence{Pod: &corev1.Pod{}}
	evidence.Sandbox, _ = c.Find(ctx, agentsandbox.Sandbox, row.Namespace, row.Name)
	switch err := c.Get(ctx, row.Key(), evidence.Pod); {
	case evidence.Sandbox == nil || (err != nil && !kube.Absent(err)):
		return nil
	case err != nil:
		evidence.Pod, evidence.PodRefusal = nil, podRefusal(ctx, c, evidence.Sandbox)
	default:
		evidence.Events, evidence.Claims = eventsOf(ctx, c, evidence.Pod), pendingClaims(ctx, c, evidence.Pod)
	}
	if tree.Text(evidence.Sandbox.Object, "spec", "failedPodPolicy") == agentsandbox.Recreate {
		evidence.Recreated = lastRecreated(ctx, c, evidence.Sandbox)
	}
	cause := Sandbox(evidence)
	if container, ok := FailingContainer(evidence.Pod); ok && withLog && cause.Reason != diagnosis.Starting {
		cause.Log, _ = lastLines(ctx, c, evidence.Pod, container) // The cause stands without it.
	}
	return &cause
}

// Log returns the end of the log that best shows why a Pod is not Ready. It is empty while no container has one.
func Log(ctx context.Context, c *kube.Client, name client.ObjectKey) (string, error) {
	pod := &corev1.Pod{}
	if err := c.Get(ctx, name, pod); err != nil {
		return "", err
	}
	container, found := FailingContainer(pod)
	if !found {
		return "", nil
	}
	return lastLines(ctx, c, pod, container)
}

// lastRecreated finds the last Pod that agent-sandbox has deleted for having failed, or nil. It does that at once,
// but its Event names the Pod's resourceVersion, and the API server can list that version for some minutes.
func lastRecreated(ctx context.Context, c *kube.Client, sandbox *unstructured.Unstructured) *Recreated {
	var last *corev1.Event
	for _, event := range eventsOf(ctx, c, sandbox) {
		if event.Reason == "SandboxPodRecreateBackoff" && event.Related != nil && (last == nil || last.EventTime.Before(&event.EventTime)) {
			last = &event
		}
	}
	if last == nil {
		return nil
	}
	found := &Recreated{PodIdentity: record.PodIdentity{UID: string(last.Related.UID), CreatedAt: last.CreationTimestamp}}
	then := &metav1.ListOptions{ResourceVersion: last.Related.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact}
	var pods corev1.PodList
	err := c.List(ctx, &pods, &client.ListOptions{Raw: then}, client.InNamespace(last.Namespace), client.MatchingFields{"metadata.name": last.Related.Name})
	if err == nil && len(pods.Items) == 1 {
		found.Pod, found.CreatedAt = &pods.Items[0], pods.Items[0].CreationTimestamp
	}
	return found
}

// podRefusal asks by a dry run what the API server has against a Sandbox's Pod, if anything.
func podRefusal(ctx context.Context, c *kube.Client, sandbox *unstructured.Unstructured) string {
	pod := kube.Object(corev1.SchemeGroupVersion.WithKind("Pod"), sandbox.GetNamespace(), sandbox.GetName())
	template := tree.Object(sandbox.Object, "spec", "podTemplate")
	for _, field := range []string{"labels", "annotations"} {
		tree.Object(pod.Object, "metadata")[field] = tree.Object(template, "metadata", field)
	}
	spec := maps.Clone(tree.Object(template, "spec"))
	for _, claim := range tree.Objects(sandbox.Object, "spec", "volumeClaimTemplates") {
		name := tree.Text(claim, "metadata", "name")
		volumes := slices.DeleteFunc(slices.Clone(tree.Get[[]any](spec, "volumes")), func(volume any) bool { return tree.Text(volume, "name") == name })
		spec["volumes"] = append(volumes, tree.Map{"name": name, "persistentVolumeClaim": tree.Map{"claimName": name + "-" + sandbox.GetName()}})
	}
	pod.Object["spec"] = spec
	if err := c.Create(ctx, pod, client.DryRunAll, kube.Owner); refused(err) {
		return err.Error()
	}
	return ""
}

// eventsOf returns none where it cannot: the object's status alone explains most causes.
func eventsOf(ctx context.Context, c *kube.Client, object client.Object) []corev1.Event {
	var events corev1.EventList
	_ = c.List(ctx, &events, client.InNamespace(object.GetNamespace()), client.MatchingFields{"involvedObject.uid": string(object.GetUID())})
	return events.Items
}

func pendingClaims(ctx context.Context, c *kube.Client, pod *corev1.Pod) (pending []Claim) {
	for _, volume := range pod.Spec.Volumes {
		name := pod.Name + "-" + volume.Name
		if volume.PersistentVolumeClaim != nil {
			name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral == nil {
			continue
		}
		claim := &corev1.PersistentVolumeClaim{}
		if pod.Status.Phase == corev1.PodPending && c.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, claim) == nil && claim.Status.Phase != corev1.ClaimBound {
			pending = append(pending, Claim{Name: name, Events: eventsOf(ctx, c, claim)})
		}
	}
	return pending
}

func lastLines(ctx context.Context, c *kube.Client, pod *corev1.Pod, options corev1.PodLogOptions) (string, error) {
	const lines, bytes = 15, 1500
	clientset, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return "", err
	}
	options.TailLines, options.LimitBytes = new(int64(lines)), new(int64(64<<10))
	text, err := clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).DoRaw(ctx)
	if err != nil {
		return "", err
	}
	return clip.Lines(strings.TrimSpace(strings.ToValidUTF8(string(text[max(0, len(text)-bytes):]), ""))), nil
}

// refused leaves out a right that we lack, which says nothing about what agent-sandbox would be told.
func refused(err error) bool { return kube.Refused(err) && !kube.LacksRight(err) }

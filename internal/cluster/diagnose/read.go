package diagnose

import (
	"cmp"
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
	said := dryRunRefusal(ctx, c, sandbox)
	if said == "" {
		return nil
	}
	otherwise := cause(diagnosis.Refused, "the API server refuses the Sandbox", said, "correct the template")
	return new(cmp.Or(refusal("Sandbox", "", said), otherwise))
}

// NotReady reads a Sandbox, its Pod and their Events, and says why it is not Ready. It returns nil where it cannot.
func NotReady(ctx context.Context, c *kube.Client, row *snapshot.Sandbox, withLog bool) *record.Cause {
	evidence := Evidence{Pod: &corev1.Pod{}}
	evidence.Sandbox, _ = c.Find(ctx, agentsandbox.Sandbox, row.Namespace, row.Name)
	switch err := c.Get(ctx, row.Key(), evidence.Pod); {
	case evidence.Sandbox == nil || (err != nil && !kube.Absent(err)):
		return nil
	case err != nil:
		evidence.Pod = nil
		evidence.PodRefusal = dryRunRefusal(ctx, c, podOf(evidence.Sandbox))
	default:
		evidence.Events = eventsOf(ctx, c, evidence.Pod)
		evidence.Claims = pendingClaims(ctx, c, evidence.Pod)
	}
	if tree.Text(evidence.Sandbox.Object, "spec", "failedPodPolicy") == agentsandbox.Recreate {
		evidence.Recreated = lastRecreated(ctx, c, evidence.Sandbox)
	}
	cause := Sandbox(evidence)
	if withLog && evidence.Pod != nil && cause.Reason != diagnosis.Starting {
		cause.Log, _ = lastLines(ctx, c, evidence.Pod) // The cause stands without it.
	}
	return &cause
}

// Log returns the end of the log that best shows why a Pod is not Ready. It is empty while no container has one.
func Log(ctx context.Context, c *kube.Client, name client.ObjectKey) (string, error) {
	pod := &corev1.Pod{}
	if err := c.Get(ctx, name, pod); err != nil {
		return "", err
	}
	return lastLines(ctx, c, pod)
}

// lastRecreated finds the last Pod that agent-sandbox has deleted for having failed, or nil. It does that at once,
// but its Event names the Pod's resourceVersion, and the API server can list that version for some minutes.
func lastRecreated(ctx context.Context, c *kube.Client, sandbox *unstructured.Unstructured) *Recreated {
	var last *corev1.Event
	for _, event := range eventsOf(ctx, c, sandbox) {
		namesPod := event.Reason == "SandboxPodRecreateBackoff" && event.Related != nil
		if namesPod && (last == nil || last.EventTime.Before(&event.EventTime)) {
			last = &event
		}
	}
	if last == nil {
		return nil
	}
	found := &Recreated{PodIdentity: record.PodIdentity{UID: string(last.Related.UID), CreatedAt: last.CreationTimestamp}}
	then := &metav1.ListOptions{ResourceVersion: last.Related.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact}
	var pods corev1.PodList
	err := c.List(ctx, &pods, &client.ListOptions{Raw: then, Namespace: last.Namespace},
		client.MatchingFields{"metadata.name": last.Related.Name})
	if err == nil && len(pods.Items) == 1 {
		found.Pod = &pods.Items[0]
		found.CreatedAt = found.Pod.CreationTimestamp
	}
	return found
}

// podOf returns the Pod that agent-sandbox would make for a Sandbox.
func podOf(sandbox *unstructured.Unstructured) *unstructured.Unstructured {
	pod := kube.Object(corev1.SchemeGroupVersion.WithKind("Pod"), sandbox.GetNamespace(), sandbox.GetName())
	template := tree.Object(sandbox.Object, "spec", "podTemplate")
	for _, field := range []string{"labels", "annotations"} {
		tree.Object(pod.Object, "metadata")[field] = tree.Object(template, "metadata", field)
	}
	spec := maps.Clone(tree.Object(template, "spec"))
	for _, claim := range tree.Objects(sandbox.Object, "spec", "volumeClaimTemplates") {
		name := tree.Text(claim, "metadata", "name")
		volumes := slices.DeleteFunc(slices.Clone(tree.Get[[]any](spec, "volumes")), func(volume any) bool {
			return tree.Text(volume, "name") == name
		})
		source := tree.Map{"claimName": name + "-" + sandbox.GetName()}
		spec["volumes"] = append(volumes, tree.Map{"name": name, "persistentVolumeClaim": source})
	}
	pod.Object["spec"] = spec
	return pod
}

// dryRunRefusal returns what the API server has against an object, if anything.
// It leaves out a right that we lack, which says nothing about what agent-sandbox would be told.
func dryRunRefusal(ctx context.Context, c *kube.Client, object client.Object) string {
	if err := c.Create(ctx, object, client.DryRunAll, kube.Owner); kube.Refused(err) && !kube.LacksRight(err) {
		return err.Error()
	}
	return ""
}

// eventsOf returns none where it cannot: the object's status alone explains most causes.
func eventsOf(ctx context.Context, c *kube.Client, object client.Object) []corev1.Event {
	var events corev1.EventList
	_ = c.List(ctx, &events, client.InNamespace(object.GetNamespace()),
		client.MatchingFields{"involvedObject.uid": string(object.GetUID())})
	return events.Items
}

func pendingClaims(ctx context.Context, c *kube.Client, pod *corev1.Pod) (pending []Claim) {
	if pod.Status.Phase != corev1.PodPending {
		return nil
	}
	for _, volume := range pod.Spec.Volumes {
		name := pod.Name + "-" + volume.Name
		if volume.PersistentVolumeClaim != nil {
			name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral == nil {
			continue
		}
		claim := &corev1.PersistentVolumeClaim{}
		err := c.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, claim)
		if err == nil && claim.Status.Phase != corev1.ClaimBound {
			pending = append(pending, Claim{Name: name, Events: eventsOf(ctx, c, claim)})
		}
	}
	return pending
}

func lastLines(ctx context.Context, c *kube.Client, pod *corev1.Pod) (string, error) {
	const lines, bytes = 15, 1500
	options := failingContainer(pod)
	if options == nil {
		return "", nil
	}
	clientset, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return "", err
	}
	options.TailLines, options.LimitBytes = new(int64(lines)), new(int64(64<<10))
	text, err := clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
	if err != nil {
		return "", err
	}
	return clip.Lines(strings.TrimSpace(strings.ToValidUTF8(string(text[max(0, len(text)-bytes):]), ""))), nil
}

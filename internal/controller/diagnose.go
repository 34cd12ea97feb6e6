package controller

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/diagnose"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// diagnose finds out why a sandbox is not Ready, or is not built. Where it cannot, the last cause stands.
func (p *pass) diagnose(ctx context.Context) error {
	found := rollout.Diagnosis{At: time.Now()}
	if row := p.decision.Unready; row != nil {
		found.UID, found.Cause = row.UID, p.whyNotReady(ctx, row)
	} else {
		found.UID, found.Cause = p.decision.Unbuilt.UID, p.whyNotBuilt(ctx, p.decision.Unbuilt)
	}
	p.locked(func() { p.tracked.diagnosis = found })
	return nil
}

// whyNotBuilt has no Sandbox to ask, so it asks the API server whether it would take one.
func (p *pass) whyNotBuilt(ctx context.Context, template *snapshot.Template) *v1alpha1.Cause {
	sandbox := template.Revision.Sandbox(p.key.Namespace, map[string]string{agentsandbox.PoolLabel: agentsandbox.Hash(p.key.Name)})
	if err := p.Client.Create(ctx, sandbox, client.DryRunAll, kube.Owner); kube.Refused(err) {
		return new(diagnose.Unbuilt(err.Error()))
	}
	return nil
}

func (p *pass) whyNotReady(ctx context.Context, row *snapshot.Sandbox) *v1alpha1.Cause {
	evidence := diagnose.Evidence{Pod: &corev1.Pod{}}
	evidence.Sandbox, _ = p.Client.Find(ctx, agentsandbox.Sandbox, row.Namespace, row.Name)
	switch err := p.Client.Get(ctx, row.Key(), evidence.Pod); {
	case evidence.Sandbox == nil || (err != nil && !kube.Absent(err)):
		return nil
	case err != nil:
		evidence.Pod, evidence.PodRefusal = nil, p.podRefusal(ctx, evidence.Sandbox)
	default:
		evidence.Events, evidence.Claims = p.eventsOf(ctx, evidence.Pod), p.pendingClaims(ctx, evidence.Pod)
	}
	cause := diagnose.Sandbox(evidence)
	// A preflight's Pod is deleted with the verdict, before anyone can read its log.
	if container, ok := diagnose.FailingContainer(evidence.Pod); ok && row.Pool != p.key.Name && cause.Reason != rollout.CauseStarting {
		cause.Log = p.lastLines(ctx, evidence.Pod, container)
	}
	return &cause
}

// podRefusal asks by a dry run what the API server has against a Sandbox's Pod, if anything.
func (p *pass) podRefusal(ctx context.Context, sandbox *unstructured.Unstructured) string {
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
	if err := p.Client.Create(ctx, pod, client.DryRunAll, kube.Owner); kube.Refused(err) {
		return err.Error()
	}
	return ""
}

// eventsOf returns none where it cannot: the object's status alone explains most causes.
func (p *pass) eventsOf(ctx context.Context, object client.Object) []corev1.Event {
	var events corev1.EventList
	_ = p.Client.List(ctx, &events, client.InNamespace(object.GetNamespace()), client.MatchingFields{"involvedObject.uid": string(object.GetUID())})
	return events.Items
}

func (p *pass) pendingClaims(ctx context.Context, pod *corev1.Pod) (pending []diagnose.Claim) {
	for _, volume := range pod.Spec.Volumes {
		name := pod.Name + "-" + volume.Name
		if volume.PersistentVolumeClaim != nil {
			name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral == nil {
			continue
		}
		claim := &corev1.PersistentVolumeClaim{}
		if pod.Status.Phase == corev1.PodPending && p.Client.Get(ctx, p.at(name), claim) == nil && claim.Status.Phase != corev1.ClaimBound {
			pending = append(pending, diagnose.Claim{Name: name, Events: p.eventsOf(ctx, claim)})
		}
	}
	return pending
}

func (p *pass) lastLines(ctx context.Context, pod *corev1.Pod, options corev1.PodLogOptions) string {
	const lines, bytes = 15, 1500
	clientset, err := kubernetes.NewForConfig(p.Client.Config)
	if err != nil {
		return ""
	}
	options.TailLines, options.LimitBytes = new(int64(lines)), new(int64(64<<10))
	text, err := clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).DoRaw(ctx)
	if err != nil {
		return ""
	}
	return clip.Lines(strings.TrimSpace(strings.ToValidUTF8(string(text[max(0, len(text)-bytes):]), "")))
}

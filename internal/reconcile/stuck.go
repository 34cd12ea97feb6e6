package reconcile

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/diagnose"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// diagnose reads one Pod and its Events. It returns nil where it cannot, and the last cause stands.
func (l *look) diagnose(ctx context.Context, row *snapshot.Sandbox) *v1alpha1.Cause {
	pod, events := &corev1.Pod{}, corev1.EventList{}
	switch err := l.Client.Get(ctx, row.Key(), pod); {
	case kube.Absent(err):
		pod = nil
	case err != nil:
		return nil
	default:
		// The Pod's status alone explains most causes.
		_ = l.Client.List(ctx, &events, client.InNamespace(row.Namespace), client.MatchingFields{"involvedObject.uid": string(pod.UID)})
	}
	return new(diagnose.Sandbox(l.sandboxes[row.Name], pod, events.Items))
}

// nudge makes upstream retry the Pods that a quota refused, once for each change
// of the quotas. Left alone, it would wait out a back-off that doubles each time.
func (l *look) nudge(ctx context.Context, wanted bool) error {
	if !wanted {
		return nil
	}
	var quotas corev1.ResourceQuotaList
	if err := l.Client.List(ctx, &quotas, client.InNamespace(l.key.Namespace)); err != nil {
		return fmt.Errorf("listing ResourceQuotas: %w", err)
	}
	var versions []string
	for _, quota := range quotas.Items {
		versions = append(versions, quota.ResourceVersion)
	}
	token := checksum.Short(checksum.Of(versions))
	for _, sandbox := range l.sandboxes {
		if diagnose.QuotaBlocks(sandbox) && sandbox.GetAnnotations()[v1alpha1.NudgeAnnotation] != token {
			err := l.Client.PatchExactly(ctx, sandbox, kube.Metadata{Annotations: map[string]*string{v1alpha1.NudgeAnnotation: &token}})
			if err != nil && !kube.Raced(err) {
				return fmt.Errorf("asking for a retry of Sandbox %s/%s: %w", l.key.Namespace, sandbox.GetName(), err)
			}
		}
	}
	return nil
}

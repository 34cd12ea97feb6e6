package publish

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Events returns a function that records an Event on a PoolRollout in the background, until the context ends.
func Events(ctx context.Context, c *kube.Client) (func(*snapshot.Rollout, rollout.Event), error) {
	core, err := typedcorev1.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	// The default would drop all but 25 Events of a pool in five minutes, and fold those with one reason.
	limits := record.CorrelatorOptions{BurstSize: 200, QPS: 0.1, MaxEvents: 100}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(limits))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})
	recorder := broadcaster.NewRecorder(c.Scheme(), corev1.EventSource{Component: v1alpha1.ModuleName})
	return func(on *snapshot.Rollout, event rollout.Event) {
		eventType := corev1.EventTypeNormal
		if event.Warning {
			eventType = corev1.EventTypeWarning
		}
		recorder.Event(&corev1.ObjectReference{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.PoolRolloutKind.Kind,
			Namespace: on.Namespace, Name: on.Name, UID: types.UID(on.UID),
		}, eventType, event.Reason, event.Message)
	}, nil
}

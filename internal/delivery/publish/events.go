package publish

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Events returns a function that records an Event in the background, until the context ends.
func Events(ctx context.Context, c *kube.Client) (func(schema.GroupVersionKind, *snapshot.Meta, rollout.Event), error) {
	core, err := typedcorev1.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	// The default would drop all but 25 Events of a pool in five minutes, and fold those with one reason.
	limits := record.CorrelatorOptions{BurstSize: 200, QPS: 0.1, MaxEvents: 100}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(limits))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})
	recorder := broadcaster.NewRecorder(c.Scheme(), corev1.EventSource{Component: v1alpha1.ModuleName})
	return func(kind schema.GroupVersionKind, on *snapshot.Meta, event rollout.Event) {
		eventType := corev1.EventTypeNormal
		if event.Warning {
			eventType = corev1.EventTypeWarning
		}
		recorder.Event(&corev1.ObjectReference{
			APIVersion: kind.GroupVersion().String(), Kind: kind.Kind,
			Namespace: on.Namespace, Name: on.Name, UID: types.UID(on.UID),
		}, eventType, event.Reason, event.Message)
	}, nil
}

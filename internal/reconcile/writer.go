package reconcile

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
)

type writer struct{ client.Client }

func (r *Reconciler) writer(dryRun bool) writer {
	if dryRun {
		return writer{client.NewDryRunClient(r.Client)}
	}
	return writer{r.Client}
}

// put creates an object or, if it was read from the cluster, replaces it unless it has changed since.
func (w writer) put(ctx context.Context, object *unstructured.Unstructured) error {
	if object.GetResourceVersion() == "" {
		return w.Create(ctx, object, kube.Owner, kube.Strict)
	}
	return w.Update(ctx, object, kube.Owner, kube.Strict)
}

func setLabels(object *unstructured.Unstructured, labels map[string]string) {
	merged := map[string]string{}
	maps.Copy(merged, object.GetLabels())
	maps.Copy(merged, labels)
	object.SetLabels(merged)
}

// setAnnotation removes the key if the value is empty.
func setAnnotation(object *unstructured.Unstructured, key, value string) {
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	if annotations[key] = value; value == "" {
		delete(annotations, key)
	}
	object.SetAnnotations(annotations)
}

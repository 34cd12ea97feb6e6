package install

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

var withoutHeritage = kube.Metadata{Labels: map[string]*string{"heritage": nil}}

// RemoveHeritage takes `heritage: deckhouse` off the objects that the first release gave it to, pools that have
// since left the settings included. It returns when none is left, or the context ends.
func RemoveHeritage(ctx context.Context, c *kube.Client, namespace string, log *slog.Logger) {
	// It fails only with the context.
	_ = wait.PollUntilContextCancel(ctx, time.Minute, true, func(ctx context.Context) (bool, error) {
		err := removeHeritage(ctx, c, namespace)
		if err != nil && ctx.Err() == nil {
			log.Warn("some objects keep the label `heritage: deckhouse` for now", "error", err.Error())
		}
		return err == nil, nil
	})
}

func removeHeritage(ctx context.Context, c *kube.Client, namespace string) (errs error) {
	named := func(name string) []client.ListOption {
		return []client.ListOption{client.InNamespace(namespace), client.MatchingFields{"metadata.name": name}}
	}
	for _, where := range []struct {
		kind schema.GroupVersionKind
		// only leaves out the chart's own objects, which keep the label on Deckhouse.
		only []client.ListOption
	}{
		{kind: agentsandbox.Template},
		{kind: agentsandbox.Pool},
		{kind: v1alpha1.PoolRolloutKind},
		{kind: schema.FromAPIVersionAndKind("argoproj.io/v1alpha1", "AnalysisRun")},
		{kind: batchv1.SchemeGroupVersion.WithKind("Job")},
		{kind: networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy")},
		{kind: appsv1.SchemeGroupVersion.WithKind("ControllerRevision")},
		{snapshot.SecretKind, []client.ListOption{client.HasLabels{v1alpha1.LockLabel}}},
		{snapshot.SecretKind, named(moduleconfig.LastGoodName)},
		{snapshot.ConfigMapKind, named(snapshot.LedgerName)},
	} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(where.kind)
		labelled := client.MatchingLabels(v1alpha1.ModuleLabels("heritage", "deckhouse"))
		if err := c.List(ctx, list, append(where.only, labelled)...); err != nil && !kube.Absent(err) {
			errs = errors.Join(errs, fmt.Errorf("listing %s objects: %w", where.kind.Kind, err))
		}
		for i := range list.Items {
			object := &list.Items[i]
			object.SetGroupVersionKind(where.kind)
			if err := c.Patch(ctx, object, kube.MergePatch(map[string]kube.Metadata{"metadata": withoutHeritage}), kube.Owner); client.IgnoreNotFound(err) != nil {
				errs = errors.Join(errs, fmt.Errorf("%s %s: %w", where.kind.Kind, client.ObjectKeyFromObject(object), err))
			}
		}
	}
	return errs
}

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
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/ownnamespace"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/chart"
)

var withoutHeritage = kube.Metadata{Labels: map[string]*string{"heritage": nil}}

// The first release kept these ConfigMaps. Helm removes the first.
const oldChecksumName, oldLedgerName = "sandbox-rollout-checksum", "sandbox-rollout-replacements"

// Migrate takes `heritage: deckhouse` off the objects that the first release gave it to, pools that have since left
// the settings included, and deletes a ConfigMap that it kept. It returns when that is done, or the context ends.
func Migrate(ctx context.Context, c *kube.Client, install chart.Install, log *slog.Logger) {
	// It fails only with the context.
	_ = wait.PollUntilContextCancel(ctx, time.Minute, true, func(ctx context.Context) (bool, error) {
		err := c.Remove(ctx, snapshot.ConfigMapKind, install.Namespace, oldLedgerName)
		for _, in := range fleet.Scope(install.WatchNamespaces).Namespaces() {
			err = errors.Join(err, removeHeritage(ctx, c, install.Namespace, in))
		}
		if err != nil && ctx.Err() == nil {
			log.Warn("will try again to tidy up after the first release", "error", err.Error())
		}
		return err == nil, nil
	})
}

func removeHeritage(ctx context.Context, c *kube.Client, namespace, in string) (errs error) {
	lastGood := []client.ListOption{client.InNamespace(namespace), client.MatchingFields{"metadata.name": ownnamespace.LastGoodName}}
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
		{kind: store.Kind},
		{snapshot.SecretKind, []client.ListOption{client.HasLabels{v1alpha1.LockLabel}}},
		{snapshot.SecretKind, lastGood},
	} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(where.kind)
		labelled := client.MatchingLabels(v1alpha1.ModuleLabels("heritage", "deckhouse"))
		err := c.List(ctx, list, append([]client.ListOption{client.InNamespace(in), labelled}, where.only...)...)
		if err != nil && !kube.Absent(err) {
			errs = errors.Join(errs, fmt.Errorf("listing %s objects: %w", where.kind.Kind, err))
		}
		for i := range list.Items {
			object := &list.Items[i]
			object.SetGroupVersionKind(where.kind)
			if err := unlabel(ctx, c, object); client.IgnoreNotFound(err) != nil {
				errs = errors.Join(errs, fmt.Errorf("%s %s: %w", where.kind.Kind, client.ObjectKeyFromObject(object), err))
			}
		}
	}
	return errs
}

func unlabel(ctx context.Context, c *kube.Client, object *metav1.PartialObjectMetadata) error {
	if object.GroupVersionKind() != store.Kind {
		return c.Patch(ctx, object, kube.MergePatch(map[string]kube.Metadata{"metadata": withoutHeritage}), kube.Owner)
	}
	// Package store says why this is no patch.
	var whole appsv1.ControllerRevision
	if err := c.Get(ctx, client.ObjectKeyFromObject(object), &whole); err != nil {
		return err
	}
	delete(whole.Labels, "heritage")
	return c.Update(ctx, &whole, kube.Owner)
}

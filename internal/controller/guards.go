package controller

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// stopGuards ends a clean-up. Each guarded pool keeps its live copy, which no operator will update or delete,
// so the copy loses our marks and the team is told. That goes for a pool that was let go earlier too.
func stopGuards(ctx context.Context, options Options, pools []*snapshot.Pool) (errs error) {
	for _, pool := range pools {
		if pool.Source == "" || pool.Source == pool.Template || pool.Deleting {
			continue
		}
		if err := stopGuard(ctx, options, pool); err != nil {
			errs = errors.Join(errs, fmt.Errorf("stopping the guard of SandboxWarmPool %s: %w", pool.Key(), err))
		}
	}
	return errs
}

func stopGuard(ctx context.Context, options Options, pool *snapshot.Pool) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	message := fmt.Sprintf("SandboxWarmPool %s is no longer guarded, so edits of SandboxTemplate %s do not reach it. "+
		"To turn its guard off, set its sandboxTemplateRef to %[2]s and remove its annotation %s. That template then goes live unchecked",
		pool.Key(), pool.Source, v1alpha1.SourceAnnotation)
	options.Log.Warn(message)

	now := metav1.Now()
	// The recorder would send it in the background, and the process may be about to end.
	err := options.Client.Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: pool.Namespace, GenerateName: "guard-stopped."},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: agentsandbox.Pool.GroupVersion().String(), Kind: agentsandbox.Pool.Kind,
			Namespace: pool.Namespace, Name: pool.Name, UID: types.UID(pool.UID),
		},
		Type: corev1.EventTypeWarning, Reason: "GuardStopped", Message: message,
		Source: corev1.EventSource{Component: v1alpha1.ModuleName}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err != nil {
		// A quota on Events, or a namespace that is being deleted, must not stop an uninstall.
		options.Log.Warn("the pool gets no Event that says so", "pool", pool.Key().String(), "error", err.Error())
	}
	return handBackLiveCopy(ctx, options.Client, pool)
}

// handBackLiveCopy removes last the annotation that it knows a copy by, so that it can be run again after a failure.
func handBackLiveCopy(ctx context.Context, c *kube.Client, pool *snapshot.Pool) error {
	if pool.Template == "" {
		return nil
	}
	live, err := c.Find(ctx, agentsandbox.Template, pool.Namespace, pool.Template)
	if live == nil || live.GetAnnotations()[v1alpha1.CopyOfAnnotation] == "" {
		return err
	}
	if err := managed.HandBack(ctx, c, live); err != nil {
		return err
	}
	return c.PatchExactly(ctx, live, kube.Metadata{Annotations: map[string]*string{v1alpha1.CopyOfAnnotation: nil}})
}

package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/members"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// storedPreflight names the preflight that the stored status may have made, which the snapshots may not show yet.
func (l *look) storedPreflight() string {
	if rollout := l.in.Rollout.Status.Memory.Rollout; rollout != nil && rollout.NeedsPreflight && rollout.Failure == nil {
		return plan.PreflightName(l.key.Name, rollout)
	}
	return ""
}

func (l *look) readPreflight(ctx context.Context) error {
	if l.preflight = l.storedPreflight(); l.preflight == "" {
		return nil
	}
	live, err := members.List(ctx, l.Client, key{Namespace: l.key.Namespace, Name: l.preflight})
	rows := make([]*snapshot.Sandbox, len(live))
	for i, member := range live {
		rows[i], l.sandboxes[member.Row.Name] = member.Row, member.Object
	}
	l.in.Preflight = preflightSandbox(rows)
	return err
}

// writePreflight leaves the pool with the wanted throwaway template and pool, and no others.
func (l *look) writePreflight(ctx context.Context, wanted string) error {
	for _, name := range slices.Compact(append(slices.Clone(l.preflights[l.key]), l.preflight)) {
		if name == wanted || name == "" {
			continue
		}
		for _, kind := range []schema.GroupVersionKind{agentsandbox.Pool, agentsandbox.Template} {
			if err := l.Client.Remove(ctx, kind, l.key.Namespace, name); err != nil {
				return err
			}
		}
	}
	if wanted == "" {
		return nil
	}
	if err := l.ensureThrowaway(ctx, agentsandbox.Template, wanted, func() (tree.Map, error) { return l.throwawaySpec(ctx) }); err != nil {
		return err
	}
	return l.ensureThrowaway(ctx, agentsandbox.Pool, wanted, func() (tree.Map, error) {
		return poolSpec(plan.PoolSpec{Template: wanted, Replicas: new(1), GracePeriod: l.in.Entry.ReadinessGracePeriodSeconds}), nil
	})
}

func (l *look) ensureThrowaway(ctx context.Context, kind schema.GroupVersionKind, name string, spec func() (tree.Map, error)) error {
	object, err := l.Client.Find(ctx, kind, l.key.Namespace, name)
	if object != nil || err != nil {
		return err
	}
	object = kube.Object(kind, l.key.Namespace, name)
	if object.Object["spec"], err = spec(); err != nil {
		return err
	}
	object.SetLabels(v1alpha1.ModuleLabels(v1alpha1.RoleLabel, v1alpha1.RolePreflight))
	object.SetAnnotations(map[string]string{v1alpha1.PoolAnnotation: l.key.Name})
	object.SetOwnerReferences(kube.OwnedBy(v1alpha1.PoolRolloutKind, l.key.Name, l.in.Rollout.UID))
	if err := l.writer(false).put(ctx, object); err != nil {
		return fmt.Errorf("creating the preflight's %s %s/%s: %w", kind.Kind, l.key.Namespace, name, err)
	}
	return nil
}

// throwawaySpec is the target, less the labels that would get it a Service's
// traffic. Its Pod stops at once, to free its quota and go with its NetworkPolicy.
func (l *look) throwawaySpec(ctx context.Context) (tree.Map, error) {
	content, err := l.content(ctx, l.in.Target().Content)
	if err != nil {
		return nil, err
	}
	spec, err := content.Render()
	if err != nil {
		return nil, err
	}
	tree.Object(spec, "podTemplate", "spec")["terminationGracePeriodSeconds"] = int64(1)

	labels := tree.Object(spec, "podTemplate", "metadata", "labels")
	if len(labels) == 0 {
		return spec, nil
	}
	var services corev1.ServiceList
	if err := l.Client.List(ctx, &services, client.InNamespace(l.key.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the Services that must not select the preflight: %w", err)
	}
	for _, service := range services.Items {
		keys := slices.Sorted(maps.Keys(service.Spec.Selector))
		if len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return labels[key] != service.Spec.Selector[key] }) {
			delete(labels, keys[0])
		}
	}
	return spec, nil
}

package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/manifest"
)

func isPolicy(o manifest.Object) bool { return o.GetKind() == v1alpha1.PoolPolicyKind.Kind }

// isTeams tells what a team's release has of ours: a policy, or a guarded pool.
func isTeams(o manifest.Object) bool {
	return isPolicy(o) || (o.GetKind() == agentsandbox.Pool.Kind && snapshot.PoolOf(o.Unstructured).Source != "")
}

// policyOf returns a pool's policy, or nil if it has none that the user may read.
func (p *plugin) policyOf(ctx context.Context, pool types.NamespacedName) (*snapshot.Policy, error) {
	object, err := p.client.Find(ctx, v1alpha1.PoolPolicyKind, pool.Namespace, pool.Name)
	if object == nil {
		if apierrors.IsForbidden(err) || kube.Absent(err) {
			err = nil
		}
		return nil, err
	}
	return snapshot.PolicyOf(object), nil
}

// findingsOfPolicy has what needs neither the cluster nor the platform's settings.
func findingsOfPolicy(policy manifest.Object, objects []manifest.Object) (findings []finding) {
	add := func(path, message string) { findings = append(findings, finding{policy.Place(path), path, message}) }
	if policy.GroupVersionKind() != v1alpha1.PoolPolicyKind {
		add("apiVersion", "must be "+v1alpha1.GroupVersion.String())
	}
	for _, key := range unknownKeys(policy.Object, "apiVersion", "kind", "metadata", "spec", "status") {
		add(key, "unknown key; a policy's own go under spec")
	}
	key := types.NamespacedName{Namespace: cmp.Or(policy.GetNamespace(), "default"), Name: policy.GetName()}
	entry := new(settings.Settings).Combine(key, nil,
		&settings.Policy{Spec: snapshot.PolicyOf(policy.Unstructured).Spec, Admitted: true, AnyPrometheus: true})
	for _, problem := range entry.Problems() {
		_, path, _ := strings.Cut(problem.Path, ": ")
		add(cmp.Or(path, "metadata"), problem.Message)
	}

	beside := func(kind, name string) *manifest.Object {
		i := slices.IndexFunc(objects, func(o manifest.Object) bool {
			return o.GetKind() == kind && o.GetName() == name && o.GetNamespace() == policy.GetNamespace()
		})
		if i < 0 {
			return nil
		}
		return &objects[i]
	}
	pool := beside(agentsandbox.Pool.Kind, policy.GetName())
	if pool == nil || entry.Revision == "" {
		return findings
	}
	row := snapshot.PoolOf(pool.Unstructured)
	if template := beside(agentsandbox.Template.Kind, cmp.Or(row.Source, row.Template)); template != nil {
		if named := template.GetAnnotations()[v1alpha1.RevisionAnnotation]; named != "" && named != entry.Revision {
			add("spec.revision", fmt.Sprintf("SandboxTemplate %s is at %s, so the pool would wait for ever: give both one name",
				template.GetName(), named))
		}
	}
	return findings
}

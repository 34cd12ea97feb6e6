package reconcile

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// retire marks a template of ours for deletion once nothing uses it. It cannot
// go sooner: the NetworkPolicy of every sandbox built from it goes with it.
func (r *run) retire(ctx context.Context, namespace, name string) error {
	if name == "" {
		return nil
	}
	template, err := r.Client.Find(ctx, agentsandbox.Template, namespace, name)
	if template == nil {
		return err
	}
	if marks := snapshot.OwnershipOf(template); marks.Role != v1alpha1.RoleManaged || marks.TrackedBy != "" {
		return nil
	}
	if err := r.Client.PatchExactly(ctx, template, kube.Metadata{Labels: map[string]*string{v1alpha1.RoleLabel: new(v1alpha1.RoleRetired)}}); err != nil {
		return fmt.Errorf("retiring SandboxTemplate %s/%s: %w", namespace, name, err)
	}
	return nil
}

// unusedTemplates returns the deletion of each retired template that the snapshots show no use of.
func (r *run) unusedTemplates() []job {
	unused := map[key]key{}
	for name, template := range r.templates {
		if template.Role == v1alpha1.RoleRetired && template.TrackedBy == "" && !template.Deleting && len(r.peers[name]) == 0 {
			unused[key{Namespace: name.Namespace, Name: agentsandbox.Hash(name.Name)}] = name
		}
	}
	if len(unused) == 0 {
		return nil
	}
	for _, pool := range r.pools {
		delete(unused, key{Namespace: pool.Namespace, Name: agentsandbox.Hash(pool.Template)})
	}
	for i := range r.Rows.Sandboxes {
		delete(unused, key{Namespace: r.Rows.Sandboxes[i].Namespace, Name: r.Rows.Sandboxes[i].RefHash})
	}
	var jobs []job
	for _, name := range unused {
		jobs = append(jobs, job{urgencyWrites, name, func(ctx context.Context) error { return r.deleteIfUnused(ctx, name) }})
	}
	return jobs
}

func (r *run) deleteIfUnused(ctx context.Context, name key) error {
	template, err := r.Client.Find(ctx, agentsandbox.Template, name.Namespace, name.Name)
	if template == nil || snapshot.OwnershipOf(template).Role != v1alpha1.RoleRetired {
		return err
	}
	namespace := client.InNamespace(name.Namespace)
	builtFromIt := client.MatchingLabels{agentsandbox.TemplateRefHashLabel: agentsandbox.Hash(name.Name)}
	// A claimed sandbox's Pod runs on through its grace period after the Sandbox is gone.
	var pods corev1.PodList
	if err := r.Client.List(ctx, &pods, namespace, builtFromIt, client.HasLabels{agentsandbox.ClaimLabel}, client.Limit(1)); err != nil || len(pods.Items) > 0 {
		return err
	}
	if sandboxes, err := r.Client.All(ctx, agentsandbox.Sandbox, namespace, builtFromIt, client.Limit(1)); err != nil || len(sandboxes) > 0 {
		return err
	}
	pools, err := r.Client.All(ctx, agentsandbox.Pool, namespace)
	if err != nil {
		return err
	}
	for i := range pools {
		if snapshot.PoolOf(&pools[i]).Template == name.Name {
			return nil
		}
	}
	return r.Client.DeleteExactly(ctx, template)
}

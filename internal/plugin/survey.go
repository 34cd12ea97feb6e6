package plugin

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// surveyed is a pool as the API server has it. Claims may name one that does not exist.
type surveyed struct {
	types.NamespacedName
	// These are nil where they are gone. source is for a guarded pool.
	pool             *snapshot.Pool
	template, source *snapshot.Template
	// status is empty where there is no operator.
	status  v1alpha1.PoolRolloutStatus
	members []*snapshot.Sandbox
}

func (s *surveyed) live() *revision.Template {
	if s.template == nil {
		return nil
	}
	return &s.template.Revision
}

// servesSource reports whether the live template is the source, and no edit of a ConfigMap is known to be held back.
func (s *surveyed) servesSource() bool {
	if s.template == nil || s.source == nil {
		return false
	}
	digest := func(of *snapshot.Template) string {
		return revision.Digest("", of.Annotation, of.Content.Template.Spec)
	}
	held := s.status.Rollout != nil && s.status.Rollout.Target.Digest != s.template.Revision.Digest
	return digest(s.template) == digest(s.source) && !held && (s.status.Pending == nil || s.status.Pending.Changes == "")
}

// survey is what `check` and `claims` read. It needs no operator, and keeps little of each Sandbox.
type survey struct {
	pools map[types.NamespacedName]*surveyed
	// claimed is by the UID of the claim.
	claimed map[types.UID]*claimedSandbox
}

type claimedSandbox struct {
	*snapshot.Sandbox
	images []string
	// volumes is its spec, with only the volumeClaimTemplates.
	volumes tree.Map
}

func (p *plugin) survey(ctx context.Context, scope client.InNamespace) (*survey, error) {
	s := &survey{pools: map[types.NamespacedName]*surveyed{}, claimed: map[types.UID]*claimedSandbox{}}
	templates := map[types.NamespacedName]*snapshot.Template{}
	err := p.client.Each(ctx, agentsandbox.Template, func(object *unstructured.Unstructured) {
		templates[client.ObjectKeyFromObject(object)] = snapshot.TemplateOf(object)
	}, scope)
	if err != nil {
		return nil, err
	}
	err = p.client.Each(ctx, agentsandbox.Pool, func(object *unstructured.Unstructured) {
		row := snapshot.PoolOf(object)
		pool := s.poolAt(row.Namespace, row.Name)
		pool.pool = row
		pool.template = templates[types.NamespacedName{Namespace: row.Namespace, Name: row.Template}]
		pool.source = templates[types.NamespacedName{Namespace: row.Namespace, Name: row.Source}]
	}, scope)
	if err != nil {
		return nil, err
	}
	// An operator, where there is one, remembers the older revisions and has asked admission about the members.
	var rollouts v1alpha1.PoolRolloutList
	_ = p.client.List(ctx, &rollouts, scope)
	for _, rollout := range rollouts.Items {
		s.poolAt(rollout.Namespace, rollout.Name).status = rollout.Status
	}
	return s, p.client.Each(ctx, agentsandbox.Sandbox, func(object *unstructured.Unstructured) {
		switch row := snapshot.SandboxOf(object); {
		case row.Claimed:
			spec := tree.Object(object.Object, "spec")
			volumes := tree.Map{"volumeClaimTemplates": spec["volumeClaimTemplates"]}
			s.claimed[metav1.GetControllerOf(object).UID] = &claimedSandbox{row, revision.Images(spec), volumes}
		case row.Pool != "" && !row.Deleting && !row.Lent:
			pool := s.poolAt(row.Namespace, row.Pool)
			pool.members = append(pool.members, row)
		}
	}, scope)
}

func (s *survey) poolAt(namespace, name string) *surveyed {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	if s.pools[key] == nil {
		s.pools[key] = &surveyed{NamespacedName: key}
	}
	return s.pools[key]
}

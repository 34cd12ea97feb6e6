package plugin

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/claimed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// What a claim's sandbox is doing.
const (
	running   = "Running"
	suspended = "Suspended"
	expired   = "Expired"
)

// claimItem is a claim as `claims` prints it.
type claimItem struct {
	Namespace string `json:"namespace"`
	Pool      string `json:"pool"`
	Claim     string `json:"claim"`
	Sandbox   string `json:"sandbox"`
	// Created is that of the sandbox, which may have waited in the pool until Claimed.
	Created time.Time `json:"created"`
	Claimed time.Time `json:"claimed"`
	// Mode is Running, Suspended or Expired. One that has expired has no sandbox, and so no state.
	Mode  string        `json:"mode"`
	State claimed.State `json:"state"`
	// Revision is empty where it is unknown.
	Revision string   `json:"revision"`
	Images   []string `json:"images"`
	// Digests are those that its Pod really runs, as repository@digest.
	Digests      []string   `json:"digests"`
	Volumes      []string   `json:"volumes"`
	ShutdownTime *time.Time `json:"shutdownTime,omitempty"`
	Note         string     `json:"note,omitempty"`

	uid types.UID
}

func (c *claimItem) behind() bool { return claimed.Verdict{State: c.State}.Behind() }

// claims judges every claim that has a sandbox, or has expired.
func (p *plugin) claims(ctx context.Context, s *survey, scope client.InNamespace) (list []*claimItem, err error) {
	judges := map[*surveyed]*claimed.Judge{}
	err = p.client.Each(ctx, agentsandbox.Claim, func(object *unstructured.Unstructured) {
		claim := snapshot.ClaimOf(object)
		sandbox := cmp.Or(s.claimed[object.GetUID()], &claimedSandbox{})
		pool := s.poolAt(claim.Namespace, claim.Pool)
		if pool.pool != nil && pool.pool.Role == v1alpha1.RoleBlueGreen {
			pool = s.poolAt(claim.Namespace, pool.pool.For)
		}
		item := &claimItem{
			Namespace: claim.Namespace, Pool: pool.Name, Claim: claim.Name,
			Claimed: object.GetCreationTimestamp().UTC(), uid: object.GetUID(),
			Mode: expired, Images: append([]string{}, sandbox.images...), Digests: []string{}, Volumes: []string{},
		}
		if at, err := time.Parse(time.RFC3339, tree.Text(object.Object, "spec", "lifecycle", "shutdownTime")); err == nil {
			item.ShutdownTime = &at
		}
		if judges[pool] == nil {
			judges[pool] = claimed.NewJudge(pool.live(), &pool.status, pool.members)
		}
		switch {
		case pool.pool != nil && pool.pool.Role == v1alpha1.RolePreflight:
		case claimed.Runs(claim, sandbox.Sandbox):
			item.describe(sandbox, judges[pool].Of(claim, sandbox.Sandbox))
			item.Note = item.explain(pool, tree.Object(object.Object, "spec"), sandbox)
			if item.Note == "" && item.State == claimed.Outdated && !judges[pool].Recognizes(claim, sandbox.Sandbox) {
				item.Note = "only its TEMPLATE_REVISION tells its revision: " + item.seeDiff()
			}
			list = append(list, item)
		case claim.Expired:
			list = append(list, item)
		}
	}, scope)
	return list, err
}

func (c *claimItem) describe(sandbox *claimedSandbox, verdict claimed.Verdict) {
	c.Sandbox = sandbox.Name
	c.Created = time.Unix(sandbox.Created, 0).UTC()
	c.State, c.Revision = verdict.State, verdict.Revision
	c.Mode = running
	if sandbox.Suspended {
		c.Mode = suspended
	}
	for _, volume := range tree.Objects(sandbox.volumes, "volumeClaimTemplates") {
		c.Volumes = append(c.Volumes, tree.Text(volume, "metadata", "name"))
	}
}

func (c *claimItem) explain(pool *surveyed, claim tree.Map, sandbox *claimedSandbox) string {
	switch {
	case pool.pool == nil:
		return "its SandboxWarmPool " + pool.Name + " is gone, so there is nothing to compare it with"
	case pool.template == nil:
		return "its pool's SandboxTemplate " + pool.pool.Template + " is gone, so there is nothing to compare it with"
	case c.behind() && sandbox.Suspended:
		next, err := revision.ForClaim(pool.template.Spec, claim)
		if err := cmp.Or(err, revision.SameVolumes(next, sandbox.volumes)); err != nil {
			return "it cannot be updated: " + err.Error()
		}
	}
	if c.State == claimed.Unknown {
		return "it matches no revision that is known: " + c.seeDiff()
	}
	return ""
}

func (c *claimItem) seeDiff() string {
	return fmt.Sprintf("see `kubectl sandbox-rollout diff %s -n %s --member %s`", c.Pool, c.Namespace, c.Sandbox)
}

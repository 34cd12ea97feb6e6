package managed

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// RefusedClaims says which of the claims that a pool's live template serves another template would refuse. It is empty if none. Both are specs.
func RefusedClaims(ctx context.Context, c *kube.Client, pool fleet.Key, live, next tree.Map) (string, error) {
	if reflect.DeepEqual(live, next) {
		return "", nil
	}
	var example string
	refused := 0
	err := c.Each(ctx, agentsandbox.Claim, func(claim *unstructured.Unstructured) {
		spec := tree.Object(claim.Object, "spec")
		if tree.Text(spec, "warmPoolRef", "name") != pool.Name || claim.GetDeletionTimestamp() != nil || snapshot.Condition(claim, "Ready")["reason"] == agentsandbox.ClaimExpired {
			return
		}
		if _, why := revision.ForClaim(next, spec); why != nil {
			if _, already := revision.ForClaim(live, spec); already == nil {
				refused++
				example = cmp.Or(example, fmt.Sprintf("such as %s: %v", claim.GetName(), why))
			}
		}
	}, client.InNamespace(pool.Namespace))
	if refused == 0 || err != nil {
		return "", err
	}
	return clip.To(clip.Line(fmt.Sprintf("%d of the claims that the pool is serving, %s", refused, example)), 1000), nil
}

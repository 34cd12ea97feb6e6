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

// RefusedClaims says which of a pool's claims the live template's spec serves, and the next would refuse. It is empty if there are none.
func RefusedClaims(ctx context.Context, c *kube.Client, pool fleet.Key, live, next tree.Map) (string, error) {
	if reflect.DeepEqual(live, next) {
		return "", nil
	}
	var example string
	refused := 0
	err := c.Each(ctx, agentsandbox.Claim, func(claim *unstructured.Unstructured) {
		spec := tree.Object(claim.Object, "spec")
		ended := claim.GetDeletionTimestamp() != nil || snapshot.Condition(claim, "Ready")["reason"] == agentsandbox.ClaimExpired
		if ended || tree.Text(spec, "warmPoolRef", "name") != pool.Name {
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

// Package members reads a pool's Sandboxes from the API server, and judges them.
package members

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// Live is a Sandbox as the API server has it now.
type Live struct {
	Row    *snapshot.Sandbox
	Object *unstructured.Unstructured
}

// List reads a pool's members, those being deleted included. A member may carry
// the pool label with any value; slots are the ones seen besides upstream's and ours.
func List(ctx context.Context, c *kube.Client, pool types.NamespacedName, slots ...string) ([]Live, error) {
	slots = append(slots, agentsandbox.Hash(pool.Name), v1alpha1.SetAsideValue)
	slices.Sort(slots)
	anyOf, err := labels.NewRequirement(agentsandbox.PoolLabel, selection.In, slices.Compact(slots))
	if err != nil {
		return nil, err
	}
	objects, err := c.All(ctx, agentsandbox.Sandbox, client.InNamespace(pool.Namespace), client.MatchingLabelsSelector{Selector: labels.NewSelector().Add(*anyOf)})
	if err != nil {
		return nil, err
	}
	return ByPool(objects)[pool], nil
}

// ByPool sorts Sandboxes into their pools, and leaves out those that are in none.
func ByPool(objects []unstructured.Unstructured) map[types.NamespacedName][]Live {
	pools := map[types.NamespacedName][]Live{}
	for i := range objects {
		if row := snapshot.SandboxOf(&objects[i]); row.Pool != "" {
			key := types.NamespacedName{Namespace: row.Namespace, Name: row.Pool}
			pools[key] = append(pools[key], Live{row, &objects[i]})
		}
	}
	return pools
}

// Judge finds each member's revision, from one Sandbox of each kind.
func Judge(judge *revision.Judge, live []Live, earlier []v1alpha1.MemberKind) []plan.Member {
	past, verdicts := map[string]string{}, map[string]string{}
	for _, kind := range earlier {
		past[kind.Kind] = kind.Fingerprint
	}
	judged := make([]plan.Member, len(live))
	for i, member := range live {
		kind := member.Row.Kind
		if verdicts[kind] == "" && !member.Row.Deleting && !member.Row.Lent {
			verdicts[kind] = judge.Fingerprint(member.Object, past[kind])
		}
		judged[i] = plan.Member{Sandbox: member.Row, Fingerprint: verdicts[kind]}
	}
	return judged
}

// Admission asks the API server, by a dry run, what it would store for a Sandbox.
func Admission(ctx context.Context, c *kube.Client) func(*unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return func(sandbox *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		sandbox = sandbox.DeepCopy()
		return sandbox, c.Create(ctx, sandbox, client.DryRunAll, kube.Owner)
	}
}

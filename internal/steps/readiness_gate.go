package steps

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// sandboxWithoutGate returns the step's Sandbox, which may be nil, with the Ready condition that it would have without our readiness gate.
func (a *attempt) sandboxWithoutGate(ctx context.Context) (*unstructured.Unstructured, error) {
	if a.sandbox == nil || !snapshot.HasPreflightGate(tree.Object(a.sandbox.Object, "spec")) {
		return a.sandbox, nil
	}
	row := snapshot.SandboxOf(a.sandbox)
	bootedAt, err := a.client.BootedAt(ctx, row)
	sandbox := a.sandbox.DeepCopy()
	if ready := snapshot.Condition(sandbox, "Ready"); ready != nil && row.WithoutPreflightGate(bootedAt).Ready {
		ready["status"], ready["reason"] = "True", "DependenciesReady"
	}
	return sandbox, err
}

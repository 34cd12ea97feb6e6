package steps

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/expr"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// fieldsStep compares fields of the sandbox, the pool or a named object.
type fieldsStep struct{ *attempt }

func (s fieldsStep) matches() bool { return len(s.step.Fields) > 0 }

func (s fieldsStep) probe(ctx context.Context) verdict {
	for _, field := range s.step.Fields {
		values, err := s.operand(ctx, field.Operand)
		if err != nil {
			return verdictOf(err)
		}
		want := field.Value
		if text, ok := want.(string); ok {
			want = s.variables.Expand(text)
		}
		if field.ValueFrom != nil {
			others, err := s.operand(ctx, *field.ValueFrom)
			if err != nil {
				return verdictOf(err)
			}
			if len(others) > 1 {
				return final(v1alpha1.ResultError, "valueFrom %s finds %d values: narrow it to one", field.ValueFrom.Path, len(others))
			}
			want = others[0]
		}
		for _, value := range values {
			switch holds, err := expr.Compare(value, field.Operator, want); {
			case err != nil:
				return final(v1alpha1.ResultError, "%s: %v", field.Path, err)
			case !holds:
				return soFar(v1alpha1.ResultFailed, "%s is %s, and should be %s %s",
					field.Path, expr.Show(value), cmp.Or(field.Operator, "=="), expr.Show(want))
			}
		}
	}
	return final(v1alpha1.ResultSuccessful, "every comparison holds")
}

// operand returns at least one value, or why there is none.
func (s fieldsStep) operand(ctx context.Context, operand settings.Operand) ([]any, error) {
	object, name, err := s.subject(ctx, operand)
	switch {
	case err != nil:
		return nil, err
	case object == nil:
		return nil, soFar(v1alpha1.ResultInconclusive, "%s does not exist", name)
	}
	path, err := expr.ParsePath(operand.Path)
	var values []any
	if err == nil {
		values, err = path.Find(object.Object)
	}
	switch {
	case err != nil:
		return nil, final(v1alpha1.ResultError, "%s of %s: %v", operand.Path, name, err)
	case len(values) > 0:
		return values, nil
	case operand.Default != nil:
		return []any{operand.Default}, nil
	}
	return nil, soFar(v1alpha1.ResultFailed, "%s has no %s, and the comparison has no default", name, operand.Path)
}

func (s fieldsStep) subject(ctx context.Context, operand settings.Operand) (*unstructured.Unstructured, string, error) {
	kind, name := agentsandbox.Pool, s.Pool.Name
	switch {
	case operand.Object != nil:
		kind = schema.FromAPIVersionAndKind(operand.Object.APIVersion, operand.Object.Kind)
		name = s.variables.Expand(operand.Object.Name)
	case operand.Of != settings.OfPool:
		sandbox, err := s.sandboxWithoutGate(ctx)
		return sandbox, "a Ready sandbox of " + s.Revision, err
	}
	object, err := s.client.Find(ctx, kind, s.Pool.Namespace, name)
	return object, fmt.Sprintf("%s %s/%s", kind.Kind, s.Pool.Namespace, name), err
}

// sandboxWithoutGate returns the step's Sandbox, or nil, with the Ready condition that it would have without our readiness gate.
func (s fieldsStep) sandboxWithoutGate(ctx context.Context) (*unstructured.Unstructured, error) {
	if s.sandboxObject == nil || !snapshot.HasPreflightGate(tree.Object(s.sandboxObject.Object, "spec")) {
		return s.sandboxObject, nil
	}
	row := snapshot.SandboxOf(s.sandboxObject)
	bootedAt, err := s.client.BootedAt(ctx, row)
	sandbox := s.sandboxObject.DeepCopy()
	if ready := snapshot.Condition(sandbox, "Ready"); ready != nil && row.WithoutPreflightGate(bootedAt).Ready {
		ready["status"], ready["reason"] = "True", "DependenciesReady"
	}
	return sandbox, err
}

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
)

func (a *attempt) fields(ctx context.Context) verdict {
	for _, field := range a.step.Fields {
		values, problem := a.operand(ctx, field.Operand)
		if problem != nil {
			return *problem
		}
		want := field.Value
		if text, ok := want.(string); ok {
			want = a.variables.Expand(text)
		}
		if field.ValueFrom != nil {
			others, problem := a.operand(ctx, *field.ValueFrom)
			if problem != nil {
				return *problem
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
				return soFar(v1alpha1.ResultFailed, "%s is %s, and should be %s %s", field.Path, expr.Show(value), cmp.Or(field.Operator, "=="), expr.Show(want))
			}
		}
	}
	return final(v1alpha1.ResultSuccessful, "every comparison holds")
}

// operand returns at least one value, or why there is none.
func (a *attempt) operand(ctx context.Context, operand settings.Operand) ([]any, *verdict) {
	object, name, err := a.subject(ctx, operand)
	switch {
	case err != nil:
		return nil, new(trouble(err))
	case object == nil:
		return nil, new(soFar(v1alpha1.ResultInconclusive, "%s does not exist", name))
	}
	path, err := expr.ParsePath(operand.Path)
	var values []any
	if err == nil {
		values, err = path.Find(object.Object)
	}
	switch {
	case err != nil:
		return nil, new(final(v1alpha1.ResultError, "%s of %s: %v", operand.Path, name, err))
	case len(values) > 0:
		return values, nil
	case operand.Default != nil:
		return []any{operand.Default}, nil
	}
	return nil, new(soFar(v1alpha1.ResultFailed, "%s has no %s, and the comparison has no default", name, operand.Path))
}

func (a *attempt) subject(ctx context.Context, operand settings.Operand) (*unstructured.Unstructured, string, error) {
	kind, name := agentsandbox.Pool, a.order.Pool.Name
	switch {
	case operand.Object != nil:
		kind, name = schema.FromAPIVersionAndKind(operand.Object.APIVersion, operand.Object.Kind), a.variables.Expand(operand.Object.Name)
	case operand.Of != settings.OfPool:
		sandbox, err := a.sandboxWithoutGate(ctx)
		return sandbox, "a Ready sandbox of " + a.order.Revision, err
	}
	object, err := a.client.Find(ctx, kind, a.order.Pool.Namespace, name)
	return object, fmt.Sprintf("%s %s/%s", kind.Kind, a.order.Pool.Namespace, name), err
}

package revision

import (
	"fmt"
	"reflect"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Blueprint mirrors the part of a template that agent-sandbox copies into a Sandbox.
// The order and tags of its fields are agent-sandbox's, because its hash is of this JSON.
type Blueprint struct {
	PodTemplate struct {
		Spec     corev1.PodSpec `json:"spec"`
		Metadata struct {
			Labels      map[string]string `json:"labels,omitempty"`
			Annotations map[string]string `json:"annotations,omitempty"`
		} `json:"metadata"`
	} `json:"podTemplate"`
	VolumeClaimTemplates []struct {
		Metadata struct {
			Name        string            `json:"name,omitempty"`
			Labels      map[string]string `json:"labels,omitempty"`
			Annotations map[string]string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec corev1.PersistentVolumeClaimSpec `json:"spec"`
	} `json:"volumeClaimTemplates,omitempty"`
	Service         *bool  `json:"service,omitempty"`
	FailedPodPolicy string `json:"failedPodPolicy,omitempty"`
}

var (
	blueprintType = reflect.TypeFor[Blueprint]()
	quantityType  = reflect.TypeFor[resource.Quantity]()
)

// canonical copies a value in the one spelling that survives agent-sandbox's round
// trip through Go types. The type t is only a guide, and nil below a field that
// it does not know: such a field is kept, so that a change in it still counts.
func canonical(value any, t reflect.Type) any {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == quantityType {
		if quantity, err := resource.ParseQuantity(quantityText(value)); err == nil {
			return resource.NewDecimalQuantity(*quantity.AsDec(), resource.DecimalSI).String()
		}
	}
	switch value := value.(type) {
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = canonical(item, child(t, ""))
		}
		return list
	case tree.Map:
		object := make(tree.Map, len(value))
		for key, item := range value {
			itemType := child(t, key)
			item = canonical(item, itemType)
			keepsEmpty := t != nil && t.Kind() == reflect.Map
			if keepsEmpty || !omitted(item, itemType) {
				object[key] = item
			}
		}
		return object
	}
	return value
}

// omitted reports whether a field means the same when absent. A zero behind a
// pointer does not: `runAsUser: 0` and `emptyDir: {}` say something.
func omitted(value any, t reflect.Type) bool {
	if t != nil && t.Kind() == reflect.Pointer {
		return value == nil
	}
	switch value := value.(type) {
	case nil:
		return true
	case string:
		return value == "" || (t == quantityType && value == "0")
	case []any:
		return len(value) == 0
	case tree.Map:
		return t != nil && len(value) == 0
	}
	return t != nil && reflect.ValueOf(value).IsZero()
}

// QuoteQuantities rewrites `cpu: 0.5` in a template's spec as `cpu: "0.5"`, in
// place. A Deployment takes the first form, and agent-sandbox's CRD only the second.
func QuoteQuantities(spec tree.Map) {
	quote(spec, blueprintType)
}

func quote(value any, t reflect.Type) any {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch value := value.(type) {
	case float64:
		if t == quantityType {
			return quantityText(value)
		}
	case []any:
		for i, item := range value {
			value[i] = quote(item, child(t, ""))
		}
	case tree.Map:
		for key, item := range value {
			value[key] = quote(item, child(t, key))
		}
	}
	return value
}

func quantityText(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// child returns the type of a struct's field, or of the items of a list or map. It is nil where that is not known.
func child(t reflect.Type, key string) reflect.Type {
	if t == nil {
		return nil
	}
	switch t.Kind() {
	case reflect.Struct:
		return tree.Fields(t)[key].Type
	case reflect.Slice, reflect.Map:
		return t.Elem()
	}
	return nil
}

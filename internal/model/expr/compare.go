package expr

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/client-go/util/jsonpath"
)

// Path is a JSONPath as kubectl takes it, with or without its braces.
type Path struct{ parsed *jsonpath.JSONPath }

// ParsePath checks a JSONPath.
func ParsePath(text string) (Path, error) {
	braced := strings.TrimSpace(text)
	if !strings.HasPrefix(braced, "{") {
		braced = "{." + strings.TrimPrefix(strings.TrimPrefix(braced, "$"), ".") + "}"
	}
	syntax, err := jsonpath.Parse("", braced)
	if err == nil && (braced == "{.}" || len(syntax.Root.Nodes) != 1) {
		err = fmt.Errorf("it must be one expression")
	}
	path := jsonpath.New("").AllowMissingKeys(true)
	if err == nil {
		err = path.Parse(braced)
	}
	if err != nil {
		return Path{}, fmt.Errorf("%q is not a JSONPath such as .status.readyReplicas: %w", text, err)
	}
	return Path{path}, nil
}

// Find returns the values that the path leads to. A missing field or index gives none.
func (p Path) Find(object any) ([]any, error) {
	results, err := p.parsed.FindResults(object)
	if err != nil && !strings.Contains(err.Error(), "out of bounds") {
		return nil, err
	}
	var values []any
	for _, result := range results {
		for _, value := range result {
			if value.IsValid() && value.Interface() != nil {
				values = append(values, value.Interface())
			}
		}
	}
	return values, nil
}

// Compare applies an operator; the empty one is ==. Numbers compare by value, and
// so does a number with text that spells one, as ConfigMaps and labels hold them.
func Compare(left any, operator string, right any) (bool, error) {
	switch operator {
	case "", "==":
		return equal(left, right), nil
	case "!=":
		return !equal(left, right), nil
	}
	a, leftIsNumber := number(left)
	b, rightIsNumber := number(right)
	switch {
	case !leftIsNumber || !rightIsNumber:
		return false, fmt.Errorf("%s needs two numbers, not %s and %s", operator, Show(left), Show(right))
	case a < b:
		return operator[0] == '<', nil
	case a > b:
		return operator[0] == '>', nil
	}
	return strings.HasSuffix(operator, "="), nil
}

func equal(left, right any) bool {
	a, leftIsNumber := number(left)
	b, rightIsNumber := number(right)
	_, leftIsText := left.(string)
	_, rightIsText := right.(string)
	bothText := leftIsText && rightIsText
	switch {
	case leftIsNumber && rightIsNumber && !bothText:
		return a == b
	case leftIsText != rightIsText:
		return fmt.Sprint(left) == fmt.Sprint(right)
	}
	return reflect.DeepEqual(plain(left), plain(right))
}

func number(value any) (float64, bool) {
	parsed, err := strconv.ParseFloat(fmt.Sprint(value), 64)
	return parsed, err == nil && !math.IsNaN(parsed)
}

// plain makes every number inside a value a float.
func plain(value any) any {
	var decoded any
	text, _ := json.Marshal(value)
	_ = json.Unmarshal(text, &decoded)
	return decoded
}

// Show words a value for a message.
func Show(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(text)
}

// Condition is a comparison with a fixed number, such as "< 0.01".
type Condition struct {
	operator string
	limit    float64
}

// ParseCondition checks a condition.
func ParseCondition(text string) (Condition, error) {
	for _, operator := range []string{"==", "!=", "<=", ">=", "<", ">"} {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(text), operator); ok {
			if limit, ok := number(strings.TrimSpace(rest)); ok {
				return Condition{operator, limit}, nil
			}
		}
	}
	return Condition{}, fmt.Errorf(`%q is not a comparison with a number, such as "< 0.01" or ">= 1"`, text)
}

// Holds reports whether a value meets the condition. NaN meets none.
func (c Condition) Holds(value float64) bool {
	holds, _ := Compare(value, c.operator, c.limit) // It is false after an error.
	return holds && !math.IsNaN(value)
}

package expr

import (
	"fmt"
	"regexp"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// Query puts variables into the label matchers of a PromQL query. It works on
// the syntax tree, so no value can end its string or widen a regular expression.
func Query(query string, variables Variables) (string, error) {
	parsed, err := parser.ParseExpr(query)
	if err != nil {
		return "", fmt.Errorf(`is not PromQL (%w); variables belong in label matchers, as in {pool="${pool}"}`, err)
	}
	if kind := parsed.Type(); kind != parser.ValueTypeVector && kind != parser.ValueTypeScalar {
		return "", fmt.Errorf("returns a %s: it must return an instant vector or a scalar", parser.DocumentedType(kind))
	}
	parser.Inspect(parsed, func(node parser.Node, _ []parser.Node) error {
		selector, ok := node.(*parser.VectorSelector)
		if !ok {
			return nil
		}
		for _, matcher := range selector.LabelMatchers {
			if matcher.Type == labels.MatchRegexp || matcher.Type == labels.MatchNotRegexp {
				matcher.Value = variables.expand(matcher.Value, regexp.QuoteMeta)
			} else {
				matcher.Value = variables.Expand(matcher.Value)
			}
		}
		return nil
	})
	return parsed.String(), nil
}

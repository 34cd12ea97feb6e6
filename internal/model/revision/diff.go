package revision

import (
	"errors"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Side is one half of a diff.
type Side struct {
	Title    string   `json:"-"`
	Template string   `json:"template"`
	Spec     tree.Map `json:"spec"`
	// ConfigMaps has the data of each, or why that is not shown.
	ConfigMaps map[string]any `json:"configMaps,omitempty"`
}

// Diff returns a unified diff, which is empty where the sides are alike.
func Diff(from, to Side) (string, error) {
	a, errFrom := yaml.Marshal(from)
	b, errTo := yaml.Marshal(to)
	text, err := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
		A: difflib.SplitLines(string(a)), FromFile: clip.Line(from.Title),
		B: difflib.SplitLines(string(b)), ToFile: clip.Line(to.Title),
		Context: 3,
	})
	return text, errors.Join(errFrom, errTo, err)
}

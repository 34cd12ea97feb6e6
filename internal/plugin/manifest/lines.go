package manifest

import (
	"fmt"
	"strings"

	yaml "go.yaml.in/yaml/v3"
)

// document is one of a file. Its values come from kubectl's YAML 1.1 parser, which keeps no lines, and its lines from another.
type document struct {
	text        []byte
	linesBefore int
	isJSON      bool
	root        *yaml.Node
	// lines is the text, split when it is first needed.
	lines [][]byte
}

// parse returns an empty node for a text that is not YAML. The other parser says what is wrong with it.
func parse(text []byte) *yaml.Node {
	var parsed yaml.Node
	if yaml.Unmarshal(text, &parsed) != nil || len(parsed.Content) == 0 {
		return &yaml.Node{Line: 1}
	}
	return parsed.Content[0]
}

func (d *document) lineOf(path string) int {
	node := d.root
	line := node.Line
	for {
		var next *yaml.Node
		taken := 0
		for i, child := range node.Content {
			step, value := fmt.Sprintf("[%d]", i), child
			if node.Kind == yaml.MappingNode {
				if i%2 == 1 {
					continue
				}
				step, value = child.Value, node.Content[i+1]
			}
			// A key may hold dots, so the longest that fits wins.
			rest, ok := strings.CutPrefix(path, step)
			fits := ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
			if fits && len(step) > taken {
				next, taken, line = value, len(step), child.Line
			}
		}
		if next == nil {
			return d.linesBefore + line
		}
		node, path = next, strings.TrimPrefix(path[taken:], ".")
	}
}

// checkKeys refuses a key that stands twice, of which a parser would silently keep the last.
func (d *document) checkKeys(node *yaml.Node) error {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if seen[child.Value] && child.Value != "<<" {
				return fmt.Errorf("line %d: the key %q stands twice: keep one, or put --- between two objects",
					d.linesBefore+child.Line, child.Value)
			}
			seen[child.Value] = true
		}
		if err := d.checkKeys(child); err != nil {
			return err
		}
	}
	return d.checkSpaces(node)
}

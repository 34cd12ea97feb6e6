package manifest

import (
	"bytes"
	"fmt"

	yaml "go.yaml.in/yaml/v3"
)

// MaxValues is the most keys and items that a file may hold. Each takes hundreds of bytes to parse.
const MaxValues = 1_000_000

// size is what a part of a file holds once its aliases are expanded.
type size struct{ bytes, nodes int }

// countValues needs no parser: every key and item has one of these marks.
func countValues(text []byte) (count int) {
	for _, mark := range []string{":", ",", "[", "{", "- ", "-\n", "-\t", "? ", "?\n"} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

// add counts a node, and fails at the alias that passes a limit.
func (s *size) add(node *yaml.Node, d *document, anchors map[*yaml.Node]size) error {
	before := *s
	anchor := anchors[node.Alias]
	s.bytes += len(node.Value) + anchor.bytes
	s.nodes += 1 + anchor.nodes
	if node.Alias != nil && (s.bytes > MaxSize || s.nodes > 2*MaxValues) {
		return fmt.Errorf("line %d: with its aliases expanded, the file passes %d MiB or %d values: use *%s less often",
			d.linesBefore+node.Line, MaxSize>>20, MaxValues, node.Value)
	}
	for _, child := range node.Content {
		if err := s.add(child, d, anchors); err != nil {
			return err
		}
	}
	if node.Anchor != "" {
		anchors[node] = size{s.bytes - before.bytes, s.nodes - before.nodes}
	}
	return nil
}

package settings

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Problem is something wrong in the settings.
type Problem struct {
	// Path is like pools[2].strategy.maxSurge.
	Path    string
	Message string
}

func (p Problem) Error() string {
	if p.Path == "" {
		return p.Message
	}
	return p.Path + ": " + p.Message
}

type problems []Problem

func (ps *problems) add(path, format string, args ...any) {
	*ps = append(*ps, Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

// Summary words the first few problems on one line.
func Summary(all []Problem) string {
	const shown = 5
	var texts []string
	for i, problem := range all {
		if i == shown {
			texts = append(texts, fmt.Sprintf("and %d more", len(all)-shown))
			break
		}
		texts = append(texts, problem.Error())
	}
	return strings.Join(texts, "; ")
}

// checkLength returns the list or, if that is too long, none.
func checkLength[T any](ps *problems, path string, list []T, limit int) []T {
	if len(list) > limit {
		ps.add(path, "has %d items, and the limit is %d", len(list), limit)
		return nil
	}
	return list
}

// items yields each item of a list with its path, such as pools[2].
func items[T any](path string, list []T) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for i, item := range list {
			if !yield(index(path, i), item) {
				return
			}
		}
	}
}

func index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

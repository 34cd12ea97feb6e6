package settings

import (
	"fmt"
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
	texts := make([]string, 0, shown+1)
	for _, problem := range all[:min(len(all), shown)] {
		texts = append(texts, problem.Error())
	}
	if len(all) > shown {
		texts = append(texts, fmt.Sprintf("and %d more", len(all)-shown))
	}
	return strings.Join(texts, "; ")
}

func (ps *problems) tooMany(path string, n, limit int) bool {
	if n > limit {
		ps.add(path, "has %d items, and the limit is %d", n, limit)
	}
	return n > limit
}

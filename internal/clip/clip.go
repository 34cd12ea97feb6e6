// Package clip fits other people's text into names, messages and terminals.
package clip

import (
	"strings"
	"unicode"
)

// To keeps at most so many bytes from the start, and no broken character.
func To(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

// Line blanks control characters, which keeps text on one line and from driving a terminal.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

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

// Line blanks control and direction characters. The text then stays on one line,
// and can neither drive a terminal nor read as other text.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}

// Lines does the same to each line of a text.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = Line(lines[i])
	}
	return strings.Join(lines, "\n")
}

// Error fits a server's error on one line, without the secrets that it may have echoed.
func Error(err error, secrets ...string) string {
	text := err.Error()
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return To(strings.TrimSpace(Line(text)), 1000)
}

package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"

	yaml "go.yaml.in/yaml/v3"
)

// noBreakSpace matches one that stands where YAML needs a space: in the indent, or around a key's colon.
var noBreakSpace = regexp.MustCompile(`^[ -]*([\w./-]+:?)?\x{a0}`)

// pasted lists what comes along with text from a web page or a chat, and that a parser's message does not name.
var pasted = []struct {
	line *regexp.Regexp
	says string
}{
	{noBreakSpace, "has a no-break space (U+00A0): replace it with a plain space"},
	{regexp.MustCompile(`^ *\t`), "is indented with a tab: indent with spaces"},
	{regexp.MustCompile("^ *(```|~~~)"), "is a Markdown fence (``` or ~~~): remove it"},
}

var parserLine = regexp.MustCompile(`line (\d+)`)

// explain names the pasted character that is nearest to where the parser gave up.
func (d *document) explain(parsing error) error {
	var near, found int
	var says string
	if match := parserLine.FindStringSubmatch(parsing.Error()); match != nil {
		near, _ = strconv.Atoi(match[1]) // It is digits.
	}
	number := d.linesBefore
	for line := range bytes.Lines(d.text) {
		number++
		for _, mistake := range pasted {
			if (found == 0 || number-near < near-found) && mistake.line.Match(line) {
				found, says = number, mistake.says
			}
		}
	}
	if found == 0 {
		return fmt.Errorf("not valid YAML or JSON: %w", parsing)
	}
	return fmt.Errorf("line %d %s (%w)", found, says, parsing)
}

var swallowedKey = regexp.MustCompile(`^\x{a0}|^[\w./-]+(:\x{a0}|\x{a0}$)`)

// checkSpaces refuses a key that a no-break space has made into other text, which still parses.
func (d *document) checkSpaces(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode || node.Style != 0 || !swallowedKey.MatchString(node.Value) {
		return nil
	}
	if d.lines == nil {
		d.lines = bytes.Split(d.text, []byte("\n"))
	}
	if node.Line <= len(d.lines) && noBreakSpace.Match(d.lines[node.Line-1]) {
		return fmt.Errorf("line %d %s", d.linesBefore+node.Line, pasted[0].says)
	}
	return nil
}

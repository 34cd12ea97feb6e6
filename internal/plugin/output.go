package plugin

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
)

// format is the value of -o. The empty one is for people.
type format struct {
	chosen  *string
	choices []string
}

func (f format) String() string { return *f.chosen }
func (f format) Type() string   { return strings.Join(f.choices, "|") }

func (f format) Set(value string) error {
	if !slices.Contains(f.choices, value) {
		return errors.New("choose " + strings.Join(f.choices, " or "))
	}
	*f.chosen = value
	return nil
}

func (p *plugin) withOutput(command *cobra.Command, more ...string) *cobra.Command {
	choices := append([]string{"json", "yaml"}, more...)
	command.Flags().VarP(format{&p.format, choices}, "output", "o", "print for programs")
	// It fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	return command
}

// printCSV puts an apostrophe before a cell that a spreadsheet would take for a formula.
func (p *plugin) printCSV(records [][]string) error {
	for _, record := range records {
		for i, cell := range record {
			record[i] = clip.Line(cell)
			if strings.IndexAny(strings.TrimSpace(record[i]), "=+-@") == 0 {
				record[i] = "'" + record[i]
			}
		}
	}
	return csv.NewWriter(p.Out).WriteAll(records)
}

// encode prints a value as JSON if that was asked for, and else as YAML.
func (p *plugin) encode(value any) error {
	if p.format == "json" {
		encoder := json.NewEncoder(p.Out)
		encoder.SetIndent("", "    ")
		return encoder.Encode(value)
	}
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = p.Out.Write(text)
	}
	return err
}

// itemsOf is what a command that lists prints for programs. An empty list is not null.
func itemsOf[Item any](list []Item) any {
	return map[string]any{"items": append([]Item{}, list...)}
}

// width is the number of columns that tables and help are made for.
const width = 80

// row is an item in a table. Its details are too long for a cell, and stand below it.
type row struct {
	cells   []any
	details []string
}

// printList prints a table, or the items themselves for programs. The header's columns are
// separated by blanks. As in kubectl, a first column NAMESPACE is shown only with -A.
func printList[Item any](p *plugin, list []Item, none, header string, rowOf func(Item) row) error {
	if p.format != "" {
		return p.encode(itemsOf(list))
	}
	if len(list) == 0 {
		p.note("%s", none)
		return nil
	}
	columns := strings.Fields(header)
	skip := 0
	if columns[0] == "NAMESPACE" && !p.allNamespaces {
		skip = 1
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	printLine(table, strings.Join(columns[skip:], "\t"))
	details := [][]string{nil}
	for _, item := range list {
		r := rowOf(item)
		var cells []string
		for _, cell := range r.cells[skip:] {
			cells = append(cells, clip.Line(fmt.Sprint(cell)))
		}
		printLine(table, strings.Join(cells, "\t"))
		details = append(details, indented(r.details...))
	}
	err := table.Flush()
	for i, line := range slices.Collect(strings.Lines(text.String())) {
		printLine(p.Out, strings.TrimSpace(line))
		for _, detail := range details[i] {
			printLine(p.Out, detail)
		}
	}
	return err
}

// indented wraps the texts that are not empty.
func indented(texts ...string) (lines []string) {
	const indent = "    "
	for _, text := range texts {
		for line := range strings.Lines(wordwrap.WrapString(clip.Line(text), width-uint(len(indent)))) {
			lines = append(lines, indent+strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

// printLine ignores an error, because a closed pipe is the reader's choice.
func printLine(to io.Writer, line string) { _, _ = fmt.Fprintln(to, line) }

// say prints a line of the result.
func (p *plugin) say(format string, args ...any) {
	printLine(p.Out, clip.Line(fmt.Sprintf(format, args...)))
}

// note prints a line beside the result.
func (p *plugin) note(format string, args ...any) {
	printLine(p.ErrOut, clip.Line(fmt.Sprintf(format, args...)))
}

func age(since time.Time) string { return duration.HumanDuration(time.Since(since)) }

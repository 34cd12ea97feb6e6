package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
)

// format is the value of -o. The empty one is for people.
type format string

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "json|yaml" }

func (f *format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("choose json or yaml")
	}
	*f = format(value)
	return nil
}

func (p *plugin) withOutput(command *cobra.Command) *cobra.Command {
	command.Flags().VarP(&p.format, "output", "o", "print for programs")
	// It fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
	return command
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

// items is what a command that lists prints for programs.
type items[Item any] struct {
	Items []Item `json:"items"`
}

// printList prints a table, or the items themselves for programs. The header's columns are separated by blanks.
func printList[Item any](p *plugin, list []Item, none, header string, row func(Item) []any) error {
	if p.format != "" {
		return p.encode(items[Item]{append([]Item{}, list...)})
	}
	if len(list) == 0 {
		p.note("%s", none)
		return nil
	}
	table := printers.GetNewTabWriter(p.Out)
	_, _ = fmt.Fprintln(table, strings.ReplaceAll(header, " ", "\t")) // Flush reports an error.
	for _, item := range list {
		var cells []string
		for _, cell := range row(item) {
			cells = append(cells, clip.Line(fmt.Sprint(cell)))
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// say prints a line of the result. A closed pipe is the reader's choice.
func (p *plugin) say(format string, args ...any) {
	_, _ = fmt.Fprintln(p.Out, clip.Line(fmt.Sprintf(format, args...)))
}

// note prints a line beside the result.
func (p *plugin) note(format string, args ...any) {
	_, _ = fmt.Fprintln(p.ErrOut, clip.Line(fmt.Sprintf(format, args...)))
}

func age(since time.Time) string { return duration.HumanDuration(time.Since(since)) }

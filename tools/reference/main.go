// Command reference writes deploy/, the Russian schemas and the parts of the docs that follow from the code.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/chart"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin"
)

// marker begins the generated end of a page.
const marker = "<!-- `make generate` writes all below this line. -->\n"

func main() {
	manifests, err := chart.Manifests(chart.Install{Namespace: v1alpha1.DefaultNamespace}, "sandbox-rollout-operator")
	err = errors.Join(err, os.WriteFile("deploy/operator.yaml", manifests, 0o644), russian(),
		complete("docs/settings.md", settings), complete("docs/plugin.md", commands), complete("docs/monitoring.md", alerts))
	if err != nil {
		log.Fatal(err)
	}
}

func complete(page string, write func(*strings.Builder) error) error {
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	head, _, found := strings.Cut(string(text), marker)
	if !found {
		return fmt.Errorf("%s lacks the line %s", page, marker)
	}
	var tail strings.Builder
	if err := write(&tail); err != nil {
		return err
	}
	return os.WriteFile(page, []byte(head+marker+tail.String()), 0o644)
}

func header(to *strings.Builder, columns ...string) {
	to.WriteString("\n")
	row(to, columns...)
	to.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
}

func row(to *strings.Builder, cells ...string) {
	for _, cell := range cells {
		to.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	to.WriteString("|\n")
}

func commands(to *strings.Builder) error {
	header(to, "Command", "What it does", "Flags")
	root := plugin.Command(genericiooptions.IOStreams{})
	for _, command := range plugin.Commands(root) {
		var flags []string
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			name := "`--" + flag.Name + "`"
			if flag.Shorthand != "" {
				name = "`-" + flag.Shorthand + "`, " + name
			}
			flags = append(flags, name+": "+flag.Usage)
		})
		parent := strings.TrimPrefix(command.Parent().CommandPath(), root.CommandPath())
		row(to, "`"+strings.TrimSpace(parent+" "+command.Use)+"`", command.Short, strings.Join(flags, "<br>"))
	}
	return nil
}

func alerts(to *strings.Builder) error {
	text, err := os.ReadFile("monitoring/prometheus-rules/sandbox-rollout.yaml")
	var groups []struct {
		Rules []struct {
			Alert, For          string
			Labels, Annotations map[string]string
		}
	}
	if err = errors.Join(err, yaml.Unmarshal(text, &groups)); err != nil {
		return err
	}
	plain := strings.NewReplacer("{{ $labels.namespace }}/{{ $labels.pool }}", "P", " ({{ $labels.reason }})", "")
	header(to, "Alert", "Severity", "After", "Summary")
	for _, rule := range groups[0].Rules {
		if rule.For == "" {
			rule.For = "at once"
		}
		row(to, "`"+rule.Alert+"`", rule.Labels["severity_level"], rule.For, plain.Replace(rule.Annotations["summary"]))
	}
	return nil
}

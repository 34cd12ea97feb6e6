// Command reference writes deploy/, the schemas that follow from that of the settings, the Russian ones,
// and the parts of the docs that follow from the code.
package main

import (
	"cmp"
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
	install := chart.Install{Namespace: v1alpha1.DefaultNamespace}
	writeFile("deploy/operator.yaml", must(chart.Manifests(install, "sandbox-rollout-operator")))
	writeFile("crds/sandbox.deckhouse.io_poolpolicies.yaml", policyCRD())
	writeFile("values.schema.json", valuesSchema())
	complete("docs/settings.md", settings)
	complete("docs/plugin.md", commands)
	complete("docs/monitoring.md", alerts)
	exitOn(russian())
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must(text []byte, err error) []byte {
	exitOn(err)
	return text
}

func readFile(path string) []byte { return must(os.ReadFile(path)) }

func writeFile(path string, text []byte) { exitOn(os.WriteFile(path, text, 0o644)) }

func complete(page string, write func(*strings.Builder)) {
	head, _, found := strings.Cut(string(readFile(page)), marker)
	if !found {
		log.Fatalf("%s lacks the line %s", page, marker)
	}
	var tail strings.Builder
	write(&tail)
	writeFile(page, []byte(head+marker+tail.String()))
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

func commands(to *strings.Builder) {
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
}

func alerts(to *strings.Builder) {
	var groups []struct {
		Rules []struct {
			Alert, For          string
			Labels, Annotations map[string]string
		}
	}
	exitOn(yaml.Unmarshal(readFile("monitoring/prometheus-rules/sandbox-rollout.yaml"), &groups))
	plain := strings.NewReplacer("{{ $labels.namespace }}/{{ $labels.pool }}", "P", " ({{ $labels.reason }})", "")
	header(to, "Alert", "Severity", "After", "Summary")
	for _, rule := range groups[0].Rules {
		row(to, "`"+rule.Alert+"`", rule.Labels["severity_level"], cmp.Or(rule.For, "at once"), plain.Replace(rule.Annotations["summary"]))
	}
}

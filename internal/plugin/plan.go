package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/manifest"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/preview"
)

func (p *plugin) planCommand() *cobra.Command {
	return p.fileCommand("plan", "Show what a ModuleConfig would do, without doing it", "a file of YAML or JSON", p.plan)
}

func (p *plugin) plan(ctx context.Context, objects []manifest.Object) error {
	configs, err := p.moduleConfigsAmong(objects)
	if err != nil {
		return err
	}
	if len(configs) > 1 {
		return fmt.Errorf("%s and %s are both the ModuleConfig: give one", configs[0].Place(""), configs[1].Place(""))
	}
	findings, next := findingsOf(configs[0])
	if len(findings) > 0 {
		for _, f := range findings {
			p.note("%s: %s: %s", f.Place, f.Path, f.Message)
		}
		return withCode(exitFailed, "the ModuleConfig is not valid, so there is no plan")
	}
	if err := p.connect(); err != nil {
		return err
	}
	changes, err := preview.Changes(ctx, p.client, p.operatorNamespace, next, !disabled(configs[0].Unstructured))
	if err != nil {
		return err
	}
	if p.format != "" {
		err = p.encode(itemsOf(changes))
	} else {
		p.printPlan(changes)
	}
	switch refused := slices.IndexFunc(changes, func(c preview.Change) bool { return c.Action == preview.Refuse }); {
	case err != nil:
		return err
	case refused >= 0:
		return withCode(exitFailed, "the entry of pool %s/%s would be refused", changes[refused].Namespace, changes[refused].Pool)
	case len(changes) > 0 && p.detailedExitCode:
		return withCode(exitFindings, "this ModuleConfig changes the cluster")
	}
	return nil
}

// printPlan prints what reads well in a terminal, and in a pull request's `diff` block.
func (p *plugin) printPlan(changes []preview.Change) {
	if len(changes) == 0 {
		p.say("No pool would change.")
	}
	shown := map[string]string{}
	for i, c := range changes {
		if i > 0 {
			p.say("")
		}
		pool := c.Namespace + "/" + c.Pool
		revisions := c.To
		if c.From != "" && c.From != c.To {
			revisions = c.From + " → " + c.To
		}
		p.say("%d. %s", c.Order, strings.TrimSpace(fmt.Sprintf("%s %s  %s", c.Action, pool, revisions)))
		for _, line := range indented(c.Notes...) {
			p.say("%s", line)
		}
		if first, same := shown[c.Diff]; same {
			p.say("    The same diff as %s.", first)
		} else if c.Diff != "" {
			shown[c.Diff] = pool
			_, _ = fmt.Fprint(p.Out, clip.Lines(c.Diff))
		}
	}
}

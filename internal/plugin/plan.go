package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/manifest"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/preview"
)

func (p *plugin) planCommand() *cobra.Command {
	return p.fileCommand("plan", "Show what a release or a ModuleConfig would do, without doing it", "a file of YAML or JSON", p.plan)
}

func (p *plugin) plan(ctx context.Context, objects []manifest.Object) error {
	configs, err := p.moduleConfigsAmong(objects)
	if err != nil {
		return err
	}
	if len(configs) > 1 {
		return fmt.Errorf("%s and %s are both the ModuleConfig: give one", configs[0].Place(""), configs[1].Place(""))
	}
	var findings []finding
	var next *settings.Settings
	if len(configs) > 0 {
		findings, next = findingsOf(configs[0])
	}
	if len(findings) > 0 {
		for _, f := range findings {
			p.note("%s: %s: %s", f.Place, f.Path, f.Message)
		}
		return withCode(exitFailed, "the ModuleConfig is not valid, so there is no plan")
	}
	if err := p.connect(); err != nil {
		return err
	}
	var changes []preview.Change
	if len(configs) > 0 {
		changes, err = preview.Changes(ctx, p.client, p.operatorNamespace, next, !disabled(configs[0].Unstructured))
	} else {
		changes, err = p.planRelease(ctx, objects)
	}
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
		return withCode(exitFindings, "this changes the cluster")
	}
	return nil
}

// planRelease is for a team's own objects.
func (p *plugin) planRelease(ctx context.Context, objects []manifest.Object) ([]preview.Change, error) {
	release := preview.TeamRelease{Client: p.client}
	var pools []fleet.Key
	for _, object := range objects {
		object.SetNamespace(cmp.Or(object.GetNamespace(), p.namespace))
		release.Objects = append(release.Objects, object.Unstructured)
		if key := client.ObjectKeyFromObject(object); isTeams(object) && !slices.Contains(pools, key) {
			pools = append(pools, key)
		}
	}
	config, err := p.moduleConfig(ctx)
	if err == nil {
		release.Settings = moduleconfig.Validate(config).Settings
	} else if !apierrors.IsForbidden(err) {
		return nil, err
	}
	return release.Changes(ctx, pools)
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

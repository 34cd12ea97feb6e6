package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/pmezard/go-difflib/difflib"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// side is one half of a diff.
type side struct {
	title    string
	Template string   `json:"template"`
	Spec     tree.Map `json:"spec"`
}

func (p *plugin) diffCommand() *cobra.Command {
	var member string
	command := p.poolCommand("diff POOL [FROM] [TO]", "Show why a member is stale or, where none is, how two revisions differ",
		func(ctx context.Context, pool types.NamespacedName, names []string) error {
			if member != "" && len(names) > 0 {
				return errors.New("--member is compared with the live template: drop it, or the revisions")
			}
			if len(names) == 0 {
				if shown, err := p.diffMember(ctx, pool, member); shown || err != nil {
					return err
				}
			}
			return p.diffRevisions(ctx, pool, names)
		})
	command.Flags().StringVar(&member, "member", "", "the Sandbox to compare with the live template, in place of the first stale one")
	return command
}

// diffMember needs no operator. It reports whether it found a member to show.
func (p *plugin) diffMember(ctx context.Context, pool types.NamespacedName, name string) (bool, error) {
	_, object, err := p.poolAndTemplate(ctx, pool)
	if object == nil {
		return false, err
	}
	template := revision.Of(object)
	judge := revision.Judge{Live: &template}
	if rollout, err := p.rollout(ctx, pool); err == nil {
		judge.Earlier = rollout.Status.Members
	}
	var found *side
	_, err = p.client.Members(ctx, pool, nil, func(sandbox *unstructured.Unstructured, member *snapshot.Sandbox) {
		fingerprint, _ := judge.Fingerprint(member.Built.Value())
		if found == nil && (member.Name == name || (name == "" && !member.Deleting && fingerprint != template.Fingerprint)) {
			found = &side{"Sandbox " + member.Name, member.Template, revision.Comparable(tree.Object(sandbox.Object, "spec"))}
		}
	})
	if err != nil {
		return false, err
	}
	if found != nil {
		return true, p.printDiff(*found, side{"what " + template.Name + " builds", template.Template, revision.Comparable(template.Builds)})
	}
	if name != "" {
		return false, fmt.Errorf("pool %s has no member %q: see `kubectl get sandboxes -n %s`", pool, name, pool.Namespace)
	}
	return false, nil
}

func (p *plugin) diffRevisions(ctx context.Context, pool types.NamespacedName, names []string) error {
	rollout, err := p.rollout(ctx, pool)
	if err != nil {
		return err
	}
	pair := [2]*v1alpha1.Revision{nil, target(&rollout.Status)}
	if len(names) == 0 {
		pair[0], err = previous(rollout)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		pair[i], err = findRevision(rollout, names[i])
	}
	if err != nil {
		return err
	}
	var sides [2]side
	for i, wanted := range pair {
		if wanted == nil {
			return fmt.Errorf("pool %s has no target yet: name two revisions", pool)
		}
		sides[i] = side{title: wanted.Name, Template: wanted.Template}
		content, err := store.LoadContent(ctx, p.client, pool, wanted.Content)
		if err == nil {
			sides[i].Spec, err = content.Render()
		}
		if err != nil {
			return err
		}
	}
	return p.printDiff(sides[0], sides[1])
}

func (p *plugin) printDiff(from, to side) error {
	a, errFrom := yaml.Marshal(from)
	b, errTo := yaml.Marshal(to)
	if string(a) == string(b) {
		p.note("%s and %s do not differ.", from.title, to.title)
	}
	return errors.Join(errFrom, errTo, difflib.WriteUnifiedDiff(p.Out, difflib.UnifiedDiff{
		A: difflib.SplitLines(string(a)), B: difflib.SplitLines(string(b)), FromFile: clip.Line(from.title), ToFile: clip.Line(to.title), Context: 3,
	}))
}

package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/inventory"
)

// claimSelection is the flags that `claims` and `claims evict` share.
type claimSelection struct {
	image    inventory.Filter
	revision string
}

func (p *plugin) selectsClaims(command *cobra.Command, selection *claimSelection, run func(context.Context, []*claimItem) error) {
	command.Args = cobra.MaximumNArgs(1)
	command.ValidArgsFunction = p.completePools
	p.takesAllNamespaces(command, "look in every namespace")
	command.Flags().Var(&selection.image, "image", "select those that run this repository, end of a name, tag or digest, outdated or not")
	command.Flags().StringVar(&selection.revision, "revision", "", "select those that run this revision")
	command.RunE = p.connected(func(ctx context.Context, arguments []string) error {
		list, err := p.findClaims(ctx, arguments, selection)
		if err != nil {
			return err
		}
		return run(ctx, list)
	})
}

// narrows reports whether a flag says which claims are meant.
func (s *claimSelection) narrows() bool { return s.image.String() != "" || s.revision != "" }

func (s *claimSelection) selects(item *claimItem) bool {
	runsImage := s.image.String() == "" || slices.ContainsFunc(slices.Concat(item.Images, item.Digests), s.image.Matches)
	return runsImage && (s.revision == "" || s.revision == item.Revision)
}

// findClaims returns the selected claims of the pool that the arguments name, if they name one.
func (p *plugin) findClaims(ctx context.Context, arguments []string, selection *claimSelection) ([]*claimItem, error) {
	scope := p.scope()
	var pool types.NamespacedName
	if len(arguments) > 0 {
		if p.allNamespaces {
			return nil, errors.New("give a pool or -A, not both")
		}
		pool = p.poolNamed(arguments[0])
		scope = client.InNamespace(pool.Namespace)
	}
	s, err := p.survey(ctx, scope)
	if err != nil {
		return nil, err
	}
	list, err := p.claims(ctx, s, scope)
	if err != nil {
		return nil, err
	}
	if pool.Name != "" && s.pools[pool] == nil {
		return nil, fmt.Errorf("there is no pool %s, and no claim names it: "+
			"check its name and namespace with `kubectl sandbox-rollout check -A`", pool)
	}
	list = slices.DeleteFunc(list, func(item *claimItem) bool { return pool.Name != "" && item.Pool != pool.Name })
	// Without the Pods, an empty answer about an image would prove nothing.
	if err := p.addDigests(ctx, list, scope); apierrors.IsForbidden(err) && selection.image.String() == "" {
		p.note("warning: digests are left out, because you may not list Pods")
	} else if err != nil {
		return nil, err
	}
	if selection.image.ByDigest() {
		p.warnOfTags(list)
	}
	return slices.DeleteFunc(list, func(item *claimItem) bool { return !selection.selects(item) }), nil
}

func (p *plugin) warnOfTags(list []*claimItem) {
	unresolved := 0
	for _, item := range list {
		if len(item.Digests) == 0 && slices.ContainsFunc(item.Images, func(image string) bool { return !strings.Contains(image, "@") }) {
			unresolved++
		}
	}
	if unresolved > 0 {
		p.note("warning: sandboxes that name a tag and have no running Pod cannot be found by digest (%d here): "+
			"search for the tag too", unresolved)
	}
}

func (p *plugin) claimsCommand() *cobra.Command {
	var selection claimSelection
	var all bool
	command := &cobra.Command{Use: "claims [POOL]", Short: "List claimed sandboxes on an older revision; needs no operator"}
	p.selectsClaims(command, &selection, func(_ context.Context, list []*claimItem) error {
		isFinding := func(item *claimItem) bool { return item.behind() || selection.narrows() }
		if i := slices.IndexFunc(list, func(item *claimItem) bool { return item.Mode == expired }); i >= 0 && !all {
			p.note("Claims that have expired, such as %s, run nothing: --all lists them.", list[i].Claim)
		}
		list = slices.DeleteFunc(list, func(item *claimItem) bool { return !all && !isFinding(item) })
		none := "No claimed sandbox runs an older revision."
		if all || selection.narrows() {
			none = "No claimed sandbox matches."
		}
		err := p.printClaims(list, none)
		if err != nil || !p.detailedExitCode || !slices.ContainsFunc(list, isFinding) {
			return err
		}
		return withCode(exitFindings, "found claimed sandboxes: `kubectl sandbox-rollout claims evict` ends them")
	})
	command.Flags().BoolVar(&all, "all", false, "also list the claims that are current or have expired")
	command.AddCommand(p.evictCommand())
	return p.withOutput(command, "csv")
}

func (p *plugin) printClaims(list []*claimItem, none string) error {
	if p.format == "csv" {
		return p.printCSV(claimRecords(list))
	}
	return printList(p, list, none, "NAMESPACE CLAIM POOL AGE MODE STATE REVISION", func(c *claimItem) row {
		r := row{cells: []any{c.Namespace, c.Claim, c.Pool, age(c.Claimed), c.Mode, cmp.Or(c.State, "-"), cmp.Or(c.Revision, "-")}}
		if c.Mode != expired {
			r.details = slices.Concat([]string{"Sandbox " + c.Sandbox + ": " + strings.Join(c.Images, " ")}, c.Digests, []string{c.Note})
		}
		return r
	})
}

func claimRecords(list []*claimItem) [][]string {
	const header = "namespace pool claim sandbox claimed mode state revision images digests volumes shutdownTime note"
	records := [][]string{strings.Fields(header)}
	for _, c := range list {
		shutdown := ""
		if c.ShutdownTime != nil {
			shutdown = c.ShutdownTime.UTC().Format(time.RFC3339)
		}
		records = append(records, []string{
			c.Namespace, c.Pool, c.Claim, c.Sandbox, c.Claimed.Format(time.RFC3339), c.Mode, string(c.State), c.Revision,
			strings.Join(c.Images, " "), strings.Join(c.Digests, " "), strings.Join(c.Volumes, " "), shutdown, c.Note,
		})
	}
	return records
}

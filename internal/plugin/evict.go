package plugin

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/claimed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// evictRun is a run of `claims evict`.
type evictRun struct {
	*plugin
	claimSelection
	outdated, includeUnknown, dryRun, yes bool
	within                                time.Duration
}

func (p *plugin) evictCommand() *cobra.Command {
	e := &evictRun{plugin: p}
	command := &cobra.Command{Use: "evict [POOL]", Short: "End claims, through their own shutdownTime"}
	command.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case !e.outdated && !e.narrows():
			return errors.New("nothing is selected, so nothing was ended: pass --outdated, --image or --revision")
		case e.within < 0:
			return errors.New("--within is in the past: give a duration such as 1h")
		}
		return nil
	}
	p.selectsClaims(command, &e.claimSelection, e.run)
	flags := command.Flags()
	flags.BoolVar(&e.outdated, "outdated", false, "select those that run an older revision")
	flags.BoolVar(&e.includeUnknown, "include-unknown", false, "also end those whose revision is unknown")
	flags.DurationVar(&e.within, "within", 0, "spread the ends evenly over this long, such as 1h (default: end all now)")
	flags.BoolVar(&e.dryRun, "dry-run", false, "list them, and end none")
	flags.BoolVarP(&e.yes, "yes", "y", false, "do not ask first")
	return command
}

// evictable returns the claims to end, the oldest first, and counts those that are spared for being unknown.
func (e *evictRun) evictable(list []*claimItem) (chosen []*claimItem, unknown int) {
	for _, item := range list {
		switch {
		case item.Mode == expired || (e.outdated && !item.behind()):
		case item.State == claimed.Unknown && !e.includeUnknown:
			unknown++
		default:
			chosen = append(chosen, item)
		}
	}
	slices.SortStableFunc(chosen, func(a, b *claimItem) int { return a.Claimed.Compare(b.Claimed) })
	return chosen, unknown
}

// endOf gives the last of n claims the whole time. None ends later than it would have.
func endOf(item *claimItem, i, n int, start time.Time, within time.Duration) time.Time {
	at := start.Add(within / time.Duration(n) * time.Duration(i+1)).UTC().Truncate(time.Second)
	if item.ShutdownTime != nil && item.ShutdownTime.Before(at) {
		return *item.ShutdownTime
	}
	return at
}

func (e *evictRun) run(ctx context.Context, list []*claimItem) error {
	list, unknown := e.evictable(list)
	if unknown > 0 {
		e.note("Left out, because their revision is unknown: %d. --include-unknown ends them too.", unknown)
	}
	start := time.Now()
	printed := 0
	err := printList(e.plugin, list, "No claim is selected, so none was ended.", "NAMESPACE CLAIM MODE REVISION ENDS VOLUMES",
		func(c *claimItem) row {
			end := endOf(c, printed, len(list), start, e.within).Format(time.RFC3339)
			printed++
			volumes := "none"
			if len(c.Volumes) > 0 {
				volumes = "DELETED TOO: " + strings.Join(c.Volumes, ", ")
			}
			return row{cells: []any{c.Namespace, c.Claim, c.Mode, cmp.Or(c.Revision, "unknown"), end, volumes}}
		})
	if err != nil || len(list) == 0 || e.dryRun {
		return err
	}
	if !e.yes && !e.confirm(ctx, fmt.Sprintf("End these claims (%d), and delete their sandboxes and volumes?", len(list))) {
		return errors.New("no claim was ended: answer y, or pass --yes")
	}
	start = time.Now()
	for i, item := range list {
		lifecycle := tree.Map{"shutdownTime": endOf(item, i, len(list), start, e.within).Format(time.RFC3339)}
		patch := kube.MergePatch(tree.Map{"metadata": tree.Map{"uid": item.uid}, "spec": tree.Map{"lifecycle": lifecycle}})
		if err := e.client.Patch(ctx, kube.Object(agentsandbox.Claim, item.Namespace, item.Claim), patch); err != nil && !kube.Raced(err) {
			return fmt.Errorf("%d of %d claims have their shutdownTime, and the next, %s/%s, has failed: %w",
				i, len(list), item.Namespace, item.Claim, err)
		}
	}
	e.say("Claims that have been given a shutdownTime: %d.", len(list))
	return nil
}

func (p *plugin) confirm(ctx context.Context, question string) bool {
	_, _ = fmt.Fprint(p.ErrOut, question+" [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(p.In).ReadString('\n') // No answer is a no.
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}

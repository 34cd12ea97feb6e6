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

type evictOptions struct {
	claimSelection
	outdated, includeUnknown, dryRun, yes bool
	within                                time.Duration
}

func (p *plugin) evictCommand() *cobra.Command {
	var options evictOptions
	command := &cobra.Command{Use: "evict [POOL]", Short: "End claims, through their own shutdownTime", PreRunE: func(*cobra.Command, []string) error {
		switch {
		case !options.outdated && !options.narrows():
			return errors.New("nothing is selected, so nothing was ended: pass --outdated, --image or --revision")
		case options.within < 0:
			return errors.New("--within is in the past: give a duration such as 1h")
		}
		return nil
	}}
	p.selectsClaims(command, &options.claimSelection, func(ctx context.Context, list []*claimItem) error { return p.evict(ctx, list, options) })
	command.Flags().BoolVar(&options.outdated, "outdated", false, "select those that run an older revision")
	command.Flags().BoolVar(&options.includeUnknown, "include-unknown", false, "also end those whose revision is unknown")
	command.Flags().DurationVar(&options.within, "within", 0, "spread the ends evenly over this long, such as 1h (default: end all now)")
	command.Flags().BoolVar(&options.dryRun, "dry-run", false, "list them, and end none")
	command.Flags().BoolVarP(&options.yes, "yes", "y", false, "do not ask first")
	return command
}

// evictable returns the claims to end, the oldest first, and counts those that are spared for being unknown.
func evictable(list []*claimItem, options evictOptions) (chosen []*claimItem, unknown int) {
	for _, item := range list {
		switch {
		case item.Mode == expired || (options.outdated && !item.behind()):
		case item.State == claimed.Unknown && !options.includeUnknown:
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

func (p *plugin) evict(ctx context.Context, list []*claimItem, options evictOptions) error {
	list, unknown := evictable(list, options)
	if unknown > 0 {
		p.note("Left out, because their revision is unknown: %d. --include-unknown ends them too.", unknown)
	}
	i, start := -1, time.Now()
	err := printList(p, list, "No claim is selected, so none was ended.", "NAMESPACE CLAIM MODE REVISION ENDS VOLUMES", func(c *claimItem) row {
		volumes := "none"
		if i++; len(c.Volumes) > 0 {
			volumes = "DELETED TOO: " + strings.Join(c.Volumes, ", ")
		}
		return row{cells: []any{c.Namespace, c.Claim, c.Mode, cmp.Or(c.Revision, "unknown"), endOf(c, i, len(list), start, options.within).Format(time.RFC3339), volumes}}
	})
	if err != nil || len(list) == 0 || options.dryRun {
		return err
	}
	if !options.yes && !p.confirm(ctx, fmt.Sprintf("End these claims (%d), and delete their sandboxes and volumes?", len(list))) {
		return errors.New("no claim was ended: answer y, or pass --yes")
	}
	start = time.Now()
	for i, item := range list {
		lifecycle := tree.Map{"shutdownTime": endOf(item, i, len(list), start, options.within).Format(time.RFC3339)}
		patch := kube.MergePatch(tree.Map{"metadata": tree.Map{"uid": item.uid}, "spec": tree.Map{"lifecycle": lifecycle}})
		if err := p.client.Patch(ctx, kube.Object(agentsandbox.Claim, item.Namespace, item.Claim), patch); err != nil && !kube.Raced(err) {
			return fmt.Errorf("%d of %d claims have their shutdownTime, and the next, %s/%s, has failed: %w", i, len(list), item.Namespace, item.Claim, err)
		}
	}
	p.say("Claims that have been given a shutdownTime: %d.", len(list))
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

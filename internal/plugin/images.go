package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/inventory"
)

// errImageInUse is the finding of `images`.
var errImageInUse = errors.New("the image is in use")

func (p *plugin) imagesCommand() *cobra.Command {
	var filter inventory.Filter
	command := p.listingCommand("images", "List all that runs an image or would build from it; needs no operator",
		func(ctx context.Context) error { return p.images(ctx, &filter) })
	command.Flags().Var(&filter, "image", "exit with 2 if anything has this repository, end of a name, tag or digest")
	return command
}

func (p *plugin) images(ctx context.Context, filter *inventory.Filter) error {
	report, unread := inventory.Search(ctx, p.client, string(p.scope()), filter)
	if config, err := p.kubeconfig.ToRawKubeConfigLoader().RawConfig(); err == nil {
		report.Cluster.Context = cmp.Or(*p.kubeconfig.Context, config.CurrentContext)
	}
	var err error
	if p.format != "" {
		err = p.encode(report)
	} else {
		p.printImages(report)
	}
	switch {
	case unread != nil:
		return fmt.Errorf("this list proves nothing, because not all could be read: %w", unread)
	case err == nil && report.Filter != "" && len(report.Items) > 0:
		return fmt.Errorf("%w: %s", errImageInUse, report.Filter)
	}
	return err
}

func (p *plugin) printImages(report *inventory.Report) {
	for _, item := range report.Items {
		p.say("%s  %s", item.Image, cmp.Or(item.Digest, "(digest not known)"))
		for _, line := range userLines(item.Users, report.Filter != "") {
			p.say("    %s", line)
		}
	}
	where := "namespace " + report.Namespace + " (-A looks in all)"
	if report.Namespace == "" {
		where = "every namespace"
	}
	if len(report.Items) == 0 && len(report.Unread) == 0 {
		p.say("Nothing runs %s, or would build from it.", cmp.Or(report.Filter, "any image"))
	}
	p.note("Searched %s in cluster %s at %s.", where, cmp.Or(report.Cluster.Name, report.Cluster.Context, report.Cluster.Server),
		report.Time.Format(time.RFC3339))
	if len(report.Unresolved) > 0 {
		p.note("warning: no Pod runs these tags, so their digests are not known: search for the tag too: %s",
			strings.Join(report.Unresolved, ", "))
	}
	for _, earlier := range report.Undo {
		p.note("warning: `undo` on pool %s/%s would restore %s, which has this image", earlier.Namespace, earlier.Pool, earlier.Name)
	}
}

// userLines names each user or, in a list of all images, counts those of a kind.
func userLines(users []inventory.User, named bool) (lines []string) {
	counts, kinds := map[inventory.User]int{}, []inventory.User(nil)
	for _, user := range users {
		isSandbox := user.Role == inventory.Member || user.Role == inventory.Claimed || user.Role == inventory.Suspended
		if isSandbox && !named {
			user.Name = ""
		}
		if counts[user] == 0 {
			kinds = append(kinds, user)
		}
		counts[user]++
	}
	for _, user := range kinds {
		line := fmt.Sprintf("%-14s  %s/%s", user.Role, user.Namespace, user.Name)
		if user.Name == "" {
			line = fmt.Sprintf("%-14s  %d in %s", user.Role, counts[user], user.Namespace)
		}
		lines = append(lines, strings.TrimSuffix(line+", pool "+user.Pool, ", pool "))
	}
	return lines
}

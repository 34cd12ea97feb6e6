package preview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// noteWrites says what a pool's `git` and `argoCD` will write, and where. The change may be nil, and so may the result.
func (now *cluster) noteWrites(change *Change, entry *settings.Pool) *Change {
	pool := now.pools[entry.Key()]
	if !entry.Promotes() || pool == nil || (change != nil && change.Action == Refuse) {
		return change
	}
	teams := now.templates[fleet.Key{Namespace: pool.Namespace, Name: cmp.Or(pool.Source, pool.Template)}]
	var image string
	for _, previous := range entry.After.Previous {
		var passed string
		if good := cmp.Or(now.statuses[previous], &v1alpha1.PoolRolloutStatus{}).LastGood; good != nil {
			passed, _, _ = strings.Cut(good.Revision.Images, " ")
		}
		// What is under way already is no effect of these settings.
		if next := cmp.Or(now.firstImages[previous], passed); next != passed || change != nil {
			image = cmp.Or(image, next)
		}
	}
	if image != "" && teams != nil && entry.Carries(revision.Images(tree.Object(teams.Object, "spec")), image) {
		image = ""
	}
	if change == nil && image == "" {
		return nil
	}
	change = cmp.Or(change, &Change{Action: Update})
	change.after = entry.After.Previous
	for _, write := range writesOf(entry) {
		change.note("Once %s has passed %s, the operator %s.",
			strings.Join(entry.After.Pools, " and "), cmp.Or(image, "a new image"), write)
	}
	return change
}

func writesOf(entry *settings.Pool) (writes []string) {
	if git := entry.Git; git != nil {
		var places []string
		for _, update := range git.Updates {
			places = append(places, fmt.Sprintf("%s (%s)", update.File, cmp.Or(update.Key, "image "+update.KustomizeImage)))
		}
		verb := "pushes a commit to"
		if git.PullRequest != nil {
			verb = "opens a pull request against"
		}
		writes = append(writes, fmt.Sprintf("%s %s of %s, which writes it into %s",
			verb, cmp.Or(git.Branch, "the default branch"), git.Repo, strings.Join(places, ", ")))
	}
	if application := entry.ArgoCD; application != nil {
		verb := "syncs"
		if len(application.Updates) > 0 {
			verb = "writes it into, and syncs,"
		}
		writes = append(writes, fmt.Sprintf("%s Argo CD's Application %s/%s", verb, application.Namespace, application.Name))
	}
	return writes
}

// noteMissing names the pools of an `after` that the new settings do not cover. The change may be nil.
func (now *cluster) noteMissing(change *Change, entry *settings.Pool, entries *catalog.Catalog) {
	if change == nil || entry.After == nil {
		return
	}
	for _, previous := range entry.After.Previous {
		if entries.Entry(now.observe(previous, nil)) == nil {
			change.note("Its `after` names %s, and there is no such pool in the settings, so it gets no new revision.", previous)
		}
	}
}

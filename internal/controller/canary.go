package controller

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/cache"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/canary"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// keepTally starts, moves on or ends the count of a pool's canary, as its stored record says.
func (c *Controller) keepTally(pool key, t *tracked) {
	var run *record.CanaryRun
	if t.record != nil && t.record.Rollout != nil && t.record.Rollout.State == record.Canary {
		run = t.record.Rollout.Canary
	}
	switch tally := c.tallies[pool]; {
	case run == nil || !c.loadedIn(pool.Namespace):
		delete(c.tallies, pool)
	case tally == nil || tally.SidePool != run.SidePool:
		claimed := c.cache.Sandboxes.List(cache.ByClaimedTemplate, sibling(pool, run.SidePool))
		for _, claim := range c.cache.Claims.Of(pool) {
			sandbox := c.cache.Sandboxes.Get(sibling(pool, claim.Sandbox))
			stable := sandbox != nil && sandbox.Claimed && sandbox.Template != run.SidePool
			if stable && !claim.StartedCold() && claim.Created >= run.Since.Unix() {
				claimed = append(claimed, sandbox)
			}
		}
		c.tallies[pool] = canary.NewTally(pool.Name, run.CanaryCounts, t.listedAt, claimed)
	case tally.Attempt != run.Attempt:
		tally.Begin(run.Attempt, t.listedAt)
	}
}

func (c *Controller) tallySandbox(at key, before, after *snapshot.Sandbox) {
	for pool, tally := range c.tallies {
		if pool.Namespace != at.Namespace {
			continue
		}
		if changed := tally.Note(before, after); changed {
			c.enqueueForChurn(pool)
		}
	}
}

// adoptionSeconds allows for a claim that gets a member which is newer than itself. A failed Pod is recreated after 5 s or more.
const adoptionSeconds = 2

// readRestarts finds the failures that a Sandbox no longer shows: they were too quick, or no operator ran.
func (p *pass) readRestarts(ctx context.Context) error {
	claimedAt := map[string]int64{}
	for _, claim := range p.observed.Claims {
		claimedAt[claim.UID] = claim.Created
	}
	var failed []string
	visit := func(pod *unstructured.Unstructured) {
		owner := metav1.GetControllerOf(pod)
		if owner == nil {
			return
		}
		restarted := slices.ContainsFunc(tree.Objects(pod.Object, "status", "containerStatuses"), func(status tree.Map) bool {
			return tree.Get[int64](status, "restartCount") > 0
		})
		at, claimed := claimedAt[pod.GetLabels()[agentsandbox.ClaimLabel]]
		sandbox := p.cache.Sandboxes.Get(p.at(owner.Name))
		// A warm sandbox had its Pod before its claim.
		recreated := claimed && sandbox != nil && sandbox.Ready && sandbox.NeverSuspended &&
			pod.GetCreationTimestamp().Unix() > max(at, sandbox.Created)+adoptionSeconds
		if restarted || recreated {
			failed = append(failed, string(owner.UID))
		}
	}
	err := p.Client.Each(ctx, corev1.SchemeGroupVersion.WithKind("Pod"), visit,
		client.InNamespace(p.key.Namespace), client.HasLabels{agentsandbox.ClaimLabel}, builtFromTemplate(p.observed.LiveName()))
	if err != nil {
		return err
	}
	p.locked(func() {
		p.tracked.restartsReadAt = time.Now()
		if tally := p.tallies[p.key]; tally != nil {
			for _, uid := range failed {
				tally.Fail(uid)
			}
		}
	})
	return nil
}

package controller

import (
	"cmp"
	"context"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/config"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/follow"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/notify"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/promote"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
)

// background is what waits on the network, in other packages' goroutines.
// They are told what the stored record says, and queue the pool when they have news.
type background struct {
	steps    *steps.Runner
	configs  *config.Reader
	notifier *notify.Notifier
	promoter *promote.Promoter
	follower *follow.Follower
}

func (c *Controller) startBackgroundWork() {
	changed := func(pools ...key) { c.locked(func() { c.enqueue(pools...) }) }
	c.steps = &steps.Runner{Client: c.Client, Report: c.stepReported}
	c.configs = &config.Reader{Client: c.Client, Namespace: c.Namespace}
	c.notifier = notify.New(c.ctx, c.Log, func(ctx context.Context, name string) (map[string][]byte, error) {
		return c.Client.Credentials(ctx, c.Namespace, name)
	}, changed)
	c.promoter = &promote.Promoter{Client: c.Client, Namespace: c.Namespace, Log: c.Log, Changed: changed}
	c.follower = &follow.Follower{Client: c.Client, Namespace: c.Namespace, Log: c.Log}
}

// configureBackgroundWork has only the default operator ask the registries. The shards read what it has found.
func (c *Controller) configureBackgroundWork() {
	c.notifier.SetReceivers(c.settings.ClusterName, c.settings.Notifications)
	if c.Shard == fleet.DefaultShard {
		c.follower.Set(c.ctx, c.settings.Follows)
	}
}

func (c *Controller) keepBackgroundWork(pool key, t *tracked) {
	entry := cmp.Or(t.entry, &settings.Pool{})
	if t.record != nil {
		c.notifier.Set(pool, t.record.Notices)
	}
	if t.record == nil || !entry.Promotes() {
		c.promoter.Forget(pool)
		return
	}
	order := promote.Order{Pool: pool, Path: entry.Path, Git: entry.Git, ArgoCD: entry.ArgoCD}
	promotion := t.record.Promotion
	if promotion.Open() && promotion.State == record.PromotionDue && promotion.Rules == entry.PromotionRules() {
		order.Promotion = promotion
	}
	c.promoter.Set(c.ctx, order)
}

// stopBackgroundWork leaves a step running. Stopping that waits, so it cannot be done under the mutex.
func (c *Controller) stopBackgroundWork(pool key) {
	c.notifier.Set(pool, nil)
	c.promoter.Forget(pool)
}

// images returns what `image.follow` has found.
func (c *Controller) images() map[string]string {
	return cmp.Or(c.cache.ConfigMaps.Get(key{Namespace: c.Namespace, Name: v1alpha1.ImagesName}), &snapshot.ConfigMap{}).Data
}

func (c *Controller) configMapChanged(at key, _, after *snapshot.ConfigMap) {
	if at.Name == v1alpha1.ShardsName {
		c.wakeSharding()
	}
	if at.Name != v1alpha1.ImagesName || c.settings == nil {
		return
	}
	for pool, entry := range c.catalog.Named {
		if entry.Follows() != nil {
			c.track(pool)
		}
	}
	if after == nil {
		// The registries are asked again at once.
		c.follower.Set(c.ctx, nil)
		c.configureBackgroundWork()
	}
}

// Receivers returns how each receiver of notifications is doing.
func (c *Controller) Receivers() []notify.Health { return c.notifier.Health() }

// FollowsFailing says, for each `image.follow`, whether its last check has failed.
func (c *Controller) FollowsFailing() map[string]bool { return c.follower.Failing() }

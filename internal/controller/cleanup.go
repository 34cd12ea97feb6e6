package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/cache"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/shard"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// cleanUpPatience is how long a clean-up goes on without getting any further.
const cleanUpPatience = 15 * time.Second

// Disable lets every pool go after the module has been disabled. A managed pool is deleted
// only if the ModuleConfig, as it is now, says `enabled: false` and its settings allow that.
// The default operator does that for the shards too.
func Disable(ctx context.Context, options Options) error {
	if options.Shard != fleet.DefaultShard {
		return shard.SayStopped(ctx, options.Client, options.Namespace, options.Shard)
	}
	// On Deckhouse there is no namespace, and every operator is gone.
	if options.Namespace != "" {
		if err := shard.AwaitStopped(ctx, options.Client, options.Namespace); err != nil {
			options.Log.Warn("a shard may still be at work: cleaning up all the same", "error", err.Error())
		}
	}
	config, err := options.Client.Find(ctx, snapshot.ModuleConfigKind, "", v1alpha1.ModuleName)
	if config != nil && config.GetDeletionTimestamp() == nil && tree.Object(config.Object, "spec")["enabled"] == false {
		text, _ := json.Marshal(tree.Object(config.Object, "spec", "settings")) // It came from JSON.
		var written *settings.Settings
		written, err = settings.Parse(text)
		if err == nil {
			return cleanUp(ctx, options, rollout.Disabled, written)
		}
	}
	if err != nil {
		options.Log.Warn("every pool is kept, because the ModuleConfig cannot be read", "error", err.Error())
	}
	return Uninstall(ctx, options)
}

// Uninstall lets every pool go, and deletes none.
func Uninstall(ctx context.Context, options Options) error {
	return cleanUp(ctx, options, rollout.Removed, &settings.Settings{})
}

// cleanUp lets every pool go. It has no hook, and lists instead.
func cleanUp(ctx context.Context, options Options, module rollout.ModuleState, written *settings.Settings) error {
	options.WakeHook = func() {}
	options.RecordEvent = func(schema.GroupVersionKind, *snapshot.Meta, rollout.Event) {}
	in := Input{Settings: &settings.Settings{}}
	err := errors.Join(
		listInto(ctx, options, agentsandbox.Pool, snapshot.PoolOf, &in.Pools),
		listInto(ctx, options, agentsandbox.Template, snapshot.TemplateOf, &in.Templates))
	if kube.Absent(err) {
		in.Unavailable = err.Error()
		err = nil
	}
	if failed := listInto(ctx, options, v1alpha1.PoolPolicyKind, snapshot.PolicyOf, &in.Policies); !kube.Absent(failed) {
		err = errors.Join(err, failed)
	}
	err = errors.Join(err, listInto(ctx, options, snapshot.SecretKind, snapshot.LockOf, &in.Locks, client.HasLabels{v1alpha1.LockLabel}))
	if err != nil {
		return err
	}
	return errors.Join(finalizeAll(ctx, options, module, written, in), stopGuards(ctx, options, in.Pools), handBackCopies(ctx, options))
}

// finalizeAll runs a controller with no entries until every pool is finalized.
func finalizeAll(ctx context.Context, options Options, module rollout.ModuleState, written *settings.Settings, in Input) error {
	c := start(ctx, options, module)
	defer c.Stop()
	c.SetConfig(catalog.Config{Written: written})
	c.Sync(in)

	return wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(context.Context) (bool, error) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		left := len(c.cache.Claims.Values(cache.ByMarkedPool)) + len(c.tracked)
		_, running := c.work.longestRunning()
		switch unreadable := c.cache.Unreadable(""); {
		case unreadable != "":
			return false, errors.New(unreadable)
		case c.budget == nil || c.cache.Pending():
			c.noteProgress()
		case left == 0 && c.work.Len() == 0 && running == 0:
			return true, nil
		case time.Since(time.Unix(0, c.lastWrite.Load())) > cleanUpPatience:
			return false, fmt.Errorf("%d pools could not be cleaned up: the log names them", left)
		}
		return false, nil
	})
}

func (c *Controller) noteProgress() { c.lastWrite.Store(time.Now().UnixNano()) }

func listInto[R any](ctx context.Context, options Options, kind schema.GroupVersionKind,
	rowOf func(*unstructured.Unstructured) R, into *[]R, more ...client.ListOption,
) error {
	keep := func(object *unstructured.Unstructured) { *into = append(*into, rowOf(object)) }
	for _, namespace := range options.Scope.Namespaces() {
		if err := options.Client.Each(ctx, kind, keep, append(more, client.InNamespace(namespace))...); err != nil {
			return err
		}
	}
	return nil
}

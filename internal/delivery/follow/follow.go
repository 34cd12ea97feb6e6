// Package follow asks registries for the images that templates follow, and keeps the answers in a ConfigMap.
// Pools go by that alone, so a registry that is down changes nothing, also across a restart.
package follow

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

const (
	checkTimeout = time.Minute
	// A check that has failed is repeated after firstRetry, and then twice as late each time, up to its interval.
	firstRetry = 5 * time.Second
)

// Follower has a goroutine for each thing that is followed. Only those wait for the network.
type Follower struct {
	Client    *kube.Client
	Namespace string
	Log       *slog.Logger

	mutex   sync.Mutex
	running map[string]*run
}

type run struct {
	follow  settings.Follow
	stop    context.CancelFunc
	failing bool
}

// Set says what to follow until the context ends, by Key.
func (f *Follower) Set(ctx context.Context, follows map[string]*settings.Follow) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	next := map[string]*run{}
	for key, follow := range follows {
		next[key] = f.running[key]
		if next[key] == nil || next[key].follow != *follow {
			ctx, stop := context.WithCancel(ctx)
			next[key] = &run{follow: *follow, stop: stop}
			go f.keepChecking(ctx, next[key])
		}
	}
	for key, r := range f.running {
		if next[key] != r {
			r.stop()
		}
	}
	f.running = next
}

// Failing says, by the place in the settings, whether the last check has failed.
func (f *Follower) Failing() map[string]bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	failing := map[string]bool{}
	for _, r := range f.running {
		failing[r.follow.Path] = r.failing
	}
	return failing
}

func (f *Follower) keepChecking(ctx context.Context, r *run) {
	for retry := firstRetry; ; {
		asked, err := f.checkAndStore(ctx, &r.follow)
		wait := r.follow.Interval
		if err == nil {
			retry = firstRetry
		} else if ctx.Err() == nil {
			f.Log.Warn("will try again to follow an image", "setting", r.follow.Path, "error", err.Error())
			wait = min(wait, retry)
			retry = 2 * wait
		}
		f.mutex.Lock()
		r.failing = err != nil
		f.mutex.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(wait, asked)):
		}
	}
}

// checkAndStore also returns how long the registry has asked us to wait.
func (f *Follower) checkAndStore(ctx context.Context, follow *settings.Follow) (asked time.Duration, err error) {
	stored, err := Read(ctx, f.Client, f.Namespace)
	if err != nil {
		return 0, err
	}
	asking, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	last := follow.FoundIn(stored)
	found := last
	if follow.Suspended {
		// What was found is what the pin goes back from, so following starts afresh.
		found = settings.Found{}
	} else if credentials, err := f.Client.Credentials(asking, f.Namespace, follow.SecretName); err != nil {
		found.Error = err.Error()
	} else {
		found, asked = check(asking, follow, credentials, last)
	}
	if found.PassedOver != last.PassedOver && found.PassedOver != "" {
		f.Log.Warn(found.PassedOver, "setting", follow.Path)
	}
	if found != last {
		err = f.store(ctx, follow.Key(), found, stored)
	}
	if found.Error != "" {
		return asked, errors.New(found.Error)
	}
	return asked, err
}

// store also drops the keys that nothing follows any more.
func (f *Follower) store(ctx context.Context, key string, found settings.Found, stored map[string]string) error {
	text, _ := json.Marshal(found) // It holds only text.
	data := tree.Map{key: string(text)}
	f.mutex.Lock()
	for other := range stored {
		if f.running[other] == nil {
			data[other] = nil
		}
	}
	f.mutex.Unlock()
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	object := kube.Object(snapshot.ConfigMapKind, f.Namespace, v1alpha1.ImagesName)
	object.SetLabels(v1alpha1.ModuleLabels())
	if stored == nil {
		if err := f.Client.Create(ctx, object, kube.Owner); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return f.Client.Patch(ctx, object, kube.MergePatch(tree.Map{"data": data}), kube.Owner)
}

// Read returns the ConfigMap's data, for settings.Pool.Resolved.
func Read(ctx context.Context, c *kube.Client, namespace string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var object corev1.ConfigMap
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: v1alpha1.ImagesName}, &object)
	return object.Data, client.IgnoreNotFound(err)
}

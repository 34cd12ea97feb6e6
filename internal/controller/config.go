package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/config"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// trackedConfig is what is known of the ConfigMaps and Secrets that a pool's decisions have asked about.
type trackedConfig struct {
	// read is replaced, and never edited. changed holds the objects that have to be read again.
	read     map[string]snapshot.Config
	followed sets.Set[config.Object]
	changed  sets.Set[config.Object]
	refused  map[string]rollout.Refusal
}

func (c *Controller) watchConfig() {
	for _, namespace := range c.Scope.Namespaces() {
		for _, kind := range config.Kinds {
			watch := config.Watch{Client: c.Client, Log: c.Log, Kind: kind, Namespace: namespace}
			watch.Changed = func(object config.Object, isCopy bool) {
				c.locked(func() {
					c.noteCopy(object, isCopy)
					c.configChanged(object)
				})
			}
			watch.Began = func(copies []config.Object) {
				c.locked(func() {
					for _, object := range copies {
						c.noteCopy(object, true)
					}
					for object := range c.configReaders {
						if object.Kind == kind && (namespace == "" || object.Namespace == namespace) {
							c.configChanged(object)
						}
					}
				})
			}
			go watch.Run(c.ctx)
		}
	}
}

func (c *Controller) configChanged(object config.Object) {
	for pool := range c.configReaders[object] {
		c.tracked[pool].config.changed.Insert(object)
		c.enqueue(pool)
	}
}

func objectOf(pool key, read revision.Reference) config.Object {
	return config.Object{Kind: read.Kind, Namespace: pool.Namespace, Name: read.Name}
}

// followConfig has a pool told of changes to more objects or, with only, to no others. The caller holds the mutex.
func (c *Controller) followConfig(pool key, reads map[string]revision.Reference, only bool) {
	t := &c.tracked[pool].config
	if len(reads)+len(t.followed) == 0 {
		return
	}
	wanted := sets.New[config.Object]()
	for _, read := range reads {
		object := objectOf(pool, read)
		wanted.Insert(object)
		if c.configReaders[object] == nil {
			c.configReaders[object] = sets.New[key]()
		}
		c.configReaders[object].Insert(pool)
	}
	if !only {
		t.followed, t.changed = t.followed.Union(wanted), t.changed.Clone()
		return
	}
	for object := range t.followed.Difference(wanted) {
		if c.configReaders[object].Delete(pool).Len() == 0 {
			delete(c.configReaders, object)
		}
	}
	t.followed, t.changed, t.read = wanted, t.changed.Intersection(wanted), maps.Clone(t.read)
	maps.DeleteFunc(t.read, func(id string, _ snapshot.Config) bool { return reads[id].Name == "" })
}

// readConfig follows each object before it reads it, so that no change falls between the two.
func (p *pass) readConfig(ctx context.Context) (err error) {
	t, reads := &p.tracked.config, p.decision.Config
	tracks := p.observed.Entry != nil && p.observed.Entry.TrackConfig
	var changed sets.Set[config.Object]
	next := map[string]snapshot.Config{}
	p.locked(func() {
		if p.Controller.tracked[p.key] == p.tracked {
			p.followConfig(p.key, reads, false)
		}
		changed, t.changed = t.changed, sets.New[config.Object]()
		maps.Copy(next, t.read)
	})
	// What has changed is forgotten, so that a later question about it, or a failure here, has it read.
	maps.DeleteFunc(next, func(_ string, known snapshot.Config) bool {
		return changed.Has(objectOf(p.key, known.Read)) || (tracks && known.Key == "")
	})
	for _, id := range slices.Sorted(maps.Keys(reads)) {
		if _, known := next[id]; known {
			continue
		}
		var found snapshot.Config
		found, err = p.configs.Read(ctx, p.key.Namespace, reads[id], tracks)
		if err != nil {
			break
		}
		next[id] = found
	}
	p.locked(func() { t.read = next })
	return err
}

// saveCopy takes a refusal for an answer, which the next decision acts on.
func (p *pass) saveCopy(ctx context.Context, save rollout.SaveCopy) error {
	pin, t := save.Pin, &p.tracked.config
	err := config.Copier{Client: p.Client, Namespace: p.key.Namespace, Inherited: p.inheritance().ForOthers()}.Save(ctx, pin)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	t.changed.Insert(objectOf(p.key, revision.Original(pin)), objectOf(p.key, revision.Copy(pin)))
	p.enqueue(p.key)
	refused := map[string]rollout.Refusal{}
	maps.Copy(refused, t.refused)
	delete(refused, revision.Copy(pin).Object())
	t.refused = refused
	switch {
	case kube.Refused(err):
		refused[revision.Copy(pin).Object()] = rollout.Refusal{At: time.Now(), Retry: save.Retry, Why: fmt.Sprintf(
			"the API server refuses our copy of %s %s (%s): allow the copy, or set pin.config to false",
			pin.Kind, pin.Name, clip.To(clip.Line(revision.TeamsNames(err.Error())), 600))}
		return kube.ErrChanged
	case err != nil:
		return fmt.Errorf("copying %s %s: %w", pin.Kind, p.at(pin.Name), err)
	}
	return nil
}

func (p *pass) deleteCopy(ctx context.Context, action rollout.DeleteCopy) error {
	object := objectOf(p.key, revision.Copy(action.Pin))
	defer p.locked(func() { p.configChanged(object) })
	return config.Delete(ctx, p.Client, object)
}

func (p *pass) readImages(ctx context.Context) error {
	row := p.decision.Booted
	sandbox, err := p.Client.Find(ctx, agentsandbox.Sandbox, row.Namespace, row.Name)
	var pod corev1.Pod
	if sandbox != nil {
		err = p.Client.Get(ctx, row.Key(), &pod)
	}
	switch {
	case client.IgnoreNotFound(err) != nil:
		return fmt.Errorf("reading which images Sandbox %s runs: %w", row.Key(), err)
	case pod.UID == "":
		return kube.ErrChanged
	}
	booted := rollout.Booted{UID: row.UID, Images: revision.BootedBy(&pod, tree.Object(sandbox.Object, "spec"))}
	p.locked(func() { p.tracked.booted = booted })
	return nil
}

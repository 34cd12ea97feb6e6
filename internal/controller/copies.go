package controller

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/cache"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/config"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// sweepInterval is how often the caches are asked which copies are still named. That makes no request.
const sweepInterval = 5 * time.Second

func (c *Controller) noteCopy(object config.Object, exists bool) {
	if _, known := c.copies[object]; !exists {
		delete(c.copies, object)
	} else if !known {
		c.copies[object] = rollout.CopyUse{Since: time.Now()}
	}
}

// sweepCopies deletes those that no template, record or Sandbox has named for a while.
func (c *Controller) sweepCopies(ctx context.Context) {
	var unused []config.Object
	c.locked(func() { unused = c.unusedCopies(time.Now()) })
	for _, object := range unused {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		err := config.Delete(ctx, c.Client, object)
		cancel()
		if err != nil && c.ctx.Err() == nil {
			c.Log.Warn("will try again", "error", err.Error())
		}
		c.locked(func() {
			// One that could not be deleted waits as long as a new one.
			c.noteCopy(object, false)
			c.noteCopy(object, err != nil)
		})
	}
}

func (c *Controller) unusedCopies(now time.Time) (unused []config.Object) {
	if len(c.copies) == 0 {
		return nil
	}
	named, unknown := sets.New[config.Object](), sets.New[string]()
	for _, template := range c.cache.Templates.All() {
		named.Insert(copiesIn(template.Namespace, template.Copies)...)
	}
	for pool, t := range c.tracked {
		if t.recordError != "" {
			unknown.Insert(pool.Namespace)
		}
		for _, known := range c.recordOf(pool, t).Restorable() {
			for _, pin := range known.Pins {
				named.Insert(objectOf(pool, revision.Copy(pin)))
			}
		}
	}
	for object, use := range c.copies {
		namespace := object.Namespace
		readable := c.serves(namespace) && c.loadedIn(namespace) && c.cache.Unreadable(namespace)+c.unavailable == ""
		switch {
		case !readable || unknown.Has(namespace):
			use.Since = now
		case named.Has(object) || c.cache.Sandboxes.Has(cache.ByCopy, key{Namespace: namespace, Name: object.Kind + "/" + object.Name}):
			use = rollout.CopyUse{Named: true, Since: now}
		case use.MayDelete(now):
			unused = append(unused, object)
		}
		c.copies[object] = use
	}
	return unused
}

// copiesIn reads what revision.CopiesIn has found.
func copiesIn(namespace, list string) (copies []config.Object) {
	for item := range strings.FieldsSeq(list) {
		kind, name, _ := strings.Cut(item, "/")
		copies = append(copies, config.Object{Kind: kind, Namespace: namespace, Name: name})
	}
	return copies
}

// handBackCopies ends a clean-up. A copy that a template or a Sandbox still names stays without our marks, and any other goes.
func handBackCopies(ctx context.Context, options Options) (errs error) {
	byNamespace := map[string][]config.Object{}
	for _, namespace := range options.Scope.Namespaces() {
		for _, kind := range config.Kinds {
			copies, _, err := config.Watch{Client: options.Client, Kind: kind, Namespace: namespace}.Copies(ctx)
			errs = errors.Join(errs, err)
			for _, object := range copies {
				byNamespace[object.Namespace] = append(byNamespace[object.Namespace], object)
			}
		}
	}
	for namespace, copies := range byNamespace {
		errs = errors.Join(errs, handBackCopiesIn(ctx, options, namespace, copies))
	}
	return errs
}

func handBackCopiesIn(ctx context.Context, options Options, namespace string, copies []config.Object) (errs error) {
	c, named := options.Client, sets.New[config.Object]()
	for _, kind := range []schema.GroupVersionKind{agentsandbox.Template, agentsandbox.Sandbox} {
		err := c.Each(ctx, kind, func(object *unstructured.Unstructured) {
			named.Insert(copiesIn(namespace, revision.CopiesIn(tree.Object(object.Object, "spec")))...)
		}, client.InNamespace(namespace))
		if err != nil && !kube.Absent(err) {
			return err
		}
	}
	for _, object := range copies {
		if !named.Has(object) {
			errs = errors.Join(errs, config.Delete(ctx, c, object))
			continue
		}
		found, err := c.Find(ctx, corev1.SchemeGroupVersion.WithKind(object.Kind), namespace, object.Name)
		if found != nil {
			err = managed.HandBackCopy(ctx, c, found)
		}
		errs = errors.Join(errs, err)
	}
	return errs
}

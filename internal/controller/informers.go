package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// unreadableAfter is how long an informer may fail before the locks that rest on it close. A short outage moves none.
const unreadableAfter = 30 * time.Second

// neverResync is not 0, because an informer would then wait on a global channel, which stops the clock of testing/synctest.
const neverResync = 100 * 365 * 24 * time.Hour

// source is the state of one informer.
type source struct {
	kind schema.GroupVersionKind
	// only is the namespace of one that is for that alone. It is late if the other namespaces
	// do not wait for it: the operator was at work before it started, or its first list has failed.
	only string
	late bool
	// leftOut lists the namespaces that one for all is not for, and isLeftOut asks about one. Both may be nil.
	leftOut   func() sets.Set[string]
	isLeftOut func(namespace string) bool

	synced bool
	// absent is true while the kind's CRD is missing.
	absent       bool
	failingSince time.Time
	unreadable   string
}

// covers reports whether the pools of a namespace rest on the informer.
func (s *source) covers(namespace string) bool {
	return s.only == namespace || (s.only == "" && (s.isLeftOut == nil || !s.isLeftOut(namespace)))
}

// pending is true until the informer's cache is filled, if there is anything to fill it from.
func (s *source) pending() bool { return !s.synced && !s.absent }

// cached lets an informer's store hold a row in place of its object.
type cached[R row] struct{ row R }

func (cached[R]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (c cached[R]) DeepCopyObject() runtime.Object { return c }

func (c cached[R]) GetObjectMeta() metav1.Object {
	meta := c.row.Metadata()
	return &metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, ResourceVersion: meta.ResourceVersion()}
}

// startInformers starts all but those of Sandboxes and claims, which wait until it is known which namespaces are ours.
func (c *Controller) startInformers() {
	feed(c, c.namespaces, &source{kind: snapshot.NamespaceKind})
	for _, namespace := range c.Scope.Namespaces() {
		in := client.InNamespace(namespace)
		feed(c, c.rollouts, &source{kind: v1alpha1.PoolRolloutKind, only: namespace}, in)
		feed(c, c.records, &source{kind: store.Kind, only: namespace}, in, client.HasLabels{v1alpha1.RecordLabel})
	}
	if c.module == rollout.Running {
		feed(c, c.configMaps, &source{kind: snapshot.ConfigMapKind},
			client.InNamespace(c.Namespace), client.MatchingLabels(v1alpha1.ModuleLabels()))
	}
}

// options keeps the API server from sending what is left out.
func (s *source) options(given []client.ListOption) []client.ListOption {
	if s.leftOut == nil || len(s.leftOut()) == 0 {
		return given
	}
	var terms []fields.Selector
	for _, namespace := range sets.List(s.leftOut()) {
		terms = append(terms, fields.OneTermNotEqualSelector("metadata.namespace", namespace))
	}
	return append(slices.Clip(given), client.MatchingFieldsSelector{Selector: fields.AndSelectors(terms...)})
}

// feed fills a cache from an informer.
func feed[R row](c *Controller, into *rows[R], s *source, options ...client.ListOption) {
	inform(c.ctx, c, s, into.rowOf, nil, func(before, after R) {
		var none R
		if after == none {
			into.seenGone(before.Metadata().Key())
		} else {
			into.seen(after)
		}
	}, options...)
}

// inform runs an informer that keeps rows. It calls changed under the mutex, with a zero R for what does not exist.
func inform[R row](ctx context.Context, c *Controller, s *source, rowOf func(*unstructured.Unstructured) R,
	indexes cache.Indexers, changed func(before, after R), options ...client.ListOption,
) cache.Indexer {
	c.sources = append(c.sources, s)
	informer := cache.NewSharedIndexInformer(&cache.ListWatch{
		ListFunc: func(metav1.ListOptions) (runtime.Object, error) { return list(ctx, c, s, rowOf, s.options(options)) },
		WatchFunc: func(raw metav1.ListOptions) (watch.Interface, error) {
			stream, err := c.Client.Watch(ctx, kube.List(s.kind), append([]client.ListOption{&client.ListOptions{Raw: &raw}}, s.options(options)...)...)
			if c.noteAttempt(s, err); err != nil || s.leftOut == nil {
				return stream, err
			}
			// A namespace that leaves is sent until the next watch.
			return watch.Filter(stream, func(event watch.Event) (watch.Event, bool) {
				object, ok := event.Object.(*unstructured.Unstructured)
				return event, !ok || !s.isLeftOut(object.GetNamespace())
			}), nil
		},
	}, &unstructured.Unstructured{}, neverResync, indexes)

	unwrap := func(object any) (found R) {
		if last, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = last.Obj
		}
		if object, ok := object.(cached[R]); ok {
			found = object.row
		}
		return found
	}
	handle := func(before, after any) { c.locked(func() { changed(unwrap(before), unwrap(after)) }) }
	// These fail only on an informer that has been started.
	_ = informer.SetTransform(func(object any) (any, error) {
		if object, ok := object.(*unstructured.Unstructured); ok {
			return cached[R]{rowOf(object)}, nil
		}
		return object, nil
	})
	_ = informer.SetWatchErrorHandler(func(*cache.Reflector, error) {})
	handler, _ := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(after any) { handle(nil, after) }, UpdateFunc: handle, DeleteFunc: func(before any) { handle(before, nil) },
	})
	go informer.Run(ctx.Done())
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
			c.locked(func() {
				// A shard that starts has two informers for each namespace, and nothing to decide before the last.
				s.synced = true
				if s.only == "" || c.loadedIn(s.only) || (!s.late && c.loaded()) {
					c.everythingChanged()
					c.wakeSharding()
				}
			})
		}
	}()
	return informer.GetIndexer()
}

// list reads a page at a time and keeps only its rows, where an informer would hold every whole object at once.
// It retries by itself, because the informer's back-off would grow to a minute, and no pool rolls meanwhile.
func list[R row](ctx context.Context, c *Controller, s *source, rowOf func(*unstructured.Unstructured) R, options []client.ListOption) (runtime.Object, error) {
	for wait := time.Second; ; wait = min(2*wait, 4*time.Second) {
		all := &internalversion.List{}
		var err error
		done := c.awaitTurn(ctx, s)
		all.ResourceVersion, err = c.Client.EachAsOf(ctx, s.kind, func(object *unstructured.Unstructured) {
			all.Items = append(all.Items, cached[R]{rowOf(object)})
		}, options...)
		done()
		c.locked(func() {
			if absent := kube.Absent(err); absent != s.absent {
				s.absent = absent
				c.everythingChanged()
			}
		})
		if err == nil {
			return all, nil
		}
		c.noteAttempt(s, err)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait):
		}
	}
}

// awaitTurn holds back the list of one namespace while others run. A list that hangs gives up its place to the next.
func (c *Controller) awaitTurn(ctx context.Context, s *source) (done func()) {
	if s.only == "" || c.listing.Acquire(ctx, 1) != nil {
		return func() {}
	}
	done = sync.OnceFunc(func() { c.listing.Release(1) })
	time.AfterFunc(requestTimeout, done)
	return done
}

// noteAttempt takes the outcome of a list that failed, or of any watch request.
func (c *Controller) noteAttempt(s *source, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	was := s.unreadable
	switch {
	case errors.Is(err, context.Canceled):
	case err == nil || kube.Absent(err):
		s.failingSince, s.unreadable = time.Time{}, ""
	case s.failingSince.IsZero():
		s.failingSince = time.Now()
		c.Log.Warn("will try again", "watching", s.kind.Kind, "error", err.Error())
		if s.only != "" && !s.synced && !s.late {
			s.late = true
			c.everythingChanged()
		}
	case was == "" && time.Since(s.failingSince) > unreadableAfter:
		s.unreadable = clip.To(fmt.Sprintf("the operator cannot watch %s objects: %v", s.kind.Kind, err), 1000)
		c.Log.Error("locks are closed until this is fixed", "namespace", cmp.Or(s.only, "all"), "error", s.unreadable)
	}
	if s.unreadable != was {
		c.everythingChanged()
	}
}

// loaded reports whether the caches that the operator started with have been filled.
func (c *Controller) loaded() bool { return c.loadedIn("") }

// loadedIn also asks for those of a namespace that has come to it since.
func (c *Controller) loadedIn(namespace string) bool {
	return c.settings != nil && c.informed && !slices.ContainsFunc(c.sources, func(s *source) bool {
		return s.pending() && (!s.late || s.only == namespace)
	})
}

// outages returns why a cache cannot be trusted, and why agent-sandbox cannot be asked at all. Either may be empty.
func (c *Controller) outages() (unreadable, unavailable string) {
	return c.outagesIn(metav1.NamespaceAll)
}

// outagesIn leaves out the caches that a namespace's pools do not rest on.
func (c *Controller) outagesIn(namespace string) (unreadable, unavailable string) {
	unavailable = c.unavailable
	for _, s := range c.sources {
		if s.unreadable != "" && (namespace == metav1.NamespaceAll || s.covers(namespace)) {
			unreadable = cmp.Or(unreadable, s.unreadable)
		}
		if s.absent && s.kind == agentsandbox.Sandbox && unavailable == "" {
			unavailable = missingCRD(s.kind)
		}
	}
	return unreadable, unavailable
}

func missingCRD(kind schema.GroupVersionKind) string {
	return fmt.Sprintf("the CRD for %s (%s) is missing: install agent-sandbox with its extensions", kind.Kind, kind.GroupVersion())
}

// WhyAbsent words the lack of one of agent-sandbox's kinds.
func WhyAbsent(c *kube.Client, kind schema.GroupVersionKind) string {
	mappings, _ := c.RESTMapper().RESTMappings(kind.GroupKind()) // No mapping is the other answer.
	var versions []string
	for _, mapping := range mappings {
		if version := mapping.GroupVersionKind.Version; version != kind.Version {
			versions = append(versions, version)
		}
	}
	if len(versions) == 0 {
		return missingCRD(kind)
	}
	return fmt.Sprintf("agent-sandbox serves %s only as %s, and %s is needed: install agent-sandbox v0.5.0 or later", kind.Kind, strings.Join(versions, ", "), kind.Version)
}

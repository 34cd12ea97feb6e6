package cache

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
)

// neverResync is not 0, because an informer would then wait on a global channel, which stops the clock of testing/synctest.
const neverResync = 100 * 365 * 24 * time.Hour

// listBackoff is in place of the informer's own, which would grow to a minute. No pool rolls meanwhile.
var listBackoff = wait.Backoff{Duration: time.Second, Factor: 2, Cap: 4 * time.Second, Steps: math.MaxInt}

// informer says what one is for, and how it is doing.
type informer struct {
	kind    schema.GroupVersionKind
	options []client.ListOption
	// only is the namespace of one that is for that alone. It is late if the other namespaces
	// do not wait for it: the operator was at work before it started, or its first list has failed.
	only string
	late bool
	// leavesOut is true for one that is for all namespaces but those that are apart.
	leavesOut bool

	synced bool
	// absent is true while the kind's CRD is missing.
	absent       bool
	failingSince time.Time
	unreadable   string
}

// cached lets an informer's store hold a row in place of its object.
type cached[R Row] struct{ row R }

func (cached[R]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (c cached[R]) DeepCopyObject() runtime.Object { return c }

func (c cached[R]) GetObjectMeta() metav1.Object {
	meta := c.row.Metadata()
	return &metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, ResourceVersion: meta.ResourceVersion()}
}

// unwrap returns the row of what an informer hands out, or nil.
func unwrap[R Row](object any) R {
	if last, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		object = last.Obj
	}
	wrapped, _ := object.(cached[R])
	return wrapped.row
}

// listOptions also keeps the API server from sending what is left out.
func (c *Cluster) listOptions(i *informer) []client.ListOption {
	options := append([]client.ListOption{client.InNamespace(i.only)}, i.options...)
	var terms []fields.Selector
	for namespace := range c.Sandboxes.parts.Range {
		if i.leavesOut && namespace != theRest {
			terms = append(terms, fields.OneTermNotEqualSelector("metadata.namespace", namespace.(string)))
		}
	}
	if len(terms) == 0 {
		return options
	}
	return append(options, client.MatchingFieldsSelector{Selector: fields.AndSelectors(terms...)})
}

// run starts an informer that keeps a store's kind of rows. It calls changed under the mutex.
func run[R Row](ctx context.Context, c *Cluster, like *Store[R], i informer, changed func(at key, before, after R)) toolscache.Indexer {
	i.kind = like.kind
	c.informers = append(c.informers, &i)
	shared := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListFunc:  func(metav1.ListOptions) (runtime.Object, error) { return list(ctx, c, &i, like.rowOf) },
		WatchFunc: func(raw metav1.ListOptions) (watch.Interface, error) { return c.watch(ctx, &i, raw) },
	}, &unstructured.Unstructured{}, neverResync, like.indexers)

	handle := func(was, is any) {
		before, after := unwrap[R](was), unwrap[R](is)
		c.locked(func() { changed(cmp.Or(after, before).Metadata().Key(), before, after) })
	}
	// These fail only on an informer that has been started.
	_ = shared.SetTransform(func(object any) (any, error) {
		if object, ok := object.(*unstructured.Unstructured); ok {
			return cached[R]{like.rowOf(object)}, nil
		}
		return object, nil
	})
	_ = shared.SetWatchErrorHandler(func(*toolscache.Reflector, error) {})
	handler, _ := shared.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(after any) { handle(nil, after) }, UpdateFunc: handle, DeleteFunc: func(before any) { handle(before, nil) },
	})
	go shared.Run(ctx.Done())
	go func() {
		if toolscache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
			c.noteSynced(&i)
		}
	}()
	return shared.GetIndexer()
}

func (c *Cluster) watch(ctx context.Context, i *informer, raw metav1.ListOptions) (watch.Interface, error) {
	stream, err := c.Client.Watch(ctx, kube.List(i.kind), append(c.listOptions(i), &client.ListOptions{Raw: &raw})...)
	c.noteAttempt(i, err)
	if err != nil || !i.leavesOut {
		return stream, err
	}
	// A namespace that leaves is sent until the next watch.
	return watch.Filter(stream, func(event watch.Event) (watch.Event, bool) {
		object, ok := event.Object.(*unstructured.Unstructured)
		return event, !ok || !c.IsApart(object.GetNamespace())
	}), nil
}

// list reads a page at a time and keeps only its rows, where an informer would hold every whole object at once.
// It fails only with the context.
func list[R Row](ctx context.Context, c *Cluster, i *informer, rowOf func(*unstructured.Unstructured) R) (runtime.Object, error) {
	all := &internalversion.List{}
	keep := func(object *unstructured.Unstructured) { all.Items = append(all.Items, cached[R]{rowOf(object)}) }
	return all, listBackoff.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		all.Items = nil
		release := c.acquireListing(ctx, i)
		version, err := c.Client.EachAsOf(ctx, i.kind, keep, c.listOptions(i)...)
		release()
		all.ResourceVersion = version
		c.noteList(i, err)
		return err == nil, nil
	})
}

// acquireListing holds back the list of one namespace while others run. A list that hangs gives up its place to the next.
func (c *Cluster) acquireListing(ctx context.Context, i *informer) (release func()) {
	release = func() {}
	if i.only == "" {
		return release
	}
	if err := c.listing.Acquire(ctx, 1); err == nil {
		release = sync.OnceFunc(func() { c.listing.Release(1) })
		time.AfterFunc(requestTimeout, release)
	}
	return release
}

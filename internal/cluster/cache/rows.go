package cache

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// confirmAfter is how long a watch may take to show an object that we have read, before it is read again.
// One that was created and deleted between two snapshots would otherwise stay for ever.
const confirmAfter = 5 * time.Second

// Row is one of package snapshot's rows. It is nil for an object that does not exist.
type Row interface {
	*snapshot.Template | *snapshot.Pool | *snapshot.Lock | *snapshot.Rollout | *snapshot.Record |
		*snapshot.Namespace | *snapshot.ConfigMap | *snapshot.Sandbox | *snapshot.Claim | *snapshot.Policy | *snapshot.Binding
	Metadata() *snapshot.Meta
}

// Rows caches one kind. A watch lags, so our own reads and writes go in too, and the
// highest resourceVersion wins: no decision rests on anything older than the one before.
type Rows[R Row] struct {
	*Store[R]
	// Read asks the API server for one row.
	Read func(context.Context, key) (R, error)

	cluster *Cluster
	// watched holds what the watch has last shown.
	watched map[key]R
	// gone holds the last row of each object that we know to be deleted, until the watch does.
	gone map[key]R
}

func newRows[R Row](c *Cluster, kind schema.GroupVersionKind, rowOf func(*unstructured.Unstructured) R, by indexes[R]) *Rows[R] {
	return &Rows[R]{
		Store: newStore(kind, rowOf, by), cluster: c, watched: map[key]R{}, gone: map[key]R{},
		Read: func(ctx context.Context, at key) (R, error) {
			object, err := c.Client.Find(ctx, kind, at.Namespace, at.Name)
			if object != nil {
				return rowOf(object), nil
			}
			if kube.Absent(err) {
				err = nil
			}
			return nil, err
		},
	}
}

// Of returns a pool's rows, in the order of their names.
func (r *Rows[R]) Of(pool key) []R {
	rows := r.Store.Of(pool)
	slices.SortFunc(rows, func(a, b R) int { return cmp.Compare(a.Metadata().Name, b.Metadata().Name) })
	return rows
}

// Keys returns those of all rows.
func (r *Rows[R]) Keys() (keys []fleet.Key) {
	for _, row := range r.All() {
		keys = append(keys, row.Metadata().Key())
	}
	return keys
}

// Watch starts an informer. Given a namespace, it is for that alone, and no other rests on it.
func (r *Rows[R]) Watch(namespace string, options ...client.ListOption) {
	run(r.cluster.ctx, r.cluster, r.Store, informer{only: namespace, options: options}, func(at key, _, after R) {
		if after == nil {
			r.seenGone(at)
		} else {
			r.seen(after)
		}
	})
}

// Replace takes a hook's whole snapshot.
func (r *Rows[R]) Replace(all []R) {
	present := make(map[key]bool, len(all))
	for _, next := range all {
		if meta := next.Metadata(); r.cluster.Scope.Contains(meta.Namespace) {
			present[meta.Key()] = true
			r.seen(next)
		}
	}
	for at := range r.watched {
		if !present[at] {
			r.seenGone(at)
		}
	}
}

// Put takes the answer to a read or write of ours. It takes the mutex itself.
func (r *Rows[R]) Put(next R) {
	at := next.Metadata().Key()
	r.cluster.locked(func() {
		r.set(at, next)
		if !r.confirmed(at) {
			r.confirmLater(at)
		}
	})
}

// Remove notes that an object no longer exists, unless a newer row has come in since the given one. It takes the mutex itself.
func (r *Rows[R]) Remove(last R) {
	at := last.Metadata().Key()
	r.cluster.locked(func() {
		if r.Get(at) != last {
			return
		}
		if r.watched[at] != nil {
			r.gone[at] = last
		}
		r.set(at, nil)
	})
}

// Refresh reads an object from the API server.
func (r *Rows[R]) Refresh(ctx context.Context, at key) error {
	last := r.Get(at)
	found, err := r.Read(ctx, at)
	switch {
	case err != nil:
	case found != nil:
		r.Put(found)
	case last != nil:
		r.Remove(last)
	}
	return err
}

// Written takes the outcome of a write, and returns its error. After a lost race it reads what won.
func (r *Rows[R]) Written(ctx context.Context, object *unstructured.Unstructured, err error) error {
	switch {
	case err == nil:
		r.Put(r.rowOf(object))
	case kube.Raced(err):
		return cmp.Or(r.Refresh(ctx, client.ObjectKeyFromObject(object)), err)
	}
	return err
}

// Patch sends a merge patch.
func (r *Rows[R]) Patch(ctx context.Context, object *unstructured.Unstructured, patch any) error {
	return r.Written(ctx, object, r.cluster.Client.Patch(ctx, object, kube.MergePatch(patch), kube.Owner))
}

// Delete deletes an object, unless another has taken its name.
func (r *Rows[R]) Delete(ctx context.Context, last R) error {
	meta := last.Metadata()
	err := r.cluster.Client.Delete(ctx, kube.ObjectOf(r.kind, meta), client.Preconditions{UID: new(types.UID(meta.UID))})
	if err != nil && !kube.Raced(err) {
		return fmt.Errorf("deleting %s %s: %w", r.kind.Kind, meta.Key(), err)
	}
	// After a conflict it may still be there, and what follows rests on its being gone.
	return cmp.Or(r.Refresh(ctx, meta.Key()), client.IgnoreNotFound(err))
}

func sameObject[R Row](a, b R) bool {
	return a != nil && b != nil && a.Metadata().UID == b.Metadata().UID
}

func noNewer[R Row](a, b R) bool {
	return a != nil && b != nil && a.Metadata().Version <= b.Metadata().Version
}

func (r *Rows[R]) set(at key, next R) {
	last := r.Get(at)
	if last == next || noNewer(next, last) {
		return
	}
	// Every row has a key.
	if next == nil {
		_ = r.part(theRest).Delete(cached[R]{last})
	} else {
		_ = r.part(theRest).Update(cached[R]{next})
	}
	r.OnChange(at, last, next)
}

// seen takes a row from the watch.
func (r *Rows[R]) seen(next R) {
	at := next.Metadata().Key()
	r.watched[at] = next
	if gone := r.gone[at]; sameObject(next, gone) && noNewer(next, gone) {
		return
	}
	delete(r.gone, at)
	r.set(at, next)
}

// seenGone takes a deletion from the watch.
func (r *Rows[R]) seenGone(at key) {
	last, current := r.watched[at], r.Get(at)
	delete(r.watched, at)
	if sameObject(r.gone[at], last) {
		delete(r.gone, at)
	}
	if sameObject(current, last) || noNewer(current, last) {
		r.set(at, nil)
	}
}

func (r *Rows[R]) confirmed(at key) bool {
	current := r.Get(at)
	return current == nil || sameObject(current, r.watched[at])
}

func (r *Rows[R]) confirmLater(at key) {
	time.AfterFunc(confirmAfter, func() {
		ctx, cancel := context.WithTimeout(r.cluster.ctx, requestTimeout)
		defer cancel()
		var confirmed bool
		r.cluster.locked(func() { confirmed = r.confirmed(at) })
		if confirmed || ctx.Err() != nil {
			return
		}
		if err := r.Refresh(ctx, at); err != nil {
			r.confirmLater(at)
		}
	})
}

package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// confirmAfter is how long a watch may take to show an object that we have read, before it is read again.
// One that was created and deleted between two snapshots would otherwise stay for ever.
const confirmAfter = 5 * time.Second

// row is a pointer to one of package snapshot's rows.
type row interface {
	comparable
	Metadata() *snapshot.Meta
}

// rows caches one kind. A watch lags, so our own reads and writes go in too, and the
// highest resourceVersion wins: no decision rests on anything older than the one before.
type rows[R row] struct {
	controller *Controller
	// find reads an object, and returns the zero R if there is none.
	find    func(context.Context, key) (R, error)
	rowOf   func(*unstructured.Unstructured) R
	changed func(at key, before, after R)

	current, watched map[key]R
	// gone holds the last row of each object that we know to be deleted, until the watch does.
	gone map[key]R
}

func newRows[R row](c *Controller, kind schema.GroupVersionKind, rowOf func(*unstructured.Unstructured) R, changed func(key, R, R)) *rows[R] {
	return &rows[R]{
		controller: c, rowOf: rowOf, changed: changed, current: map[key]R{}, watched: map[key]R{}, gone: map[key]R{},
		find: func(ctx context.Context, at key) (found R, err error) {
			object, err := c.Client.Find(ctx, kind, at.Namespace, at.Name)
			if object != nil {
				return rowOf(object), nil
			}
			if kube.Absent(err) {
				err = nil
			}
			return found, err
		},
	}
}

func (r *rows[R]) get(at key) R { return r.current[at] }

func (r *rows[R]) set(at key, next R) {
	var none R
	last := r.current[at]
	if last != none && next != none && next.Metadata().Version <= last.Metadata().Version {
		return
	}
	if r.current[at] = next; next == none {
		delete(r.current, at)
	}
	if last != next {
		r.changed(at, last, next)
	}
}

// seen takes a row from the watch.
func (r *rows[R]) seen(next R) {
	meta := next.Metadata()
	at := meta.Key()
	r.watched[at] = next
	if gone, ok := r.gone[at]; ok && gone.Metadata().UID == meta.UID && meta.Version <= gone.Metadata().Version {
		return
	}
	delete(r.gone, at)
	r.set(at, next)
}

// seenGone takes a deletion from the watch.
func (r *rows[R]) seenGone(at key) {
	var none R
	last, current := r.watched[at], r.current[at]
	delete(r.watched, at)
	if last == none {
		return
	}
	if gone, ok := r.gone[at]; ok && gone.Metadata().UID == last.Metadata().UID {
		delete(r.gone, at)
	}
	if current != none && (current.Metadata().UID == last.Metadata().UID || current.Metadata().Version <= last.Metadata().Version) {
		r.set(at, none)
	}
}

// replace takes a hook's whole snapshot.
func (r *rows[R]) replace(all []R) {
	present := make(map[key]bool, len(all))
	for _, next := range all {
		if meta := next.Metadata(); r.controller.Scope.Contains(meta.Namespace) {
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

// put takes the answer to a read or write of ours. Like the methods below, it takes the mutex.
func (r *rows[R]) put(next R) {
	at := next.Metadata().Key()
	r.controller.locked(func() {
		if r.set(at, next); !r.confirmed(at) {
			time.AfterFunc(confirmAfter, func() { r.confirm(at) })
		}
	})
}

// remove notes that an object no longer exists, unless a newer row has come in since the given one.
func (r *rows[R]) remove(last R) {
	var none R
	if last == none {
		return
	}
	at := last.Metadata().Key()
	r.controller.locked(func() {
		if r.current[at] != last {
			return
		}
		if r.watched[at] != none {
			r.gone[at] = last
		}
		r.set(at, none)
	})
}

// refresh reads an object from the API server.
func (r *rows[R]) refresh(ctx context.Context, at key) error {
	var none, last R
	r.controller.locked(func() { last = r.current[at] })
	found, err := r.find(ctx, at)
	switch {
	case err != nil:
	case found == none:
		r.remove(last)
	default:
		r.put(found)
	}
	return err
}

func (r *rows[R]) confirmed(at key) bool {
	var none R
	current, watched := r.current[at], r.watched[at]
	return current == none || (watched != none && watched.Metadata().UID == current.Metadata().UID)
}

func (r *rows[R]) confirm(at key) {
	var confirmed bool
	r.controller.locked(func() { confirmed = r.confirmed(at) })
	if confirmed || r.controller.ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(r.controller.ctx, requestTimeout)
	defer cancel()
	if r.refresh(ctx, at) != nil {
		time.AfterFunc(confirmAfter, func() { r.confirm(at) })
	}
}

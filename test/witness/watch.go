// Package witness watches the API server through a test, and then replays what
// happened against the promises. It shares no judgement with the operator.
//
// All kinds are in one etcd, so resource versions put every event in its true order.
package witness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

var kinds = []schema.GroupVersionKind{agentsandbox.Sandbox, agentsandbox.Template, agentsandbox.Pool, snapshot.SecretKind, v1alpha1.PoolRolloutKind}

// Event is one change of one object.
type Event struct {
	Version uint64
	// At is when the witness heard of it.
	At      time.Time
	Deleted bool
	Object  *unstructured.Unstructured
}

// gap is a stretch of versions in which a watch was broken, and events may be missing.
type gap struct{ from, to uint64 }

type source struct {
	kind      schema.GroupVersionKind
	namespace string
}

// Witness watches some namespaces.
type Witness struct {
	client *kube.Client

	mutex   sync.Mutex
	events  []Event
	gaps    []gap
	objects map[source]map[string]*unstructured.Unstructured
	changed chan struct{}
}

// New returns a witness that watches nothing yet.
func New(c *kube.Client) *Witness {
	return &Witness{client: c, objects: map[source]map[string]*unstructured.Unstructured{}, changed: make(chan struct{})}
}

// Watch follows a namespace until the context ends.
func (w *Witness) Watch(ctx context.Context, namespace string) error {
	for _, kind := range kinds {
		from := source{kind, namespace}
		version, err := w.list(ctx, from, 0)
		if err != nil {
			return err
		}
		go w.follow(ctx, from, version)
	}
	return nil
}

func versionOf(object interface{ GetResourceVersion() string }) uint64 {
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return version
}

func (w *Witness) list(ctx context.Context, from source, since uint64) (uint64, error) {
	list := kube.List(from.kind)
	if err := w.client.List(ctx, list, client.InNamespace(from.namespace)); err != nil {
		return since, err
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	gone := maps.Clone(w.objects[from])
	if gone == nil {
		w.objects[from] = map[string]*unstructured.Unstructured{}
	} else {
		w.gaps = append(w.gaps, gap{since, versionOf(list)})
	}
	for i := range list.Items {
		if object := &list.Items[i]; versionOf(object) > since {
			w.record(from, Event{Version: versionOf(object), Object: object})
		}
		delete(gone, list.Items[i].GetName())
	}
	for _, object := range gone {
		w.record(from, Event{Version: versionOf(list), Object: object, Deleted: true})
	}
	return versionOf(list), nil
}

func (w *Witness) follow(ctx context.Context, from source, version uint64) {
	for ctx.Err() == nil {
		options := &client.ListOptions{Namespace: from.namespace, Raw: &metav1.ListOptions{ResourceVersion: strconv.FormatUint(version, 10)}}
		stream, err := w.client.Watch(ctx, kube.List(from.kind), options)
		if err != nil {
			time.Sleep(100 * time.Millisecond)
			continue
		}
		for event := range stream.ResultChan() {
			object, ok := event.Object.(*unstructured.Unstructured)
			if !ok || event.Type == watch.Error {
				// If the list fails too, the next watch fails again.
				version, _ = w.list(ctx, from, version)
				break
			}
			version = versionOf(object)
			w.mutex.Lock()
			w.record(from, Event{Version: version, Object: object, Deleted: event.Type == watch.Deleted})
			w.mutex.Unlock()
		}
		stream.Stop()
	}
}

func (w *Witness) record(from source, event Event) {
	event.At = time.Now()
	event.Object.SetManagedFields(nil)
	w.events = append(w.events, event)
	if w.objects[from][event.Object.GetName()] = event.Object; event.Deleted {
		delete(w.objects[from], event.Object.GetName())
	}
	close(w.changed)
	w.changed = make(chan struct{})
}

// Get returns the latest state of an object, or nil. It must not be changed.
func (w *Witness) Get(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.objects[source{kind, namespace}][name]
}

// All returns the latest state of a kind in a namespace, by name.
func (w *Witness) All(kind schema.GroupVersionKind, namespace string) []*unstructured.Unstructured {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.SortedFunc(maps.Values(w.objects[source{kind, namespace}]), func(a, b *unstructured.Unstructured) int {
		return strings.Compare(a.GetName(), b.GetName())
	})
}

// Await checks a condition after each event until it holds.
func (w *Witness) Await(ctx context.Context, holds func() bool) error {
	for {
		w.mutex.Lock()
		changed := w.changed
		w.mutex.Unlock()
		if holds() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// CatchUp waits until every watch has seen all that happened before the call, and returns that version.
func (w *Witness) CatchUp(ctx context.Context) (upTo uint64, err error) {
	w.mutex.Lock()
	sources := slices.Collect(maps.Keys(w.objects))
	for _, event := range w.events {
		upTo = max(upTo, event.Version)
	}
	w.mutex.Unlock()
	for i, from := range sources {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(from.kind)
		if err := w.client.List(ctx, list, client.InNamespace(from.namespace)); err != nil {
			return 0, err
		}
		if i == 0 {
			upTo = max(upTo, versionOf(list))
		}
		if err := w.Await(ctx, func() bool { return w.hasSeen(from, list) }); err != nil {
			return 0, fmt.Errorf("the watch of %s is behind: %w", from.kind.Kind, err)
		}
	}
	return upTo, nil
}

func (w *Witness) hasSeen(from source, list *metav1.PartialObjectMetadataList) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, event := range slices.Backward(w.events) {
		if event.Version > versionOf(list) && event.Object.GetKind() == from.kind.Kind && event.Object.GetNamespace() == from.namespace {
			return true
		}
	}
	known := w.objects[from]
	return len(known) == len(list.Items) && !slices.ContainsFunc(list.Items, func(item metav1.PartialObjectMetadata) bool {
		return known[item.Name] == nil || versionOf(known[item.Name]) != versionOf(&item)
	})
}

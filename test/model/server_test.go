package model

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

type object = unstructured.Unstructured

type actor string

const (
	byOperator actor = "operator"
	byPerson   actor = "person"
	byCluster  actor = "cluster"
)

// change is one write. Its before is nil for a new object, and its after for one that is gone.
type change struct {
	by            actor
	before, after *object
}

func (c change) object() *object { return cmp.Or(c.after, c.before) }

// server stores objects as the API server does. A stored object is never changed, only replaced.
type server struct {
	// objects is by kind, and sorted by name. No test uses one name in two namespaces.
	objects map[string][]*object
	// log has the change that made resourceVersion n at n-1.
	log     []change
	changed func(change)
}

func (s *server) search(kind, name string) (int, bool) {
	return slices.BinarySearchFunc(s.objects[kind], name, func(o *object, name string) int { return cmp.Compare(o.GetName(), name) })
}

// get returns nil where there is none.
func (s *server) get(kind, name string) *object {
	if i, found := s.search(kind, name); found {
		return s.objects[kind][i]
	}
	return nil
}

func (s *server) all(kind string) []*object { return slices.Clone(s.objects[kind]) }

func (s *server) commit(c change) {
	kind := c.object().GetKind()
	i, _ := s.search(kind, c.object().GetName())
	if c.before != nil {
		s.objects[kind] = slices.Delete(s.objects[kind], i, i+1)
	}
	if c.after != nil {
		c.after.SetResourceVersion(strconv.Itoa(len(s.log) + 1))
		s.objects[kind] = slices.Insert(s.objects[kind], i, c.after)
	}
	s.log = append(s.log, c)
	s.changed(c)
}

func resource(kind string) schema.GroupResource { return schema.GroupResource{Resource: kind} }

// expect returns the stored object, if it has the UID and the resourceVersion. Either may be empty.
func (s *server) expect(kind, name string, uid types.UID, version string) (*object, error) {
	stored := s.get(kind, name)
	if stored == nil {
		return nil, apierrors.NewNotFound(resource(kind), name)
	}
	if (uid != "" && uid != stored.GetUID()) || (version != "" && version != stored.GetResourceVersion()) {
		return nil, apierrors.NewConflict(resource(kind), name, errors.New("the object has been modified"))
	}
	return stored, nil
}

func (s *server) create(by actor, next *object, dryRun bool) (*object, error) {
	if s.get(next.GetKind(), next.GetName()) != nil {
		return nil, apierrors.NewAlreadyExists(resource(next.GetKind()), next.GetName())
	}
	next.SetUID(types.UID(fmt.Sprintf("uid-%05d", len(s.log))))
	next.SetCreationTimestamp(metav1.Now())
	next.SetGeneration(1)
	if !dryRun {
		s.commit(change{by: by, after: next})
	}
	return next, nil
}

// update takes the whole of next, which has the preconditions.
func (s *server) update(by actor, next *object, dryRun bool) (*object, error) {
	stored, err := s.expect(next.GetKind(), next.GetName(), next.GetUID(), next.GetResourceVersion())
	if err != nil {
		return nil, err
	}
	metadata := tree.Object(next.Object, "metadata")
	for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation"} {
		metadata[field] = tree.Object(stored.Object, "metadata")[field]
	}
	if !reflect.DeepEqual(stored.Object["spec"], next.Object["spec"]) {
		next.SetGeneration(stored.GetGeneration() + 1)
		// Only a hand-back writes these here, to say that nobody owns the spec. Now somebody does.
		delete(metadata, "managedFields")
	}
	switch {
	case dryRun || reflect.DeepEqual(stored.Object, next.Object):
	case next.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) == 0:
		s.commit(change{by: by, before: stored})
	default:
		s.commit(change{by, stored, next})
	}
	return next, nil
}

// edit changes a stored object, unless that is nil.
func (s *server) edit(by actor, stored *object, do func(*object)) {
	if stored == nil {
		return
	}
	next := stored.DeepCopy()
	do(next)
	must(s.update(by, next, false))
}

// remove deletes a stored object, unless that is nil.
func (s *server) remove(by actor, stored *object) {
	switch {
	case stored == nil:
	case len(stored.GetFinalizers()) == 0:
		s.commit(change{by: by, before: stored})
	case stored.GetDeletionTimestamp() == nil:
		s.edit(by, stored, func(o *object) { o.SetDeletionTimestamp(new(metav1.Now())) })
	}
}

// merge applies a JSON merge patch in place.
func merge(into, patch tree.Map) {
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(into, key)
		case tree.Map:
			if tree.Object(into, key) == nil {
				into[key] = tree.Map{}
			}
			merge(tree.Object(into, key), value)
		default:
			into[key] = value
		}
	}
}

// must is for what only a mistake in these tests can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

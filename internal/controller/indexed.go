package controller

import (
	"cmp"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

// indexed is the informers of a kind that has too many objects to copy into rows. namespaces.go says which there are. It needs no mutex.
type indexed[R row] struct {
	// rest is for the namespaces that are not in apart.
	rest  atomic.Pointer[cache.Indexer]
	apart sync.Map
}

// of returns the store for a namespace, or nil.
func (stores *indexed[R]) of(namespace string) cache.Indexer {
	if own, ok := stores.apart.Load(namespace); ok {
		store, _ := own.(cache.Indexer)
		return store
	}
	return *cmp.Or(stores.rest.Load(), new(cache.Indexer))
}

// setApart gives a namespace a store of its own, or none, and frees the rows that the rest had of it.
func (stores *indexed[R]) setApart(namespace string, own cache.Indexer) {
	if _, was := stores.apart.Swap(namespace, own); was || stores.rest.Load() == nil {
		return
	}
	rest := *stores.rest.Load()
	for _, object := range rest.List() {
		if object.(cached[R]).row.Metadata().Namespace == namespace {
			_ = rest.Delete(object) // Its key was made before.
		}
	}
}

func (stores *indexed[R]) isApart(namespace string) bool {
	_, apart := stores.apart.Load(namespace)
	return apart
}

// leftOut lists the namespaces that are apart.
func (stores *indexed[R]) leftOut() sets.Set[string] {
	namespaces := sets.New[string]()
	for namespace := range stores.apart.Range {
		namespaces.Insert(namespace.(string))
	}
	return namespaces
}

func (stores *indexed[R]) all() (all []cache.Indexer) {
	for namespace := range stores.leftOut().Insert(metav1.NamespaceAll) {
		if store := stores.of(namespace); store != nil {
			all = append(all, store)
		}
	}
	return all
}

// indexBy indexes rows by their namespace and a name, unless that is empty.
func indexBy[R row](nameOf func(R) string) cache.IndexFunc {
	return func(object any) ([]string, error) {
		row := object.(cached[R]).row
		if name := nameOf(row); name != "" {
			return []string{row.Metadata().Namespace + "/" + name}, nil
		}
		return nil, nil
	}
}

func (stores *indexed[R]) find(index string, at key) []R {
	store := stores.of(at.Namespace)
	if store == nil {
		return nil
	}
	objects, _ := store.ByIndex(index, at.Namespace+"/"+at.Name) // The index exists.
	found := make([]R, len(objects))
	for i, object := range objects {
		found[i] = object.(cached[R]).row
	}
	return found
}

func (stores *indexed[R]) get(at key) (found R) {
	if store := stores.of(at.Namespace); store != nil {
		if object, exists, _ := store.GetByKey(at.Namespace + "/" + at.Name); exists {
			return object.(cached[R]).row
		}
	}
	return found
}

// keys returns those that an index has a row for.
func (stores *indexed[R]) keys(index string) (all []key) {
	for _, store := range stores.all() {
		for _, value := range store.ListIndexFuncValues(index) {
			namespace, name, _ := strings.Cut(value, "/")
			all = append(all, key{Namespace: namespace, Name: name})
		}
	}
	return all
}

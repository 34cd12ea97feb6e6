package controller

import (
	"slices"
	"strings"

	"k8s.io/client-go/tools/cache"
)

// indexed is the informers of a kind that has too many objects to copy into rows: one for each namespace of the scope.
type indexed[R row] []cache.Indexer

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

func (stores indexed[R]) find(index string, at key) []R {
	var found []R
	for _, store := range stores {
		objects, _ := store.ByIndex(index, at.Namespace+"/"+at.Name) // The index exists.
		found = slices.Grow(found, len(objects))
		for _, object := range objects {
			found = append(found, object.(cached[R]).row)
		}
	}
	return found
}

func (stores indexed[R]) get(at key) (found R) {
	for _, store := range stores {
		if object, exists, _ := store.GetByKey(at.Namespace + "/" + at.Name); exists {
			return object.(cached[R]).row
		}
	}
	return found
}

// keys returns those that an index has a row for.
func (stores indexed[R]) keys(index string) (all []key) {
	for _, store := range stores {
		for _, value := range store.ListIndexFuncValues(index) {
			namespace, name, _ := strings.Cut(value, "/")
			all = append(all, key{Namespace: namespace, Name: name})
		}
	}
	return all
}

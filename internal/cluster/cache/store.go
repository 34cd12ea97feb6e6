package cache

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
)

// The indexes. Each is by namespace and a name.
const (
	// byPool has a pool's members, claims, locks and records, and the templates and pools of its preflights.
	byPool = "pool"
	// ByClaimedTemplate has the claimed Sandboxes of a template.
	ByClaimedTemplate = "template of a claimed one"
	// ByRefHash has the Sandboxes, and the retired template, for the hash of a template's name.
	ByRefHash = "hash of the template's name"
	// ByCopy has the Sandboxes that name a copy, given as Kind/name.
	ByCopy = "copy"
	// ByMarkedPool has those of a pool's claims that bear our label.
	ByMarkedPool = "pool of a marked one"
)

// indexes gives the names that a row has in each index. An empty one does not count.
type indexes[R Row] map[string]func(R) []string

func onlyIf(belongs bool, name string) []string {
	if belongs {
		return []string{name}
	}
	return nil
}

// Store reads the rows of one kind. That needs no mutex.
type Store[R Row] struct {
	// OnChange runs under the mutex.
	OnChange func(at key, before, after R)

	kind     schema.GroupVersionKind
	rowOf    func(*unstructured.Unstructured) R
	indexers toolscache.Indexers
	// parts holds a toolscache.Indexer for each namespace that is apart, and one for theRest.
	parts sync.Map
}

// theRest is no namespace's name.
const theRest = "*"

func newStore[R Row](kind schema.GroupVersionKind, rowOf func(*unstructured.Unstructured) R, by indexes[R]) *Store[R] {
	s := &Store[R]{kind: kind, rowOf: rowOf, indexers: toolscache.Indexers{}}
	for index, namesOf := range by {
		s.indexers[index] = func(object any) (values []string, _ error) {
			row := unwrap[R](object)
			for _, name := range namesOf(row) {
				if name != "" {
					values = append(values, row.Metadata().Namespace+"/"+name)
				}
			}
			return values, nil
		}
	}
	s.clear(theRest)
	return s
}

// Get returns a row.
func (s *Store[R]) Get(at key) R {
	object, _, _ := s.part(at.Namespace).GetByKey(toolscache.NamespacedNameAsObjectName(at).String()) // It has no way to fail.
	return unwrap[R](object)
}

// List returns the rows that have a value in an index.
func (s *Store[R]) List(index string, value key) []R {
	objects, _ := s.part(value.Namespace).ByIndex(index, value.String()) // The index exists.
	return appendRows[R](nil, objects)
}

// Has reports whether any row has a value in an index.
func (s *Store[R]) Has(index string, value key) bool {
	keys, _ := s.part(value.Namespace).IndexKeys(index, value.String()) // The index exists.
	return len(keys) > 0
}

// Of returns a pool's rows, in no order.
func (s *Store[R]) Of(pool key) []R { return s.List(byPool, pool) }

// All returns every row.
func (s *Store[R]) All() (rows []R) {
	for _, part := range s.parts.Range {
		rows = appendRows(rows, part.(toolscache.Indexer).List())
	}
	return rows
}

// Values returns those that some row has in an index.
func (s *Store[R]) Values(index string) (values []fleet.Key) {
	for _, part := range s.parts.Range {
		for _, value := range part.(toolscache.Indexer).ListIndexFuncValues(index) {
			namespace, name, _ := strings.Cut(value, "/")
			values = append(values, key{Namespace: namespace, Name: name})
		}
	}
	return values
}

func appendRows[R Row](rows []R, objects []any) []R {
	rows = slices.Grow(rows, len(objects))
	for _, object := range objects {
		rows = append(rows, unwrap[R](object))
	}
	return rows
}

func (s *Store[R]) part(namespace string) toolscache.Indexer {
	part, apart := s.parts.Load(namespace)
	if !apart {
		part, _ = s.parts.Load(theRest)
	}
	return part.(toolscache.Indexer)
}

// clear gives a namespace an empty part of its own, and frees the rows that the rest had of it.
func (s *Store[R]) clear(namespace string) {
	_, wasApart := s.parts.Swap(namespace, toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, s.indexers))
	if wasApart {
		return
	}
	rest := s.part(theRest)
	for _, object := range rest.List() {
		if unwrap[R](object).Metadata().Namespace == namespace {
			_ = rest.Delete(object) // Its key was made before.
		}
	}
}

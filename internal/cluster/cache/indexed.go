package cache

import (
	"cmp"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// The indexes of Sandboxes and claims. Each is by namespace and a name.
const (
	// ByPool has a pool's members, or its claims.
	ByPool = "pool"
	// ByClaimedTemplate has the claimed Sandboxes of a template.
	ByClaimedTemplate = "template of a claimed one"
	// ByRefHash has the Sandboxes that are labelled with the hash of a template's name.
	ByRefHash = "hash of the template's name"
	// ByMarkedPool has those of a pool's claims that bear our label.
	ByMarkedPool = "pool of a marked one"
)

var sandboxIndexes = toolscache.Indexers{
	ByPool:            indexBy(func(s *snapshot.Sandbox) (string, bool) { return s.Pool, true }),
	ByRefHash:         indexBy(func(s *snapshot.Sandbox) (string, bool) { return s.RefHash, true }),
	ByClaimedTemplate: indexBy(func(s *snapshot.Sandbox) (string, bool) { return s.Template, s.Claimed }),
}

var claimIndexes = toolscache.Indexers{
	ByPool:       indexBy(func(c *snapshot.Claim) (string, bool) { return c.Pool, true }),
	ByMarkedPool: indexBy(func(c *snapshot.Claim) (string, bool) { return c.Pool, c.Mark != "" }),
}

// indexBy indexes rows by their namespace and a name, unless that is empty.
func indexBy[R Row](nameOf func(R) (name string, belongs bool)) toolscache.IndexFunc {
	return func(object any) ([]string, error) {
		row := unwrap[R](object)
		if name, belongs := nameOf(row); belongs && name != "" {
			return []string{row.Metadata().Namespace + "/" + name}, nil
		}
		return nil, nil
	}
}

// Indexed is the informers' stores of a kind that has too many objects to copy into Rows. Reading it needs no mutex.
type Indexed[R Row] struct {
	// OnChange runs under the mutex.
	OnChange func(before, after R)

	// rest is for the namespaces that are not in apart.
	rest  atomic.Pointer[toolscache.Indexer]
	apart sync.Map
}

// Get returns a row.
func (i *Indexed[R]) Get(at key) R {
	store := i.of(at.Namespace)
	if store == nil {
		return nil
	}
	object, _, _ := store.GetByKey(at.String()) // It has no way to fail.
	return unwrap[R](object)
}

// List returns the rows that have a value in an index.
func (i *Indexed[R]) List(index string, value key) []R {
	store := i.of(value.Namespace)
	if store == nil {
		return nil
	}
	objects, _ := store.ByIndex(index, value.String()) // The index exists.
	rows := make([]R, len(objects))
	for n, object := range objects {
		rows[n] = unwrap[R](object)
	}
	return rows
}

// All returns every row.
func (i *Indexed[R]) All() (rows []R) {
	for _, store := range i.stores() {
		for _, object := range store.List() {
			rows = append(rows, unwrap[R](object))
		}
	}
	return rows
}

// Values returns those that some row has in an index.
func (i *Indexed[R]) Values(index string) (values []key) {
	for _, store := range i.stores() {
		for _, value := range store.ListIndexFuncValues(index) {
			namespace, name, _ := strings.Cut(value, "/")
			values = append(values, key{Namespace: namespace, Name: name})
		}
	}
	return values
}

// of returns the store for a namespace, or nil.
func (i *Indexed[R]) of(namespace string) toolscache.Indexer {
	if own, ok := i.apart.Load(namespace); ok {
		store, _ := own.(toolscache.Indexer)
		return store
	}
	return *cmp.Or(i.rest.Load(), new(toolscache.Indexer))
}

func (i *Indexed[R]) stores() (stores []toolscache.Indexer) {
	for namespace := range i.leftOut().Insert(metav1.NamespaceAll) {
		if store := i.of(namespace); store != nil {
			stores = append(stores, store)
		}
	}
	return stores
}

// setApart gives a namespace a store of its own, or none, and frees the rows that the rest had of it.
func (i *Indexed[R]) setApart(namespace string, own toolscache.Indexer) {
	_, was := i.apart.Swap(namespace, own)
	if was || i.rest.Load() == nil {
		return
	}
	rest := *i.rest.Load()
	for _, object := range rest.List() {
		if unwrap[R](object).Metadata().Namespace == namespace {
			_ = rest.Delete(object) // Its key was made before.
		}
	}
}

func (i *Indexed[R]) isApart(namespace string) bool {
	_, apart := i.apart.Load(namespace)
	return apart
}

// leftOut lists the namespaces that are apart.
func (i *Indexed[R]) leftOut() sets.Set[string] {
	namespaces := sets.New[string]()
	for namespace := range i.apart.Range {
		namespaces.Insert(namespace.(string))
	}
	return namespaces
}

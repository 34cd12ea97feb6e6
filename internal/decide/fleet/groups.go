package fleet

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Groups joins pools by the templates that they use, want or may go back to. Its zero value is empty.
type Groups struct {
	templates map[Key][]string
	// pools is by template.
	pools map[Key]sets.Set[Key]
}

// Set replaces a pool's templates, and returns the ones that it had. With none, the pool is forgotten.
func (g *Groups) Set(pool Key, templates []string) (before []string) {
	if g.pools == nil {
		g.templates, g.pools = map[Key][]string{}, map[Key]sets.Set[Key]{}
	}
	before = g.templates[pool]
	for _, name := range before {
		template := Key{Namespace: pool.Namespace, Name: name}
		delete(g.pools[template], pool)
		if len(g.pools[template]) == 0 {
			delete(g.pools, template)
		}
	}
	g.templates[pool] = templates
	if len(templates) == 0 {
		delete(g.templates, pool)
	}
	for _, name := range templates {
		template := Key{Namespace: pool.Namespace, Name: name}
		if g.pools[template] == nil {
			g.pools[template] = sets.New[Key]()
		}
		g.pools[template].Insert(pool)
	}
	return before
}

// Templates returns a pool's templates.
func (g *Groups) Templates(pool Key) []string { return g.templates[pool] }

// Pools returns a template's pools, in no order.
func (g *Groups) Pools(template Key) []Key { return g.pools[template].UnsortedList() }

// Of returns the group of a pool, sorted by name.
func (g *Groups) Of(pool Key) []Key {
	group, seenTemplates := sets.New[Key](), sets.New[string]()
	var visit func(pool Key)
	visit = func(pool Key) {
		group.Insert(pool)
		for _, name := range g.templates[pool] {
			if seenTemplates.Has(name) {
				continue
			}
			seenTemplates.Insert(name)
			for other := range g.pools[Key{Namespace: pool.Namespace, Name: name}] {
				visit(other)
			}
		}
	}
	visit(pool)
	return slices.SortedFunc(maps.Keys(group), compareKeys)
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

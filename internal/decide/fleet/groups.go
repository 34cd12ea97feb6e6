package fleet

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Groups joins pools by the templates that they use, want or may go back to. Its zero value is empty.
type Groups struct {
	templates map[Key][]string
	// pools holds the names of each template's pools.
	pools map[Key]sets.Set[string]
}

// Set replaces a pool's templates, and returns the ones that it had. With none, the pool is forgotten.
func (g *Groups) Set(pool Key, templates []string) (before []string) {
	if g.pools == nil {
		g.templates, g.pools = map[Key][]string{}, map[Key]sets.Set[string]{}
	}
	before = g.templates[pool]
	for _, name := range before {
		template := Key{Namespace: pool.Namespace, Name: name}
		if g.pools[template].Delete(pool.Name).Len() == 0 {
			delete(g.pools, template)
		}
	}
	if g.templates[pool] = templates; len(templates) == 0 {
		delete(g.templates, pool)
	}
	for _, name := range templates {
		template := Key{Namespace: pool.Namespace, Name: name}
		if g.pools[template] == nil {
			g.pools[template] = sets.New[string]()
		}
		g.pools[template].Insert(pool.Name)
	}
	return before
}

// Templates returns a pool's templates.
func (g *Groups) Templates(pool Key) []string { return g.templates[pool] }

// Pools returns a template's pools, in no order.
func (g *Groups) Pools(template Key) []Key {
	var pools []Key
	for name := range g.pools[template] {
		pools = append(pools, Key{Namespace: template.Namespace, Name: name})
	}
	return pools
}

// Of returns the group of a pool, sorted by name.
func (g *Groups) Of(pool Key) []Key {
	group, seenPools, seenTemplates := []Key{pool}, sets.New(pool), sets.New[string]()
	for i := 0; i < len(group); i++ {
		for _, name := range g.templates[group[i]] {
			if seenTemplates.Has(name) {
				continue
			}
			seenTemplates.Insert(name)
			for _, other := range g.Pools(Key{Namespace: pool.Namespace, Name: name}) {
				if !seenPools.Has(other) {
					seenPools.Insert(other)
					group = append(group, other)
				}
			}
		}
	}
	slices.SortFunc(group, compareKeys)
	return group
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

package cache

import (
	"iter"
	"maps"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Index finds Rows by their namespace and a value, such as the name of their pool.
type Index[R Row] struct {
	rows     *Rows[R]
	valuesOf func(R) []string
	names    map[key]sets.Set[string]
}

func (r *Rows[R]) index(valuesOf func(R) []string) *Index[R] {
	index := &Index[R]{r, valuesOf, map[key]sets.Set[string]{}}
	r.indexes = append(r.indexes, index)
	return index
}

// onlyIf returns the one value of a row that belongs in an index.
func onlyIf(belongs bool, value string) []string {
	if belongs && value != "" {
		return []string{value}
	}
	return nil
}

// Get returns the rows that have a value, in the order of their names.
func (i *Index[R]) Get(value key) (rows []R) {
	for _, name := range sets.List(i.names[value]) {
		rows = append(rows, i.rows.Get(key{Namespace: value.Namespace, Name: name}))
	}
	return rows
}

// Values returns those that some row has.
func (i *Index[R]) Values() iter.Seq[key] { return maps.Keys(i.names) }

func (i *Index[R]) update(at key, before, after R) {
	if before != nil {
		for _, name := range i.valuesOf(before) {
			value := key{Namespace: at.Namespace, Name: name}
			delete(i.names[value], at.Name)
			if len(i.names[value]) == 0 {
				delete(i.names, value)
			}
		}
	}
	if after != nil {
		for _, name := range i.valuesOf(after) {
			value := key{Namespace: at.Namespace, Name: name}
			i.names[value] = i.names[value].Union(sets.New(at.Name))
		}
	}
}

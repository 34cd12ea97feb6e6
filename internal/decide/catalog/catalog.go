// Package catalog says which entry each pool has. It uses no client and no clock.
package catalog

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Selection finds the entry of a pool.
type Selection struct {
	// Named holds the entries that name their pool.
	Named map[fleet.Key]*settings.Pool
	// Unidentified is the first entry that does not say which pools it is about, if there is one.
	Unidentified *settings.Pool

	selectors []selector
}

type selector struct {
	entry             *settings.Pool
	pools, namespaces labels.Selector
}

// Select indexes the settings' entries.
func Select(s *settings.Settings) *Selection {
	selection := &Selection{Named: map[fleet.Key]*settings.Pool{}}
	for _, entry := range s.Pools {
		switch {
		case !entry.Identified():
			selection.Unidentified = cmp.Or(selection.Unidentified, entry)
		case entry.Selector != nil:
			// Parse has refused the selectors that fail here.
			pools, _ := metav1.LabelSelectorAsSelector(entry.Selector)
			namespaces, _ := metav1.LabelSelectorAsSelector(cmp.Or(entry.NamespaceSelector, &metav1.LabelSelector{}))
			selection.selectors = append(selection.selectors, selector{entry, pools, namespaces})
		case selection.Named[entry.Key()] == nil:
			selection.Named[entry.Key()] = entry
		}
	}
	return selection
}

// Entry returns a pool's entry, or nil. One that names the pool wins over a selector, and an earlier
// selector over a later one. The rows are nil for what does not exist.
func (s *Selection) Entry(key fleet.Key, pool *snapshot.Pool, namespace *snapshot.Namespace) *settings.Pool {
	if named := s.Named[key]; named != nil || pool == nil || namespace == nil || pool.Deleting || pool.Role == v1alpha1.RolePreflight {
		return named
	}
	for _, selector := range s.selectors {
		if (selector.entry.Namespace == "" || selector.entry.Namespace == key.Namespace) &&
			selector.pools.Matches(labels.Set(pool.Labels)) && selector.namespaces.Matches(labels.Set(namespace.Labels)) {
			picked := *selector.entry
			picked.Namespace, picked.Name = key.Namespace, key.Name
			if picked.After != nil {
				picked.After = picked.After.For(key)
			}
			return &picked
		}
	}
	return nil
}

// Mistake is a reason to think that a pool has lost its entry by mistake.
type Mistake struct {
	Message string
	// OnlyDeletion is true where the mistake is unlikely to be about this pool. It then holds up only a deletion.
	OnlyDeletion bool
}

// Mistakes returns a function that gives the possible mistake behind a missing entry, or nil.
func (s *Selection) Mistakes(namespaceExists func(string) bool) func(fleet.Key) *Mistake {
	if s.Unidentified != nil {
		return func(fleet.Key) *Mistake { return &Mistake{Message: s.Unidentified.Invalid} }
	}
	var first *settings.Pool
	byName := map[string]*settings.Pool{}
	earlier := func(a, b *settings.Pool) *settings.Pool {
		if a == nil || b.Path < a.Path {
			return b
		}
		return a
	}
	for key, entry := range s.Named {
		if !namespaceExists(key.Namespace) {
			first, byName[key.Name] = earlier(first, entry), earlier(byName[key.Name], entry)
		}
	}
	return func(pool fleet.Key) *Mistake {
		entry := cmp.Or(byName[pool.Name], first)
		if entry == nil {
			return nil
		}
		return &Mistake{Message: fmt.Sprintf("%s names namespace %q, which does not exist", entry.Path, entry.Namespace), OnlyDeletion: entry.Name != pool.Name}
	}
}

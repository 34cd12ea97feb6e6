// Package catalog says which entry each pool has. It uses no client and no clock.
//
// Find is the one way from the settings, a team's policy and a pool's objects to its entry. Whatever else may give a pool
// an entry, or a part of one, belongs there: nothing after it asks where an entry came from.
package catalog

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Catalog is the settings' entries, indexed. It does not change.
type Catalog struct {
	// Named holds the entries that name their pool.
	Named map[fleet.Key]*settings.Pool

	settings  *settings.Settings
	selectors []selector
	// unidentified holds the entries that do not say which pools they are about.
	unidentified []*settings.Pool
}

// Observed is what the cluster has of one pool. What does not exist is nil.
type Observed struct {
	Key       fleet.Key
	Pool      *snapshot.Pool
	Namespace *snapshot.Namespace
	// Source is the template that the pool's annotation names.
	Source *snapshot.Template
	// Images is what `follow` has found.
	Images map[string]string
	Policy *snapshot.Policy
	// Limits says what any policy may ask for.
	Limits settings.Policy
	// Refused is true while the ModuleConfig, as it is written, is not in force.
	Refused bool
	// Recorded names the parts that the pool's record has, and Last is from the last Found.
	Recorded []string
	Last     Parts
}

// New indexes the settings' entries. Nil settings have none.
func New(s *settings.Settings) *Catalog {
	c := &Catalog{Named: map[fleet.Key]*settings.Pool{}, settings: cmp.Or(s, &settings.Settings{})}
	for _, entry := range c.settings.Pools {
		switch {
		case !entry.Identified():
			c.unidentified = append(c.unidentified, entry)
		case entry.Selector != nil:
			c.selectors = append(c.selectors, selectorOf(entry))
		case c.Named[entry.Key()] == nil:
			c.Named[entry.Key()] = entry
		}
	}
	return c
}

// mayHaveUnreadEntry goes by as much as could be read of the entries that do not say which pools they are about.
func (c *Catalog) mayHaveUnreadEntry(pool fleet.Key) bool {
	return slices.ContainsFunc(c.unidentified, func(entry *settings.Pool) bool {
		return !entry.Managed() && (entry.Namespace == pool.Namespace || len(validation.IsDNS1123Label(entry.Namespace)) > 0)
	})
}

// InSettings returns only the settings' part of a pool's entry, or nil. An entry that names the pool wins over a
// selector, and an earlier selector over a later one.
func (c *Catalog) InSettings(o Observed) *settings.Pool {
	if named := c.Named[o.Key]; named != nil {
		return named
	}
	selectable := o.Pool != nil && o.Namespace != nil && !o.Pool.Deleting && !o.Pool.IsSide()
	for _, s := range c.selectors {
		if selectable && s.matches(o) {
			return s.entryFor(o.Key)
		}
	}
	return nil
}

type selector struct {
	entry             *settings.Pool
	pools, namespaces labels.Selector
}

func selectorOf(entry *settings.Pool) selector {
	// Parse has refused the selectors that fail here.
	pools, _ := metav1.LabelSelectorAsSelector(entry.Selector)
	namespaces, _ := metav1.LabelSelectorAsSelector(cmp.Or(entry.NamespaceSelector, &metav1.LabelSelector{}))
	return selector{entry, pools, namespaces}
}

func (s selector) matches(o Observed) bool {
	inNamespace := s.entry.Namespace == "" || s.entry.Namespace == o.Key.Namespace
	return inNamespace && s.pools.Matches(labels.Set(o.Pool.Labels)) && s.namespaces.Matches(labels.Set(o.Namespace.Labels))
}

func (s selector) entryFor(pool fleet.Key) *settings.Pool {
	entry := *s.entry
	entry.Namespace, entry.Name = pool.Namespace, pool.Name
	if entry.After != nil {
		entry.After = entry.After.For(pool)
	}
	return &entry
}

package settings

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// Candidate is a pool in the cluster that a selector may pick.
type Candidate struct {
	Key             types.NamespacedName
	Labels          map[string]string
	NamespaceLabels map[string]string
}

// Select returns the entry of each pool. An entry that names a pool wins over a
// selector, and an earlier selector over a later one.
func (s *Settings) Select(candidates []Candidate) map[types.NamespacedName]*Pool {
	entries := make(map[types.NamespacedName]*Pool, len(s.Pools))
	for _, entry := range s.Pools {
		if entry.Name != "" && entries[entry.Key()] == nil {
			entries[entry.Key()] = entry
		}
	}
	for _, entry := range s.Pools {
		if entry.Selector == nil {
			continue
		}
		// Parse has refused the selectors that fail here.
		pools, _ := metav1.LabelSelectorAsSelector(entry.Selector)
		namespaces := labels.Everything()
		if entry.NamespaceSelector != nil {
			namespaces, _ = metav1.LabelSelectorAsSelector(entry.NamespaceSelector)
		}
		for _, candidate := range candidates {
			if entries[candidate.Key] == nil &&
				(entry.Namespace == "" || entry.Namespace == candidate.Key.Namespace) &&
				pools.Matches(labels.Set(candidate.Labels)) && namespaces.Matches(labels.Set(candidate.NamespaceLabels)) {
				picked := *entry
				picked.Namespace, picked.Name = candidate.Key.Namespace, candidate.Key.Name
				entries[candidate.Key] = &picked
			}
		}
	}
	return entries
}

// Complete reports whether every entry says which pools it is about. While one
// does not, a pool without an entry may only be misspelt, and must not be let go.
func (s *Settings) Complete() bool {
	for _, entry := range s.Pools {
		if !entry.Identified() {
			return false
		}
	}
	return true
}

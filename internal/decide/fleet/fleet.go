// Package fleet makes the decisions that span groups of pools: which pools form a group, what the previous stage offers,
// which shard serves a namespace, and how the replacement budget is shared. It uses no client and no clock.
package fleet

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Key is an object's namespace and name.
type Key = types.NamespacedName

// Scope lists the namespaces that an operator serves. An empty one serves them all.
type Scope []string

// Contains reports whether a namespace is served.
func (s Scope) Contains(namespace string) bool { return len(s) == 0 || slices.Contains(s, namespace) }

// Namespaces returns what to list and watch, in the API's terms.
func (s Scope) Namespaces() []string {
	if len(s) == 0 {
		return []string{metav1.NamespaceAll}
	}
	return s
}

// Package v1alpha1 defines PoolRollout and PoolPolicy, and the labels and annotations that
// sandbox-rollout puts on other objects.
//
// +kubebuilder:object:generate=true
// +groupName=sandbox.deckhouse.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// GroupVersion is the API group and version of this package.
	GroupVersion = schema.GroupVersion{Group: "sandbox.deckhouse.io", Version: "v1alpha1"}
	// PoolRolloutKind identifies PoolRollout to clients without types.
	PoolRolloutKind = GroupVersion.WithKind("PoolRollout")
	// PoolPolicyKind does the same for PoolPolicy.
	PoolPolicyKind = GroupVersion.WithKind("PoolPolicy")
)

// AddToScheme registers this package's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &PoolRollout{}, &PoolRolloutList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

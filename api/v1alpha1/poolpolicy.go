package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PolicyBindingName is the ValidatingAdmissionPolicyBinding that holds a PoolPolicy's author to their own rights.
const PolicyBindingName = "sandbox-rollout-pool-policy"

// PoolPolicyStatus repeats what the pool's PoolRollout says, as far as that is about the policy's revision.
// A PoolPolicy's spec has the keys of an entry, so tools/reference makes its CRD from the schema of the settings.
type PoolPolicyStatus struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Phase              Phase              `json:"phase,omitempty"`
	Message            string             `json:"message,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
}

// ReasonNotServed is a PoolPolicy, or a guard, that has no effect.
const ReasonNotServed = "NotServed"

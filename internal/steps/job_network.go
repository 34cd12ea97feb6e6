package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
)

func policyName(pool, id string, direction networkingv1.PolicyType) string {
	if direction == networkingv1.PolicyTypeEgress {
		return objectName(pool, id) + "-egress"
	}
	return objectName(pool, id)
}

// letJobIn opens the way from this Job's Pods to the preflight sandbox, where the namespace's policies close it.
func (a *attempt) letJobIn(ctx context.Context, jobPod labels.Set) error {
	if a.order.Preflight == "" {
		return nil
	}
	pool := a.order.Pool
	var sandboxPod corev1.Pod
	if err := a.client.Get(ctx, types.NamespacedName{Namespace: pool.Namespace, Name: a.order.Sandbox}, &sandboxPod); err != nil {
		return fmt.Errorf("reading the preflight's Pod: %w", err)
	}
	policies, err := policiesIn(ctx, a.client, pool.Namespace)
	if err != nil {
		return err
	}
	for _, spec := range openings(policies, jobPod, sandboxPod.Labels) {
		name := policyName(pool.Name, a.order.ID, spec.PolicyTypes[0])
		if slices.ContainsFunc(policies, func(policy networkingv1.NetworkPolicy) bool { return policy.Name == name }) {
			continue
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
		if err != nil {
			return err
		}
		policy, err := a.newObject(ctx, networkPolicyKind, name, content)
		if err != nil {
			return err
		}
		if err := a.create(ctx, policy); err != nil {
			return err
		}
	}
	return nil
}

func policiesIn(ctx context.Context, c *kube.Client, namespace string) ([]networkingv1.NetworkPolicy, error) {
	var policies networkingv1.NetworkPolicyList
	if err := c.List(ctx, &policies, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing the NetworkPolicies in %s: %w", namespace, err)
	}
	return policies.Items, nil
}

// openings returns a policy for each end that is isolated already. One for a Pod that no other selects would shut out everyone else.
func openings(policies []networkingv1.NetworkPolicy, jobPod, sandboxPod labels.Set) (specs []networkingv1.NetworkPolicySpec) {
	isolated := func(pod labels.Set, direction networkingv1.PolicyType) bool {
		return slices.ContainsFunc(policies, func(policy networkingv1.NetworkPolicy) bool {
			return slices.Contains(policy.Spec.PolicyTypes, direction) && selects(&policy.Spec.PodSelector, pod)
		})
	}
	by := func(key string, pod labels.Set) metav1.LabelSelector {
		return metav1.LabelSelector{MatchLabels: map[string]string{key: pod[key]}}
	}
	job, sandbox := by(v1alpha1.StepLabel, jobPod), by(agentsandbox.TemplateRefHashLabel, sandboxPod)
	if isolated(sandboxPod, networkingv1.PolicyTypeIngress) {
		specs = append(specs, networkingv1.NetworkPolicySpec{
			PodSelector: sandbox, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{PodSelector: &job}}}},
		})
	}
	if isolated(jobPod, networkingv1.PolicyTypeEgress) {
		specs = append(specs, networkingv1.NetworkPolicySpec{
			PodSelector: job, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
			Egress: []networkingv1.NetworkPolicyEgressRule{{To: []networkingv1.NetworkPolicyPeer{{PodSelector: &sandbox}}}},
		})
	}
	return specs
}

func selects(selector *metav1.LabelSelector, pod labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(pod)
}

func removePolicies(ctx context.Context, c *kube.Client, pool types.NamespacedName, id string) (errs error) {
	for _, direction := range []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress} {
		name := policyName(pool.Name, id, direction)
		errs = errors.Join(errs, removeMade(ctx, c, networkPolicyKind, pool.Namespace, name, rollout.StopStep{ID: id}))
	}
	return errs
}

package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
)

var (
	networkPolicyKind = networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy")
	// policySuffixes follow the Job's name in those of its NetworkPolicies.
	policySuffixes = map[networkingv1.PolicyType]string{networkingv1.PolicyTypeIngress: "", networkingv1.PolicyTypeEgress: "-egress"}
)

func (s jobStep) removePolicies(ctx context.Context) (errs error) {
	for _, suffix := range policySuffixes {
		errs = errors.Join(errs, s.removeOwn(ctx, networkPolicyKind, s.name()+suffix, ""))
	}
	return errs
}

// allowTraffic opens the way from this Job's Pods to the preflight sandbox, where the namespace's policies close it.
func (s jobStep) allowTraffic(ctx context.Context, jobPod labels.Set) error {
	if !s.inPreflight() {
		return nil
	}
	sandboxPod, err := s.sandboxPod(ctx)
	if err != nil {
		return fmt.Errorf("reading the preflight's Pod: %w", err)
	}
	policies, err := s.policies(ctx)
	if err != nil {
		return err
	}
	for _, spec := range openings(policies, jobPod, sandboxPod.Labels) {
		name := s.name() + policySuffixes[spec.PolicyTypes[0]]
		if slices.ContainsFunc(policies, func(policy networkingv1.NetworkPolicy) bool { return policy.Name == name }) {
			continue
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
		if err != nil {
			return err
		}
		policy, err := s.newObject(ctx, networkPolicyKind, content)
		if err != nil {
			return err
		}
		policy.SetName(name)
		if err := s.own(ctx, policy, false); err != nil {
			return err
		}
		if err := s.attempt.create(ctx, policy); err != nil {
			return err
		}
	}
	return nil
}

func (s jobStep) policies(ctx context.Context) ([]networkingv1.NetworkPolicy, error) {
	var policies networkingv1.NetworkPolicyList
	if err := s.client.List(ctx, &policies, client.InNamespace(s.Pool.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the NetworkPolicies in %s: %w", s.Pool.Namespace, err)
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

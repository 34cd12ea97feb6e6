package managed

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// otherPolicies select Pods by their labels as a NetworkPolicy does, and we cannot read them.
var otherPolicies = []schema.GroupKind{
	{Group: "cilium.io", Kind: "CiliumNetworkPolicy"},
	{Group: "crd.projectcalico.org", Kind: "NetworkPolicy"},
	{Group: "crd.antrea.io", Kind: "NetworkPolicy"},
	{Group: "policy.networking.k8s.io", Kind: "AdminNetworkPolicy"},
	{Group: "policy.networking.k8s.io", Kind: "ClusterNetworkPolicy"},
	{Group: "security.istio.io", Kind: "AuthorizationPolicy"},
	{Group: "policy.linkerd.io", Kind: "Server"},
}

// podLabels are a Pod's, in the places where they are written: its template, and its claim.
type podLabels []tree.Map

func (l podLabels) merged() tree.Map {
	all := tree.Map{}
	for _, part := range l {
		maps.Copy(all, part)
	}
	return all
}

// keepServicesOff changes a preflight's spec so that no Service, present or future, sends its Pod traffic.
// A Pod with no labels needs nothing.
func keepServicesOff(ctx context.Context, c *kube.Client, namespace string, spec tree.Map, labels podLabels) error {
	if len(labels.merged()) == 0 {
		return nil
	}
	pod := tree.Object(spec, "podTemplate", "spec")
	pod["readinessGates"] = append(tree.Get[[]any](pod, "readinessGates"), tree.Map{"conditionType": snapshot.PreflightGate})

	var services corev1.ServiceList
	if err := c.List(ctx, &services, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the Services that must not select the preflight: %w", err)
	}
	ignoringGates := slices.DeleteFunc(services.Items, func(s corev1.Service) bool {
		return !s.Spec.PublishNotReadyAddresses || !labels.match(s)
	})
	if len(ignoringGates) == 0 || mayHaveOtherPolicies(c) {
		return nil
	}
	var policies networkingv1.NetworkPolicyList
	if err := c.List(ctx, &policies, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the NetworkPolicies that must select the preflight: %w", err)
	}
	labels.evade(ignoringGates, policies.Items)
	return nil
}

func mayHaveOtherPolicies(c *kube.Client) bool {
	return slices.ContainsFunc(otherPolicies, func(kind schema.GroupKind) bool {
		_, err := c.RESTMapper().RESTMapping(kind)
		return !meta.IsNoMatchError(err)
	})
}

func (l podLabels) match(service corev1.Service) bool {
	all := l.merged()
	for key, value := range service.Spec.Selector {
		if all[key] != value {
			return false
		}
	}
	return len(service.Spec.Selector) > 0
}

// evade changes, for each Service, the value of one label that it selects by and no policy reads. Where there is none,
// the Pod stays under its policies, and in that Service.
func (l podLabels) evade(services []corev1.Service, policies []networkingv1.NetworkPolicy) {
	read := keysReadBy(policies)
	for _, service := range services {
		free := sets.List(sets.KeySet(service.Spec.Selector).Difference(read))
		if len(free) == 0 || !l.match(service) {
			continue
		}
		for _, part := range l {
			if part[free[0]] != nil {
				part[free[0]] = "sandbox-rollout-preflight"
			}
		}
	}
}

func keysReadBy(policies []networkingv1.NetworkPolicy) sets.Set[string] {
	keys := sets.New[string]()
	for _, selector := range PodSelectors(policies) {
		maps.Copy(keys, sets.KeySet(selector.MatchLabels))
		for _, requirement := range selector.MatchExpressions {
			keys.Insert(requirement.Key)
		}
	}
	return keys
}

// PodSelectors returns every selector of Pods in the policies, their peers' included.
func PodSelectors(policies []networkingv1.NetworkPolicy) (selectors []*metav1.LabelSelector) {
	for _, policy := range policies {
		selectors = append(selectors, &policy.Spec.PodSelector)
		var peers []networkingv1.NetworkPolicyPeer
		for _, rule := range policy.Spec.Ingress {
			peers = append(peers, rule.From...)
		}
		for _, rule := range policy.Spec.Egress {
			peers = append(peers, rule.To...)
		}
		for _, peer := range peers {
			if peer.PodSelector != nil {
				selectors = append(selectors, peer.PodSelector)
			}
		}
	}
	return selectors
}

// KeepBooted stops agent-sandbox from replacing a preflight's sandbox that has booted, which to it is one that never got Ready.
// The patch is not strict, because older versions do not have the field.
func KeepBooted(ctx context.Context, c *kube.Client, sandbox *snapshot.Sandbox) error {
	if sandbox.Pool == "" {
		return nil
	}
	patch := kube.MergePatch(tree.Map{"spec": tree.Map{"readinessGracePeriodSeconds": math.MaxInt32}})
	err := c.Patch(ctx, kube.Object(agentsandbox.Pool, sandbox.Namespace, sandbox.Pool), patch, kube.Owner)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("lengthening the readiness grace period of SandboxWarmPool %s/%s: %w", sandbox.Namespace, sandbox.Pool, err)
	}
	return nil
}

package snapshot

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// Inherited is the labels and annotations that an object of ours takes from its team's pool and template,
// so that it meets the admission policies that they meet. It has no mark by which a tool would prune or adopt the object.
type Inherited struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

const instanceLabel = "app.kubernetes.io/instance"

// StandIns replace the values of the labels that policies often require, and that also say who owns an object.
// No Argo CD Application or Helm release can have a capital in its name.
var StandIns = map[string]string{instanceLabel: "SandboxRollout", "app.kubernetes.io/managed-by": v1alpha1.ModuleName}

// NoPruning is for an Argo CD that has been told to track by a label of the user's choice, which we cannot know.
var NoPruning = map[string]string{
	"argocd.argoproj.io/sync-options":    "Prune=false,Delete=false",
	"argocd.argoproj.io/compare-options": "IgnoreExtraneous",
}

// toolDomains prefix, with their subdomains, the keys that mean something to us, to agent-sandbox,
// or to a tool that deploys or backs up.
var toolDomains = []string{
	"sandbox.deckhouse.io", "agents.x-k8s.io",
	"kubectl.kubernetes.io", "applyset.kubernetes.io", "config.kubernetes.io", "config.k8s.io", "cli-utils.sigs.k8s.io",
	"helm.sh", "argoproj.io", "fluxcd.io", "kargo.akuity.io", "werf.io", "k14s.io", "rio.cattle.io", "fleet.cattle.io",
	"configmanagement.gke.io", "configsync.gke.io", "tanka.dev", "qbec.io", "ksonnet.io", "skaffold.dev", "spinnaker.io", "pulumi.com",
	"crossplane.io", "kro.run", "generate.kyverno.io", "open-cluster-management.io", "karmada.io", "velero.io",
}

// maxAnnotation leaves out the copies of a whole manifest that some tools keep. A record needs the room for itself.
const maxAnnotation = 1024

// InheritedFrom returns what an object passes on, given its labels and annotations.
func InheritedFrom(theirLabels, theirAnnotations map[string]string) Inherited {
	inherited := Inherited{Labels: maps.Clone(theirLabels), Annotations: maps.Clone(theirAnnotations)}
	maps.DeleteFunc(inherited.Labels, func(key, value string) bool {
		// Deckhouse lets nobody else write an object that has its heritage.
		reserved := key == "module" || (key == "heritage" && value == "deckhouse")
		return reserved || (ofTool(key) && key != "helm.sh/chart")
	})
	maps.DeleteFunc(inherited.Annotations, func(key, value string) bool {
		return ofTool(key) || key == instanceLabel || len(value) > maxAnnotation
	})
	for key, value := range StandIns {
		if _, has := inherited.Labels[key]; has {
			inherited.Labels[key] = value
		}
	}
	return inherited
}

func ofTool(key string) bool {
	prefix, _, prefixed := strings.Cut(key, "/")
	return prefixed && slices.ContainsFunc(toolDomains, func(domain string) bool { return strings.HasSuffix("."+prefix, "."+domain) })
}

// Or adds the keys that only the other has.
func (i Inherited) Or(other Inherited) Inherited {
	return Inherited{Labels: labels.Merge(other.Labels, i.Labels), Annotations: labels.Merge(other.Annotations, i.Annotations)}
}

// Empty reports whether there is nothing to inherit.
func (i Inherited) Empty() bool { return len(i.Labels)+len(i.Annotations) == 0 }

// Includes reports whether it has all that the other has.
func (i Inherited) Includes(other Inherited) bool {
	both := other.Or(i)
	return maps.Equal(both.Labels, i.Labels) && maps.Equal(both.Annotations, i.Annotations)
}

// AddTo gives them to an object, which keeps its other keys.
func (i Inherited) AddTo(object metav1.Object) {
	if len(i.Labels) > 0 {
		object.SetLabels(labels.Merge(object.GetLabels(), i.Labels))
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), NoPruning))
	}
	if len(i.Annotations) > 0 {
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), i.Annotations))
	}
}

func inheritedOf(object metav1.Object) Inherited {
	return InheritedFrom(object.GetLabels(), object.GetAnnotations())
}

package witness

import (
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Signature sums up, for a template or a Sandbox, everything that the tests vary between revisions.
func Signature(object *unstructured.Unstructured) string {
	if object == nil {
		return ""
	}
	spec := tree.Object(object.Object, "spec")
	pod := tree.Object(spec, "podTemplate", "spec")
	template, publicDNS := object.GetAnnotations()[agentsandbox.TemplateRefAnnotation], pod["dnsPolicy"] == "None"
	if object.GetKind() == agentsandbox.Template.Kind {
		template, publicDNS = object.GetName(), spec["networkPolicy"] == nil && pod["dnsPolicy"] == nil
	}
	return fmt.Sprintf("%s %s %s config=%s volumes=%d hostname=%s publicDNS=%t", template, Marker(object), image(object),
		tree.Text(spec, "podTemplate", "metadata", "annotations", "checksum/config"),
		len(tree.Objects(spec, "volumeClaimTemplates")), tree.Text(pod, "hostnameOverride"), publicDNS)
}

// Marker returns the TEMPLATE_REVISION of a template or a Sandbox.
func Marker(object *unstructured.Unstructured) string {
	for _, variable := range tree.Objects(firstContainer(object), "env") {
		if variable["name"] == v1alpha1.RevisionVariable {
			return strings.ReplaceAll(tree.Text(variable, "value"), "$$", "$")
		}
	}
	return ""
}

func firstContainer(object *unstructured.Unstructured) tree.Map {
	return append(tree.Objects(object.Object, "spec", "podTemplate", "spec", "containers"), nil)[0]
}

// image leaves out the registry, which a webhook may change, and a digest that the operator has added to a tag.
func image(object *unstructured.Unstructured) string {
	image := path.Base(tree.Text(firstContainer(object), "image"))
	if tagged, _, _ := strings.Cut(image, "@"); strings.Contains(tagged, ":") {
		return tagged
	}
	return image
}

func doesNotBoot(template *unstructured.Unstructured) bool {
	if template == nil {
		return false
	}
	_, tag, _ := strings.Cut(image(template), ":")
	return slices.Contains([]string{"missing", "crash", "unready", "dies"}, tag)
}

func isPreflight(object *unstructured.Unstructured) bool {
	return object.GetLabels()[v1alpha1.RoleLabel] == v1alpha1.RolePreflight
}

func isSet(object *unstructured.Unstructured) bool {
	return object.GetLabels()[v1alpha1.RoleLabel] == v1alpha1.RoleBlueGreen
}

// PoolOf returns the pool whose claims could be given a Sandbox, if there is one.
func PoolOf(sandbox *unstructured.Unstructured) string {
	labels, owner := sandbox.GetLabels(), metav1.GetControllerOf(sandbox)
	_, pooled := labels[agentsandbox.PoolLabel]
	if owner == nil || owner.Kind != agentsandbox.Pool.Kind || !pooled || labels[agentsandbox.TemplateRefHashLabel] == "" || sandbox.GetDeletionTimestamp() != nil {
		return ""
	}
	return owner.Name
}

// Canary reports whether a member has been moved in from a side pool.
func Canary(sandbox *unstructured.Unstructured) bool {
	return sandbox.GetLabels()[agentsandbox.PoolLabel] == v1alpha1.CanaryValue
}

// SetAside reports whether a member's pool no longer counts it.
func SetAside(sandbox *unstructured.Unstructured) bool {
	return !Canary(sandbox) && sandbox.GetLabels()[agentsandbox.PoolLabel] != agentsandbox.Hash(PoolOf(sandbox))
}

// Ready reports whether an object's Ready condition is true.
func Ready(object *unstructured.Unstructured) bool {
	return slices.ContainsFunc(tree.Objects(object.Object, "status", "conditions"), func(c tree.Map) bool {
		return c["type"] == "Ready" && c["status"] == "True"
	})
}

// Suspended reports whether a Sandbox is meant to have no Pod, and has none.
func Suspended(sandbox *unstructured.Unstructured) bool {
	return tree.Text(sandbox.Object, "spec", "operatingMode") == "Suspended" &&
		slices.ContainsFunc(tree.Objects(sandbox.Object, "status", "conditions"), func(c tree.Map) bool { return c["type"] == "Suspended" && c["status"] == "True" })
}

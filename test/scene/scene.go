// Package scene does to a cluster what its users would: it makes pools and claims, and edits the settings.
package scene

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/hooks"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
)

// Image is what sandboxes run, without its tag, and Tag a tag that works.
const (
	Image = "public.ecr.aws/docker/library/busybox"
	Tag   = "1.36"
)

// YAML decodes a map. It panics on a typo, which is the test's own.
func YAML(format string, args ...any) tree.Map {
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	var decoded tree.Map
	if err == nil {
		err = kjson.Unmarshal(text, &decoded)
	}
	if err != nil {
		panic(fmt.Sprintf("%v in %s", err, fmt.Sprintf(format, args...)))
	}
	return decoded
}

// Spec is a SandboxTemplate's spec. It can be changed by its methods.
type Spec tree.Map

// NewSpec returns a spec whose sandbox writes its revision to a file at boot. An empty revision sets no marker.
func NewSpec(revision string) Spec {
	spec := Spec(YAML(`podTemplate: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: agent, image: "%s:%s",
		command: [sh, -c, 'echo -n "$TEMPLATE_REVISION" >/tmp/template-revision && sleep infinity'],
		startupProbe: {exec: {command: ['true']}, periodSeconds: 1}}]}}`, Image, Tag))
	if revision != "" {
		spec.Container()["env"] = []any{tree.Map{"name": v1alpha1.RevisionVariable, "value": revision}}
	}
	return spec
}

// Container returns the first container.
func (s Spec) Container() tree.Map {
	return tree.Objects(tree.Map(s), "podTemplate", "spec", "containers")[0]
}

// Tag sets the image's tag.
func (s Spec) Tag(tag string) Spec {
	s.Container()["image"] = Image + ":" + tag
	return s
}

// Boot sets how long the simulated node takes to boot it.
func (s Spec) Boot(duration string) Spec {
	return s.With("podTemplate: {metadata: {annotations: {%s: %s}}}", cluster.BootAnnotation, duration)
}

// With merges YAML into the spec.
func (s Spec) With(format string, args ...any) Spec {
	merge(s, YAML(format, args...))
	return s
}

// WithContainer merges YAML into the first container.
func (s Spec) WithContainer(format string, args ...any) Spec {
	merge(s.Container(), YAML(format, args...))
	return s
}

// Unprobed makes the container Ready as soon as it has started.
func (s Spec) Unprobed() Spec {
	delete(s.Container(), "startupProbe")
	return s
}

func merge(into, from tree.Map) {
	for key, value := range from {
		if inner, ok := value.(tree.Map); ok && tree.Object(into, key) != nil {
			merge(tree.Object(into, key), inner)
		} else {
			into[key] = value
		}
	}
}

// Object returns an object with a spec.
func Object(kind schema.GroupVersionKind, namespace, name string, spec tree.Map) *unstructured.Unstructured {
	object := kube.Object(kind, namespace, name)
	object.Object["spec"] = spec
	return object
}

// Pool returns a SandboxWarmPool.
func Pool(namespace, name, template string, replicas int) *unstructured.Unstructured {
	return Object(agentsandbox.Pool, namespace, name, tree.Map{"replicas": int64(replicas), "sandboxTemplateRef": tree.Map{"name": template}})
}

// Recreating gives a pool upstream's own way to update, which is to delete every stale member at once.
func Recreating(pool *unstructured.Unstructured) *unstructured.Unstructured {
	tree.Object(pool.Object, "spec")["updateStrategy"] = tree.Map{"type": agentsandbox.Recreate}
	return pool
}

// Deployment returns one with the same Pod as a template's.
func Deployment(namespace, name string, spec Spec, replicas int) *unstructured.Unstructured {
	pod := spec.With("podTemplate: {metadata: {labels: {app: %s}}}", name)["podTemplate"]
	return Object(appsv1.SchemeGroupVersion.WithKind("Deployment"), namespace, name,
		tree.Map{"replicas": int64(replicas), "selector": YAML("matchLabels: {app: %s}", name), "template": pod})
}

// CRD stands in for another project's, and takes any content.
func CRD(group, version, kind string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: YAML(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: %[4]s.%[1]s}, spec: {group: %[1]s, scope: Namespaced, names: {kind: %[3]s, plural: %[4]s}, versions: [{name: %[2]s,
		served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		group, version, kind, strings.TrimSuffix(strings.ToLower(kind), "s")+"s")}
}

// Namespace creates one if need be.
func Namespace(ctx context.Context, c *kube.Client, name string) error {
	return client.IgnoreAlreadyExists(c.Create(ctx, kube.Object(snapshot.NamespaceKind, "", name)))
}

// Put creates an object, or replaces the spec and data of the one that is there.
func Put(ctx context.Context, c *kube.Client, object *unstructured.Unstructured) error {
	return retry.OnError(retry.DefaultBackoff, kube.Raced, func() error {
		live, err := c.Find(ctx, object.GroupVersionKind(), object.GetNamespace(), object.GetName())
		if err != nil {
			return err
		}
		if live == nil {
			return c.Create(ctx, object, kube.Strict)
		}
		for _, key := range []string{"spec", "data"} {
			if value, ok := object.Object[key]; ok {
				live.Object[key] = value
			}
		}
		return c.Update(ctx, live, kube.Strict)
	})
}

// Configure writes the ModuleConfig. For the stock addon-operator it also writes the ConfigMap that that reads.
func Configure(ctx context.Context, c *kube.Client, stock, enabled bool, settings tree.Map) error {
	err := Put(ctx, c, Object(moduleconfig.Kind, "", v1alpha1.ModuleName, tree.Map{"enabled": enabled, "version": int64(1), "settings": settings}))
	if err != nil || !stock {
		return err
	}
	if !enabled {
		// The stock backend overlooks an edit of the flag alone.
		settings = maps.Clone(settings)
		settings["maxConcurrentReplacements"] = 199
	}
	text, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	configMap := kube.Object(snapshot.ConfigMapKind, cluster.DeckhouseNamespace, "addon-operator")
	configMap.Object["data"] = tree.Map{hooks.ValuesKey: string(text), hooks.ValuesKey + "Enabled": strconv.FormatBool(enabled)}
	return Put(ctx, c, configMap)
}

// Package chart renders the embedded chart, which is the one definition of the operator's Deployment and rights.
package chart

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// operatorFiles are the templates that install the operator, in the order in which they must be applied.
var operatorFiles = []string{"namespace.yaml", "rbac-for-us.yaml", "rbac-to-us.yaml", "operator.yaml"}

// The values of --platform.
const (
	// Kubernetes is an install by `manifests`. The operator renders the rest of the chart, with addon-operator's Helm.
	Kubernetes = "kubernetes"
	// Helm has rendered the whole chart.
	Helm = "helm"
	// Deckhouse has too. It also applies the CRDs, reports on the ModuleConfig and cleans up after a disable.
	Deckhouse = "deckhouse"
)

// Install is what the operator's commands are told.
type Install struct {
	// Platform is empty for Kubernetes.
	Platform  string
	Namespace string
	// Shard is empty for the default operator, and WatchNamespaces for one that serves all.
	Shard           string
	WatchNamespaces []string
}

// maxShardName leaves room for it in a Deployment's name.
const maxShardName = 40

// Check checks the flags.
func (i Install) Check() error {
	if faults := validation.IsDNS1123Label(i.Namespace); len(faults) > 0 {
		return fmt.Errorf("--namespace %q is not a namespace's name: %s", i.Namespace, strings.Join(faults, "; "))
	}
	if !slices.Contains([]string{"", Kubernetes, Helm, Deckhouse}, i.Platform) {
		return fmt.Errorf("--platform %q is not one of %s, %s and %s", i.Platform, Kubernetes, Helm, Deckhouse)
	}
	for _, namespace := range i.WatchNamespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("--watch-namespaces has %q, which is not a namespace's name: write names with commas between", namespace)
		}
	}
	switch {
	case i.Shard == "":
	case len(i.WatchNamespaces) > 0:
		return errors.New(
			"--watch-namespaces is for the only operator of a cluster, so it cannot stand beside --shard: drop one of the two")
	case len(validation.IsDNS1123Label(i.Shard)) > 0 || len(i.Shard) > maxShardName:
		return fmt.Errorf("--shard %q is not a valid name: use at most %d lower-case letters, digits and '-'", i.Shard, maxShardName)
	}
	return nil
}

func (i Install) values(image string) tree.Map {
	values := tree.Map{"watchNamespaces": i.WatchNamespaces}
	switch i.Platform {
	case Helm:
		values["image"] = tree.Map{"repository": image}
	case Deckhouse:
		digests := tree.Map{"sandboxRollout": tree.Map{"sandboxRollout": image}}
		values["global"] = tree.Map{"modulesImages": tree.Map{"digests": digests}}
		values["sandboxRollout"] = tree.Map{"internal": tree.Map{}}
	default:
		values["sandboxRollout"] = tree.Map{"internal": tree.Map{"namespace": i.Namespace, "image": image, "shard": i.Shard}}
	}
	return values
}

// Manifests returns the YAML that installs the operator on a cluster without Deckhouse.
func Manifests(install Install, image string) ([]byte, error) {
	if err := install.Check(); err != nil {
		return nil, err
	}
	if _, err := reference.ParseNormalizedNamed(image); err != nil {
		return nil, fmt.Errorf("--image %q is not an image such as example.com/sandbox-rollout/operator:v0.1.0: %w", image, err)
	}
	files, heading := operatorFiles, "# Installs sandbox-rollout on a cluster without Deckhouse. The operator creates its own CRDs.\n"
	if install.Shard != "" {
		files, heading = []string{"operator.yaml"}, "# Adds a shard to an installed sandbox-rollout, whose ServiceAccount it uses.\n"
	}
	text, err := install.renderFiles(image, files)
	return []byte(heading + strings.TrimPrefix(text, "---\n")), err
}

// Operator returns the objects that install the operator, with an image that does not exist.
func Operator(install Install) ([]*unstructured.Unstructured, error) {
	text, err := install.renderFiles("none", operatorFiles)
	if err != nil {
		return nil, err
	}
	return kube.Objects([]byte(text))
}

func (i Install) renderFiles(image string, files []string) (string, error) {
	rendered, err := render(i.Namespace, i.values(image))
	var text strings.Builder
	for _, name := range files {
		text.WriteString(strings.TrimSpace(rendered[v1alpha1.ModuleName+"/templates/"+name]) + "\n")
	}
	return text.String(), err
}

// render returns each template's output by its path, for a cluster that serves the given group/version/Kinds.
func render(namespace string, values tree.Map, served ...string) (map[string]string, error) {
	var files []*loader.BufferedFile
	err := fs.WalkDir(sandboxrollout.Module, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := sandboxrollout.Module.ReadFile(name)
		files = append(files, &loader.BufferedFile{Name: name, Data: data})
		return err
	})
	if err != nil {
		return nil, err
	}
	chart, err := loader.LoadFiles(files)
	if err != nil {
		return nil, err
	}
	release := chartutil.ReleaseOptions{Name: v1alpha1.ModuleName, Namespace: namespace}
	context, err := chartutil.ToRenderValues(chart, values, release, &chartutil.Capabilities{APIVersions: served})
	if err != nil {
		return nil, err
	}
	return engine.Render(chart, context)
}

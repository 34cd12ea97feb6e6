// Package chart renders the embedded chart, which is the one definition of the operator's Deployment and rights.
package chart

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/distribution/reference"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// operatorFiles are the templates that install the operator, in the order in which they must be applied.
var operatorFiles = []string{"namespace.yaml", "rbac-for-us.yaml", "rbac-to-us.yaml", "operator.yaml"}

// Manifests returns the YAML that installs the operator on a cluster without Deckhouse.
func Manifests(namespace, image string) ([]byte, error) {
	if err := CheckNamespace(namespace); err != nil {
		return nil, err
	}
	if _, err := reference.ParseNormalizedNamed(image); err != nil {
		return nil, fmt.Errorf("--image %q is not an image such as example.com/sandbox-rollout/operator:v0.1.0: %w", image, err)
	}
	text, err := renderOperator(tree.Map{"sandboxRollout": tree.Map{"internal": tree.Map{"namespace": namespace, "image": image}}})
	return []byte("# Installs sandbox-rollout on a cluster without Deckhouse. The operator creates its own CRDs.\n" + strings.TrimPrefix(text, "---\n")), err
}

// CheckNamespace checks the value of --namespace.
func CheckNamespace(namespace string) error {
	if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 {
		return fmt.Errorf("--namespace %q is not a namespace's name: %s", namespace, strings.Join(faults, "; "))
	}
	return nil
}

// Operator returns the objects that install the operator, with an image that does not exist.
func Operator(namespace string, onDeckhouse bool) ([]*unstructured.Unstructured, error) {
	values := tree.Map{"sandboxRollout": tree.Map{"internal": tree.Map{"namespace": namespace, "image": "none"}}}
	if onDeckhouse {
		values = tree.Map{"global": tree.Map{"modulesImages": tree.Map{"digests": tree.Map{"sandboxRollout": tree.Map{"sandboxRollout": "none"}}}}}
	}
	text, err := renderOperator(values)
	if err != nil {
		return nil, err
	}
	return kube.Objects([]byte(text))
}

func renderOperator(values tree.Map) (string, error) {
	rendered, err := render(values)
	var text strings.Builder
	for _, name := range operatorFiles {
		text.WriteString(strings.TrimSpace(rendered[v1alpha1.ModuleName+"/templates/"+name]) + "\n")
	}
	return text.String(), err
}

// render returns each template's output by its path, for a cluster that serves the given group/version/Kinds.
func render(values tree.Map, served ...string) (map[string]string, error) {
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
	context, err := chartutil.ToRenderValues(chart, values, chartutil.ReleaseOptions{Name: v1alpha1.ModuleName}, &chartutil.Capabilities{APIVersions: served})
	if err != nil {
		return nil, err
	}
	return engine.Render(chart, context)
}

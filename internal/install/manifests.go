// Package install puts the operator on a cluster without Deckhouse, and takes it off again.
package install

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/template"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/yaml"
)

//go:embed manifests.yaml.tmpl
var manifests string

// Manifests returns the YAML that installs the operator.
func Manifests(namespace, image string) ([]byte, error) {
	if err := CheckNamespace(namespace); err != nil {
		return nil, err
	}
	if _, err := reference.ParseNormalizedNamed(image); err != nil {
		return nil, fmt.Errorf("--image %q is not an image such as example.com/sandbox-rollout/operator:v0.1.0: %w", image, err)
	}
	var text bytes.Buffer
	err := template.Must(template.New("").Parse(manifests)).Execute(&text, struct{ Namespace, Image string }{strconv.Quote(namespace), strconv.Quote(image)})
	return text.Bytes(), err
}

// CheckNamespace checks the value of --namespace.
func CheckNamespace(namespace string) error {
	if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 {
		return fmt.Errorf("--namespace %q is not a namespace's name: %s", namespace, strings.Join(faults, "; "))
	}
	return nil
}

// Objects splits YAML into its objects.
func Objects(text []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		switch err := decoder.Decode(object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object.Object != nil:
			objects = append(objects, object)
		}
	}
}

// installed returns the objects of an install, whose image does not matter.
func installed(namespace string) ([]*unstructured.Unstructured, error) {
	text, err := Manifests(namespace, "operator")
	if err != nil {
		return nil, err
	}
	return Objects(text)
}

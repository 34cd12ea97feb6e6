package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Apply applies YAML documents as the administrator.
func (c *Cluster) Apply(ctx context.Context, text []byte) error {
	objects, err := kube.Objects(text)
	if err != nil {
		return err
	}
	return c.ApplyObjects(ctx, objects...)
}

// ApplyFiles applies the files that match a pattern.
func (c *Cluster) ApplyFiles(ctx context.Context, pattern string) error {
	files, err := filepath.Glob(pattern)
	if len(files) == 0 {
		return fmt.Errorf("no file matches %s: %w", pattern, err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil {
			err = c.Apply(ctx, text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ApplyObjects applies objects on the server, and waits until each CRD among them is served.
func (c *Cluster) ApplyObjects(ctx context.Context, objects ...*unstructured.Unstructured) error {
	for _, object := range objects {
		err := c.Client.Patch(ctx, object, client.Apply, client.FieldOwner("test"), client.ForceOwnership)
		if err == nil && object.GetKind() == "CustomResourceDefinition" {
			err = c.awaitServed(ctx, object)
		}
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func (c *Cluster) awaitServed(ctx context.Context, crd *unstructured.Unstructured) error {
	kind := schema.GroupKind{Group: tree.Text(crd.Object, "spec", "group"), Kind: tree.Text(crd.Object, "spec", "names", "kind")}
	version := tree.Text(tree.Objects(crd.Object, "spec", "versions")[0], "name")
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		_, err := c.Client.RESTMapper().RESTMapping(kind, version)
		return err == nil, nil
	})
}

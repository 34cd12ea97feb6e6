// Package kube is the client that the operator writes with. The runtime's own
// PatchCollector will not do: it has no preconditions, and no order on failure.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// Client reads from the API server itself, never from a cache.
type Client struct {
	client.WithWatch
	Config *rest.Config
}

// Connect makes a client from KUBECONFIG, the default kubeconfig or the in-cluster config.
func Connect() (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("found no cluster to work on: set KUBECONFIG to a kubeconfig file, or run in a Pod")
	}
	if err != nil {
		return nil, err
	}
	return New(config)
}

// New makes a client without sending a request. It leaves rate limits to the API server's own fairness.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())
	scheme := runtime.NewScheme()
	builder := runtime.SchemeBuilder{
		corev1.AddToScheme, appsv1.AddToScheme, networkingv1.AddToScheme, nodev1.AddToScheme, v1alpha1.AddToScheme,
	}
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	connection, err := rest.HTTPClientFor(config)
	var inner client.WithWatch
	if err == nil {
		inner, err = client.NewWithWatch(config, client.Options{Scheme: scheme, HTTPClient: connection})
	}
	if err == nil {
		inner, err = decodingOnce(inner, config, connection)
	}
	if err != nil {
		return nil, fmt.Errorf("making a client for %s: %w", config.Host, err)
	}
	return &Client{WithWatch: inner, Config: config}, nil
}

// Owner names us in managedFields.
const Owner = client.FieldOwner(v1alpha1.ModuleName)

// Strict makes the API server refuse unknown fields instead of dropping them.
const Strict = client.FieldValidation(metav1.FieldValidationStrict)

// Find returns an object, or nil if it does not exist.
func (c *Client) Find(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	object := Object(kind, namespace, name)
	switch err := c.Get(ctx, client.ObjectKeyFromObject(object), object); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s %s/%s: %w", kind.Kind, namespace, name, err)
	}
	return object, nil
}

// All lists a kind.
func (c *Client) All(ctx context.Context, kind schema.GroupVersionKind, options ...client.ListOption) ([]unstructured.Unstructured, error) {
	list := List(kind)
	if err := c.List(ctx, list, options...); err != nil {
		return nil, fmt.Errorf("listing %s objects: %w", kind.Kind, err)
	}
	return list.Items, nil
}

// Visitor takes the objects of a list, one at a time.
type Visitor = func(*unstructured.Unstructured)

// Each visits every object of a kind, holding one page at a time.
func (c *Client) Each(ctx context.Context, kind schema.GroupVersionKind, visit Visitor, options ...client.ListOption) error {
	_, err := c.EachAsOf(ctx, kind, visit, options...)
	return err
}

// EachAsOf is Each, and returns the resourceVersion of the list.
// client-go's pager will not do: its List keeps every page, and its EachListItem reads ahead and drops the resourceVersion.
func (c *Client) EachAsOf(ctx context.Context, kind schema.GroupVersionKind, visit Visitor, options ...client.ListOption) (string, error) {
	for token := ""; ; {
		page := List(kind)
		if err := c.List(ctx, page, append([]client.ListOption{client.Limit(500), client.Continue(token)}, options...)...); err != nil {
			return "", fmt.Errorf("listing %s objects: %w", kind.Kind, err)
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		token = page.GetContinue()
		if token == "" {
			return page.GetResourceVersion(), nil
		}
	}
}

// Metadata is a merge patch of an object's metadata. A nil value removes its key.
type Metadata struct {
	UID             types.UID                `json:"uid,omitempty"`
	ResourceVersion string                   `json:"resourceVersion,omitempty"`
	Labels          map[string]*string       `json:"labels,omitempty"`
	Annotations     map[string]*string       `json:"annotations,omitempty"`
	Finalizers      *[]string                `json:"finalizers,omitempty"`
	OwnerReferences *[]metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

// MergePatch encodes a JSON merge patch.
func MergePatch(patch any) client.Patch {
	text, err := json.Marshal(patch)
	if err != nil {
		panic(fmt.Sprintf("a patch that has no JSON form: %v", err))
	}
	return client.RawPatch(types.MergePatchType, text)
}

// PatchExactly patches an object's metadata, unless the object has changed since it was read.
func (c *Client) PatchExactly(ctx context.Context, object client.Object, metadata Metadata) error {
	metadata.UID, metadata.ResourceVersion = object.GetUID(), object.GetResourceVersion()
	return c.Patch(ctx, object, MergePatch(map[string]Metadata{"metadata": metadata}), Owner)
}

// ReplaceExactly replaces the whole value at a JSON pointer, unless the object has changed since it was read.
func (c *Client) ReplaceExactly(ctx context.Context, object client.Object, pointer string, value any) error {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	patch, err := json.Marshal([]operation{
		{"replace", "/metadata/resourceVersion", object.GetResourceVersion()},
		{"replace", pointer, value},
	})
	if err != nil {
		return err
	}
	return c.Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch), Owner, Strict)
}

// DeleteExactly deletes an object, unless it has changed since it was read. One that is gone already is no error.
func (c *Client) DeleteExactly(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	guard := client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}
	return client.IgnoreNotFound(c.Delete(ctx, object, append(options, guard)...))
}

// Remove deletes an object of ours by name, with what it owns. It reads first, so that asking twice writes once.
func (c *Client) Remove(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) error {
	object, err := c.Find(ctx, kind, namespace, name)
	if Absent(err) {
		return nil
	}
	if object == nil || object.GetDeletionTimestamp() != nil {
		return err
	}
	return client.IgnoreNotFound(c.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

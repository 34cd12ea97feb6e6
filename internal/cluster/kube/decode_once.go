package kube

import (
	"context"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// decodeOnce lists and watches agent-sandbox's objects. apimachinery scans each unstructured
// object about ten times, and builds a list twice, which would be the largest part of our work on a fleet.
type decodeOnce struct {
	client.WithWatch
	raw rest.Interface
}

func decodingOnce(inner client.WithWatch, config *rest.Config, connection *http.Client) (client.WithWatch, error) {
	raw, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), connection)
	return decodeOnce{inner, raw}, err
}

func isOfAgentSandbox(list client.ObjectList) bool {
	_, isUnstructured := list.(*unstructured.UnstructuredList)
	group := list.GetObjectKind().GroupVersionKind().Group
	return isUnstructured && (group == agentsandbox.Sandbox.Group || group == agentsandbox.ExtensionsGroup)
}

func (c decodeOnce) request(list client.ObjectList, options []client.ListOption, watches bool) (*rest.Request, error) {
	kind := list.GetObjectKind().GroupVersionKind()
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	mapping, err := c.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	asked := new(client.ListOptions).ApplyOptions(options)
	parameters := *asked.AsListOptions()
	parameters.Watch = watches
	return c.raw.Get().AbsPath("apis", kind.Group, kind.Version).Namespace(asked.Namespace).Resource(mapping.Resource.Resource).
		SpecificallyVersionedParams(&parameters, metav1.ParameterCodec, metav1.SchemeGroupVersion), nil
}

func (c decodeOnce) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	if !isOfAgentSandbox(into) {
		return c.WithWatch.List(ctx, into, options...)
	}
	request, err := c.request(into, options, false)
	if err != nil {
		return err
	}
	answer := request.Do(ctx)
	if err := answer.Error(); err != nil {
		return err
	}
	body, _ := answer.Raw() // That is the same error.
	var page struct {
		Metadata tree.Map   `json:"metadata"`
		Items    []tree.Map `json:"items"`
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(body, &page); err != nil {
		return err
	}
	list := into.(*unstructured.UnstructuredList)
	list.Object["metadata"] = page.Metadata
	list.Items = make([]unstructured.Unstructured, len(page.Items))
	for i, item := range page.Items {
		list.Items[i].Object = item
	}
	return nil
}

func (c decodeOnce) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	if !isOfAgentSandbox(list) {
		return c.WithWatch.Watch(ctx, list, options...)
	}
	request, err := c.request(list, options, true)
	if err != nil {
		return nil, err
	}
	body, err := request.Stream(ctx)
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcher(events{body, kjson.NewDecoderCaseSensitivePreserveInts(body)}, reporter), nil
}

// events is a watch.Decoder.
type events struct {
	body    io.Closer
	decoder kjson.Decoder
}

func (e events) Close() { _ = e.body.Close() }

func (e events) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object tree.Map        `json:"object"`
	}
	err := e.decoder.Decode(&event)
	return event.Type, &unstructured.Unstructured{Object: event.Object}, err
}

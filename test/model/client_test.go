package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// operatorClient is the controller's way to the server. A method that it lacks panics, which fails the test.
type operatorClient struct {
	client.WithWatch
	w *world
}

func kindOf(o runtime.Object) string {
	return strings.TrimSuffix(must(apiutil.GVKForObject(o, scheme.Scheme)).Kind, "List")
}

func decode(text []byte) (content tree.Map) {
	return *must(&content, json.Unmarshal(text, &content))
}

// sent returns an object as it arrives at the server.
func sent(o client.Object) *object {
	next := &object{Object: decode(must(json.Marshal(o)))}
	next.SetGroupVersionKind(must(apiutil.GVKForObject(o, scheme.Scheme)))
	return next
}

// send makes a request, and reads the answer into its object.
func (c operatorClient) send(ctx context.Context, verb string, o client.Object, serve func() (*object, error)) error {
	var answer *object
	err := c.w.request(ctx, verb, kindOf(o), o.GetName(), func() (err error) {
		answer, err = serve()
		return err
	})
	if err != nil || answer == nil {
		return err
	}
	if into, ok := o.(*object); ok {
		answer.DeepCopyInto(into)
		return nil
	}
	return json.Unmarshal(must(json.Marshal(answer.Object)), o)
}

func (c operatorClient) Get(ctx context.Context, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
	o.SetName(key.Name)
	return c.send(ctx, "get", o, func() (*object, error) {
		if pod := c.w.runningPod(key.Name); pod != nil && kindOf(o) == podKind {
			return pod, nil
		}
		return c.w.expect(kindOf(o), key.Name, "", "")
	})
}

func (c operatorClient) Create(ctx context.Context, o client.Object, options ...client.CreateOption) error {
	dryRun := len(new(client.CreateOptions).ApplyOptions(options).DryRun) > 0
	return c.send(ctx, "create", o, func() (*object, error) { return c.w.create(byOperator, sent(o), dryRun) })
}

func (c operatorClient) Update(ctx context.Context, o client.Object, options ...client.UpdateOption) error {
	dryRun := len(new(client.UpdateOptions).ApplyOptions(options).DryRun) > 0
	return c.send(ctx, "update", o, func() (*object, error) { return c.w.update(byOperator, sent(o), dryRun) })
}

func (c operatorClient) Patch(ctx context.Context, o client.Object, patch client.Patch, options ...client.PatchOption) error {
	if patch.Type() != types.MergePatchType {
		return errors.New("this server takes only merge patches")
	}
	dryRun := len(new(client.PatchOptions).ApplyOptions(options).DryRun) > 0
	return c.send(ctx, "patch", o, func() (*object, error) {
		stored, err := c.w.expect(kindOf(o), o.GetName(), "", "")
		if err != nil {
			return nil, err
		}
		next := stored.DeepCopy()
		merge(next.Object, decode(must(patch.Data(o))))
		return c.w.update(byOperator, next, dryRun)
	})
}

func (c operatorClient) Delete(ctx context.Context, o client.Object, options ...client.DeleteOption) error {
	only := cmp.Or(new(client.DeleteOptions).ApplyOptions(options).Preconditions, &metav1.Preconditions{})
	return c.send(ctx, "delete", o, func() (*object, error) {
		stored, err := c.w.expect(kindOf(o), o.GetName(), *cmp.Or(only.UID, new(types.UID)), *cmp.Or(only.ResourceVersion, new(string)))
		c.w.remove(byOperator, stored)
		return nil, err
	})
}

type statusClient struct {
	client.SubResourceWriter
	of operatorClient
}

func (c operatorClient) Status() client.SubResourceWriter { return statusClient{of: c} }

func (s statusClient) Update(ctx context.Context, o client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.of.send(ctx, "update the status of", o, func() (*object, error) {
		stored, err := s.of.w.expect(kindOf(o), o.GetName(), o.GetUID(), o.GetResourceVersion())
		if err != nil {
			return nil, err
		}
		next := stored.DeepCopy()
		next.Object["status"] = sent(o).Object["status"]
		return s.of.w.update(byOperator, next, false)
	})
}

func (s statusClient) Patch(ctx context.Context, o client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.of.Patch(ctx, o, patch)
}

// selection is what a list or a watch is for.
type selection struct {
	kind string
	*client.ListOptions
}

func selectionOf(list client.ObjectList, options []client.ListOption) selection {
	return selection{kindOf(list), new(client.ListOptions).ApplyOptions(options)}
}

func (s selection) has(o *object) bool {
	return o != nil && o.GetKind() == s.kind && (s.Namespace == "" || s.Namespace == o.GetNamespace()) &&
		(s.LabelSelector == nil || s.LabelSelector.Matches(labels.Set(o.GetLabels())))
}

func (c operatorClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	wanted := selectionOf(list, options)
	found := &unstructured.UnstructuredList{}
	err := c.w.request(ctx, "list", wanted.kind, fmt.Sprint(wanted.LabelSelector), func() error {
		found.SetResourceVersion(strconv.Itoa(len(c.w.log)))
		for _, o := range c.w.objects[wanted.kind] {
			if wanted.has(o) {
				found.Items = append(found.Items, *o.DeepCopy())
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if into, ok := list.(*unstructured.UnstructuredList); ok {
		*into = *found
		return nil
	}
	return json.Unmarshal(must(found.MarshalJSON()), list)
}

// watcher gets an event only when the driver delivers it.
type watcher struct {
	selection
	events chan watch.Event
	// seen is how much of the server's log it has been shown.
	seen int
}

func (c operatorClient) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	c.w.mutex.Lock()
	defer c.w.mutex.Unlock()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	next := &watcher{selection: selectionOf(list, options), events: make(chan watch.Event, 1)}
	version, err := strconv.Atoi(next.Raw.ResourceVersion)
	if err != nil {
		return nil, apierrors.NewBadRequest("this server watches only from the resourceVersion of a list")
	}
	next.seen = version
	name := next.kind
	if _, onlyMetadata := list.(*metav1.PartialObjectMetadataList); onlyMetadata {
		name += " metadata"
	}
	c.w.watchers[name] = next
	return watch.NewProxyWatcher(next.events), nil
}

// advance sends the next event, and reports whether there was one.
func (w *watcher) advance(log []change) bool {
	for w.seen < len(log) {
		c := log[w.seen]
		w.seen++
		var event watch.EventType
		switch was, is := w.has(c.before), w.has(c.after); {
		case was && is:
			event = watch.Modified
		case is:
			event = watch.Added
		case was:
			event = watch.Deleted
		default:
			continue
		}
		last := c.object().DeepCopy()
		last.SetResourceVersion(strconv.Itoa(w.seen))
		w.events <- watch.Event{Type: event, Object: last}
		return true
	}
	return false
}

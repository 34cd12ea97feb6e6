package config

import (
	"context"
	"log/slog"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
)

// Kinds are those that are read and copied.
var Kinds = []string{v1alpha1.KindConfigMap, v1alpha1.KindSecret}

var watchBackoff = wait.Backoff{Duration: time.Second, Factor: 2, Cap: 30 * time.Second, Steps: math.MaxInt}

// Object names a ConfigMap or a Secret.
type Object struct{ Kind, Namespace, Name string }

// Watch follows one kind with one request, and only by its metadata. An informer would list and keep every object.
type Watch struct {
	Client *kube.Client
	Log    *slog.Logger
	Kind   string
	// Namespace is empty for all.
	Namespace string
	// Began is called whenever changes may have been missed, with the copies that there are. Changed is called for each later change.
	Began   func(copies []Object)
	Changed func(object Object, isCopy bool)
}

// Run returns when the context ends.
func (w Watch) Run(ctx context.Context) {
	delay := watchBackoff.DelayFunc()
	for version := ""; ctx.Err() == nil; {
		var err error
		if version == "" {
			version, err = w.list(ctx)
		}
		if err == nil {
			version, err = w.follow(ctx, version)
		}
		if err == nil {
			delay = watchBackoff.DelayFunc()
		} else if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			version = ""
		} else if ctx.Err() == nil {
			w.Log.Warn("will try again", "watching", w.Kind, "error", err.Error())
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay()):
		}
	}
}

func (w Watch) emptyList() *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(w.Kind + "List"))
	return list
}

// Copies lists ours, and returns the resourceVersion of the list.
func (w Watch) Copies(ctx context.Context) (copies []Object, version string, err error) {
	list := w.emptyList()
	err = w.Client.List(ctx, list, client.InNamespace(w.Namespace), client.HasLabels{v1alpha1.CopyLabel})
	for _, item := range list.Items {
		copies = append(copies, Object{w.Kind, item.Namespace, item.Name})
	}
	return copies, list.ResourceVersion, err
}

func (w Watch) list(ctx context.Context) (version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	copies, version, err := w.Copies(ctx)
	if err != nil {
		return "", err
	}
	w.Began(copies)
	return version, nil
}

// follow returns the resourceVersion that it has got to.
func (w Watch) follow(ctx context.Context, version string) (string, error) {
	raw := &metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(600))}
	stream, err := w.Client.Watch(ctx, w.emptyList(), &client.ListOptions{Namespace: w.Namespace, Raw: raw})
	if err != nil {
		return version, err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		object, ok := event.Object.(metav1.Object)
		if !ok {
			return version, apierrors.FromObject(event.Object)
		}
		version = object.GetResourceVersion()
		if event.Type != watch.Bookmark {
			isCopy := event.Type != watch.Deleted && object.GetLabels()[v1alpha1.CopyLabel] != ""
			w.Changed(Object{w.Kind, object.GetNamespace(), object.GetName()}, isCopy)
		}
	}
	return version, nil
}

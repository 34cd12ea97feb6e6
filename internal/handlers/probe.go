package handlers

import (
	"context"
	"fmt"
	"strings"
	"time"

	sdk "github.com/deckhouse/module-sdk/pkg"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// Probe finds out what an empty snapshot of agent-sandbox's kinds means: that
// there are none, that the CRD is missing, or that the watch is not on yet.
func Probe(ctx context.Context, c *kube.Client, snapshots sdk.Snapshots) (unavailable string, unwatched []snapshot.Binding, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, binding := range snapshot.Upstream {
		if len(snapshots.Get(binding.Name)) > 0 {
			continue
		}
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(binding.Kind)
		switch err := c.List(ctx, list, client.Limit(1)); {
		case kube.Absent(err):
			return whyAbsent(c, binding), nil, nil
		case err != nil:
			return "", nil, fmt.Errorf("listing %s objects: %w", binding.Kind.Kind, err)
		case len(list.Items) > 0:
			unwatched = append(unwatched, binding)
		}
	}
	return "", unwatched, nil
}

func whyAbsent(c *kube.Client, binding snapshot.Binding) string {
	kind := binding.Kind
	mappings, _ := c.RESTMapper().RESTMappings(kind.GroupKind()) // No mapping is the other answer.
	var versions []string
	for _, mapping := range mappings {
		if version := mapping.GroupVersionKind.Version; version != kind.Version {
			versions = append(versions, version)
		}
	}
	if len(versions) > 0 {
		return fmt.Sprintf("agent-sandbox serves %s only as %s, and %s is needed: install agent-sandbox v0.5.0 or later",
			kind.Kind, strings.Join(versions, ", "), kind.Version)
	}
	return fmt.Sprintf("the CRD for %s (%s) is missing: install agent-sandbox with its extensions", kind.Kind, kind.GroupVersion())
}

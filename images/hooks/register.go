package main

import (
	"context"
	"slices"

	sdk "github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/handlers"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// tick is slower than the compiled-in hooks', because each one starts a process.
var tick = []sdk.ScheduleConfig{{Name: "tick", Crontab: "*/2 * * * * *"}}

func register() {
	add := func(name string, config *sdk.HookConfig, body func(context.Context, *handlers.Handlers, handlers.Input) error) {
		registry.RegisterFunc(config, handle(body))
		// It was named after this file.
		config.Metadata.Name = name
	}
	add("setup", &sdk.HookConfig{OnStartup: &sdk.OrderedConfig{Order: 10}},
		func(ctx context.Context, h *handlers.Handlers, _ handlers.Input) error { return h.Setup(ctx) })
	add("rollout", &sdk.HookConfig{Queue: handlers.RolloutQueue, Schedule: tick, Kubernetes: watches(slices.Concat(snapshot.Own, snapshot.Upstream)...)},
		func(ctx context.Context, h *handlers.Handlers, in handlers.Input) error {
			// Every binding is on from the start, so a missing row is on its way.
			_, err := h.Rollout(ctx, in)
			return err
		})
	add("steps", &sdk.HookConfig{Queue: handlers.StepsQueue, Schedule: tick, Kubernetes: watches(snapshot.Steps)},
		func(ctx context.Context, h *handlers.Handlers, in handlers.Input) error { return h.Steps(ctx, in) })
	add("cleanup", &sdk.HookConfig{OnAfterDeleteHelm: &sdk.OrderedConfig{Order: 10}},
		func(ctx context.Context, h *handlers.Handlers, in handlers.Input) error { return h.Cleanup(ctx, in) })
}

func watches(bindings ...snapshot.Binding) []sdk.KubernetesConfig {
	configs := make([]sdk.KubernetesConfig, len(bindings))
	for i, binding := range bindings {
		configs[i] = sdk.KubernetesConfig{
			Name: binding.Name, APIVersion: binding.Kind.GroupVersion().String(), Kind: binding.Kind.Kind,
			LabelSelector: binding.Selector, JqFilter: binding.JQ, WaitForSynchronization: new(false),
		}
		if binding.Names != nil {
			configs[i].NameSelector = &sdk.NameSelector{MatchNames: binding.Names}
			configs[i].NamespaceSelector = &sdk.NamespaceSelector{NameSelector: &sdk.NameSelector{MatchNames: []string{v1alpha1.DefaultNamespace}}}
		}
	}
	return configs
}

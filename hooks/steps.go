package hooks

import (
	"context"

	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/sdk"

	"github.com/sandbox-rollout/sandbox-rollout/internal/handlers"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// registerSteps adds the hook that runs checks.
func registerSteps(h *handlers.Handlers) {
	config := &gohook.HookConfig{
		Queue:      handlers.StepsQueue,
		Schedule:   tick,
		Settings:   &gohook.HookConfigSettings{EnableSchedulesOnStartup: true},
		Kubernetes: []gohook.KubernetesConfig{watch(snapshot.Steps, h.Namespace)},
	}
//line /modules/900-sandbox-rollout/hooks/steps.go:22
	sdk.RegisterFunc(config, func(ctx context.Context, input *gohook.HookInput) error {
		return h.Steps(ctx, inputOf(input))
	})
}

package hooks

import (
	"context"

	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/sdk"

	"github.com/sandbox-rollout/sandbox-rollout/internal/handlers"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// registerRollout adds the hook that locks, rolls and unlocks.
func registerRollout(h *handlers.Handlers) {
	config := &gohook.HookConfig{
		Queue:    handlers.RolloutQueue,
		Schedule: tick,
		// Helm's trouble must not stop the clock.
		Settings: &gohook.HookConfigSettings{EnableSchedulesOnStartup: true},
	}
	for _, binding := range snapshot.Own {
		config.Kubernetes = append(config.Kubernetes, watch(binding, h.Namespace))
	}
	// A binding on a kind whose CRD is missing blocks the main queue. These start
	// without their kind, and get it once the handler has seen an object of it.
	for _, binding := range snapshot.Upstream {
		dormant := watch(binding, h.Namespace)
		dormant.ApiVersion, dormant.Kind = "", ""
		config.Kubernetes = append(config.Kubernetes, dormant)
	}

//line /modules/900-sandbox-rollout/hooks/rollout.go:33
	sdk.RegisterFunc(config, func(ctx context.Context, input *gohook.HookInput) error {
		unwatched, err := h.Rollout(ctx, inputOf(input))
		for _, binding := range unwatched {
			*input.BindingActions = append(*input.BindingActions, gohook.BindingAction{
				Name: binding.Name, Action: "UpdateKind", ApiVersion: binding.Kind.GroupVersion().String(), Kind: binding.Kind.Kind,
			})
		}
		return err
	})
}

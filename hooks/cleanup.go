package hooks

import (
	"context"

	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/sdk"

	"github.com/sandbox-rollout/sandbox-rollout/internal/handlers"
)

// registerCleanup adds the hook that lets every pool go after a disable.
func registerCleanup(h *handlers.Handlers) {
	config := &gohook.HookConfig{OnAfterDeleteHelm: &gohook.OrderedConfig{Order: 10}}
//line /modules/900-sandbox-rollout/hooks/cleanup.go:16
	sdk.RegisterFunc(config, func(ctx context.Context, input *gohook.HookInput) error {
		h.Cleanup(ctx, inputOf(input))
		return nil
	})
}

package hooks

import (
	"context"

	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/sdk"

	"github.com/sandbox-rollout/sandbox-rollout/internal/handlers"
)

// registerSetup adds the hook that runs first, at each start and each enable.
func registerSetup(h *handlers.Handlers) {
	config := &gohook.HookConfig{OnStartup: &gohook.OrderedConfig{Order: 10}}
//line /modules/900-sandbox-rollout/hooks/setup.go:16
	sdk.RegisterFunc(config, func(context.Context, *gohook.HookInput) error {
		h.SetEnabled(true)
		return nil
	})
}

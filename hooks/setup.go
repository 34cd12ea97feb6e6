package hooks

import (
	"context"

	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/sdk"
)

// registerSetup adds the hook that starts the controller, at each start and each enable.
func registerSetup(m *Module) {
	config := &gohook.HookConfig{OnStartup: &gohook.OrderedConfig{Order: 10}}
//line /modules/900-sandbox-rollout/hooks/setup.go:14
	sdk.RegisterFunc(config, func(ctx context.Context, _ *gohook.HookInput) error {
		m.start(ctx)
		return nil
	})
}

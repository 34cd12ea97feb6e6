package hooks

import (
	"context"

	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/sdk"

	"github.com/sandbox-rollout/sandbox-rollout/internal/controller"
)

// registerCleanup adds the hook that lets every pool go after a disable.
// It runs in the main queue, so what it cannot do is logged, not returned.
func registerCleanup(m *Module) {
	config := &gohook.HookConfig{OnAfterDeleteHelm: &gohook.OrderedConfig{Order: 10}}
//line /modules/900-sandbox-rollout/hooks/cleanup.go:17
	sdk.RegisterFunc(config, func(ctx context.Context, input *gohook.HookInput) error {
		m.Stop()
		if err := controller.Disable(ctx, m.Options); err != nil {
			m.Log.Error("the clean-up is incomplete: enable and disable the module to try again", "error", err.Error())
		}
		input.MetricsCollector.Expire(string(seriesGroup))
		return nil
	})
}

package hooks

import (
	"context"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/helm/helm3lib"
	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/sdk"

	"github.com/sandbox-rollout/sandbox-rollout/internal/handlers"
)

// registerBeforeHelm adds the hook that runs at each edit of the settings, ahead of the chart.
func registerBeforeHelm(h *handlers.Handlers) {
	config := &gohook.HookConfig{OnBeforeHelm: &gohook.OrderedConfig{Order: 10}}
//line /modules/900-sandbox-rollout/hooks/before_helm.go:18
	sdk.RegisterFunc(config, func(ctx context.Context, input *gohook.HookInput) error {
		h.Wake(ctx, inputOf(input))
		if h.OnDeckhouse {
			return nil
		}
		// Helm remembers the API server's kinds, and would miss CRDs that came after us. Deckhouse has a global hook for this.
		return helm3lib.ReinitActionConfig(log.Default())
	})
}

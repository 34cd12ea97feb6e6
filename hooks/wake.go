package hooks

import (
	"context"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/helm/helm3lib"
	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/sdk"
)

// registerWake adds the hook that runs at each edit of the values, in the main queue, and wakes the lock hook in its own.
func registerWake(m *Module) {
	config := &gohook.HookConfig{OnBeforeHelm: &gohook.OrderedConfig{Order: 10}}
//line /modules/900-sandbox-rollout/hooks/wake.go:16
	sdk.RegisterFunc(config, func(context.Context, *gohook.HookInput) error {
		// A run that has begun has the old values, so this asks whether or not one is due.
		m.WakeHook()
		if !m.RunsHelm {
			return nil
		}
		// Helm remembers the API server's kinds, and would miss CRDs that came after us. Deckhouse has a global hook for this.
		return helm3lib.ReinitActionConfig(log.Default())
	})
}

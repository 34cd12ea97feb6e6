package hooks

import (
	"context"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/helm/helm3lib"
	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/sdk"
)

// registerCapabilities adds the hook that lets the chart see CRDs which arrived after we started.
// Helm asks the API server once and remembers. Deckhouse has a global hook for this.
func registerCapabilities() {
	config := &gohook.HookConfig{OnBeforeHelm: &gohook.OrderedConfig{Order: 10}}
//line /modules/900-sandbox-rollout/hooks/capabilities.go:17
	sdk.RegisterFunc(config, func(context.Context, *gohook.HookInput) error {
		return helm3lib.ReinitActionConfig(log.Default())
	})
}

// Package hooks binds the handlers to addon-operator.
//
// sdk.RegisterFunc takes a hook's module and name from the file of its caller,
// and panics unless that is under /modules/NNN-name/hooks/. The line directives
// in this package say so in any checkout, with -trimpath and under go install.
package hooks

import (
	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/shell-operator/pkg/kube_events_manager/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/handlers"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// ModuleDir is the folder name that the line directives give the module.
const ModuleDir = "900-sandbox-rollout"

// tick is the only way that time passes for a hook.
var tick = []gohook.ScheduleConfig{{Name: "tick", Crontab: "* * * * * *"}}

// Register adds every hook to addon-operator's registry. Call it once.
func Register(h *handlers.Handlers) {
	registerSetup(h)
	registerBeforeHelm(h)
	registerRollout(h)
	registerSteps(h)
	registerCleanup(h)
}

func watch(binding snapshot.Binding, namespace string) gohook.KubernetesConfig {
	config := gohook.KubernetesConfig{
		Name:          binding.Name,
		ApiVersion:    binding.Kind.GroupVersion().String(),
		Kind:          binding.Kind.Kind,
		LabelSelector: binding.Selector,
		// The main queue must never wait for a pool.
		WaitForSynchronization: new(false),
		FilterFunc: func(object *unstructured.Unstructured) (gohook.FilterResult, error) {
			return binding.Filter(object), nil
		},
	}
	if binding.Names != nil {
		config.NameSelector = &types.NameSelector{MatchNames: binding.Names}
		config.NamespaceSelector = &types.NamespaceSelector{NameSelector: &types.NameSelector{MatchNames: []string{namespace}}}
	}
	return config
}

func inputOf(input *gohook.HookInput) handlers.Input {
	return handlers.Input{Values: input.Values, Snapshots: input.Snapshots, Metrics: input.MetricsCollector}
}

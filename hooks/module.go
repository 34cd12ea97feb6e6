// Package hooks holds the module's hooks, one to a file. lock.go is the one that matters.
//
// sdk.RegisterFunc takes a hook's module and name from the file of its caller,
// and panics unless that is under /modules/NNN-name/hooks/. The line directives
// in this package say so in any checkout, with -trimpath and under go install.
package hooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	sdkpkg "github.com/deckhouse/module-sdk/pkg"
	gohook "github.com/flant/addon-operator/pkg/module_manager/go_hook"
	kemtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/controller"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

const (
	// ModuleDir is the folder name that the line directives give the module.
	ModuleDir = "900-sandbox-rollout"
	// ValuesKey is the module's part of the values.
	ValuesKey = "sandboxRollout"
)

// Module is what the hooks share.
type Module struct {
	controller.Options
	// RunsHelm is true where this runtime renders the chart.
	RunsHelm bool

	// controller is nil while the module is disabled.
	controller atomic.Pointer[controller.Controller]
	// mutex keeps a new controller from missing a config.
	mutex  sync.Mutex
	config *catalog.Config

	// Only the lock hook's runs use these.
	values   string
	settings *settings.Settings
	bound    []string
	warned   string
}

// Register adds every hook to addon-operator's registry. Call it once.
func Register(m *Module) {
	registerSetup(m)
	registerWake(m)
	registerLock(m)
	registerCleanup(m)
}

// Controller returns the one that is running, or nil while the module is disabled.
func (m *Module) Controller() *controller.Controller { return m.controller.Load() }

// SetConfig passes on the ModuleConfig as it is written.
func (m *Module) SetConfig(config catalog.Config) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.config = &config
	if c := m.controller.Load(); c != nil {
		c.SetConfig(config)
	}
}

func (m *Module) start(ctx context.Context) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.controller.Load() == nil {
		c := controller.Start(context.WithoutCancel(ctx), m.Options)
		if m.config != nil {
			c.SetConfig(*m.config)
		}
		m.controller.Store(c)
	}
}

// Stop returns once the controller writes nothing more.
func (m *Module) Stop() {
	if c := m.controller.Swap(nil); c != nil {
		c.Stop()
	}
}

// parse never takes settings that cannot be read for empty ones, which would let every pool go.
func (m *Module) parse(values sdkpkg.PatchableValuesCollector) (*settings.Settings, error) {
	section, ok := values.GetOk(ValuesKey)
	if !ok || !section.IsObject() {
		return nil, errors.New("the values have no " + ValuesKey + " section, so nothing is changed")
	}
	if section.Raw != m.values {
		parsed, err := settings.Parse([]byte(section.Raw))
		if err != nil {
			return nil, fmt.Errorf("the settings cannot be read, so nothing is changed: %w", err)
		}
		m.values, m.settings = section.Raw, parsed
	}
	return m.settings, nil
}

// bind gives the bindings on agent-sandbox's kinds their kinds, once the CRDs exist. An empty snapshot can mean that
// there are no such objects, no CRD or no watch, so only then does it ask. While it is not watching, the snapshots say nothing.
func (m *Module) bind(ctx context.Context, c *controller.Controller, input *gohook.HookInput) (watching bool, unavailable string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	watching = true
	for _, binding := range []struct {
		name string
		kind schema.GroupVersionKind
	}{{templates, agentsandbox.Template}, {pools, agentsandbox.Pool}} {
		if len(input.Snapshots.Get(binding.name)) > 0 {
			continue
		}
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(binding.kind)
		switch err := m.Client.List(ctx, list, client.Limit(1)); {
		case kube.Absent(err):
			c.WakeAfter(2 * time.Second)
			return true, m.warnOnce(m.Client.WhyAbsent(binding.kind))
		case err != nil:
			// Failing the run would hold the next one back for five seconds.
			m.warnOnce(fmt.Sprintf("will try again to list %s objects: %v", binding.kind.Kind, err))
			c.WakeAfter(time.Second)
			return false, ""
		case len(list.Items) > 0 || !slices.Contains(m.bound, binding.name):
			*input.BindingActions = append(*input.BindingActions, gohook.BindingAction{
				Name: binding.name, Action: "UpdateKind", ApiVersion: binding.kind.GroupVersion().String(), Kind: binding.kind.Kind,
			})
			watching = watching && len(list.Items) == 0
			if !slices.Contains(m.bound, binding.name) {
				m.bound = append(m.bound, binding.name)
			}
		}
		// The runtime does not say whether it could start the watch.
		c.WakeAfter(10 * time.Second)
	}
	return watching, ""
}

// lockNamespaces is for --watch-namespaces, which has no right to watch other Secrets. A shard's bindings are for
// the whole cluster: by label, the runtime would start one namespace at a time, and only log a list that fails.
func (m *Module) lockNamespaces() *kemtypes.NamespaceSelector {
	if len(m.Scope) == 0 {
		return nil
	}
	return &kemtypes.NamespaceSelector{NameSelector: &kemtypes.NameSelector{MatchNames: m.Scope}}
}

func (m *Module) warnOnce(message string) string {
	if message != m.warned {
		m.warned = message
		m.Log.Warn(message)
	}
	return message
}

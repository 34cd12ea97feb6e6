package operator

import (
	dlog "github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/helm"
	helmclient "github.com/flant/addon-operator/pkg/helm/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/lease"
)

// fenceHelm lets Helm change a release only while the lease is held. Helm makes its own client, whose transport cannot be wrapped.
func fenceHelm(factory *helm.ClientFactory, fence *lease.Fence) {
	newClient := factory.NewClientFn
	factory.NewClientFn = func(logger *dlog.Logger, labels map[string]string) helmclient.HelmClient {
		return fencedHelm{newClient(logger, labels), fence}
	}
}

type fencedHelm struct {
	helmclient.HelmClient
	fence *lease.Fence
}

func (h fencedHelm) UpgradeRelease(name, chart string, valuesPaths, setValues []string, labels map[string]string, namespace string) error {
	if err := h.fence.Check(); err != nil {
		return err
	}
	return h.HelmClient.UpgradeRelease(name, chart, valuesPaths, setValues, labels, namespace)
}

func (h fencedHelm) DeleteRelease(name string) error {
	if err := h.fence.Check(); err != nil {
		return err
	}
	return h.HelmClient.DeleteRelease(name)
}

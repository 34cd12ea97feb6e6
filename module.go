// Package sandboxrollout embeds the module's files, so that the binaries need no others.
package sandboxrollout

import "embed"

// Module holds the chart, the schemas and the monitoring files.
//
//go:embed Chart.yaml values.yaml module.yaml .helmignore openapi all:templates monitoring
var Module embed.FS

// The CRDs. `make generate` writes our own two.
var (
	//go:embed crds/sandbox.deckhouse.io_poolrollouts.yaml
	PoolRolloutCRD []byte
	//go:embed crds/sandbox.deckhouse.io_poolpolicies.yaml
	PoolPolicyCRD []byte
	//go:embed crds/deckhouse.io_moduleconfigs.yaml
	ModuleConfigCRD []byte
)

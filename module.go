// Package sandboxrollout embeds the module's files, so that the binaries need no others.
package sandboxrollout

import "embed"

// Module holds the chart, the schemas and the monitoring files.
//
//go:embed Chart.yaml values.yaml module.yaml .helmignore openapi all:templates monitoring
var Module embed.FS

// PoolRolloutCRD is generated from package v1alpha1.
//
//go:embed crds/sandbox.deckhouse.io_poolrollouts.yaml
var PoolRolloutCRD []byte

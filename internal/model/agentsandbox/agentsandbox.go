// Package agentsandbox names what we rely on in Kubernetes agent-sandbox. Its Go
// module needs newer Kubernetes libraries than addon-operator allows, so we cannot import it.
package agentsandbox

import (
	"fmt"
	"hash/fnv"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds.
var (
	Sandbox  = schema.GroupVersionKind{Group: "agents.x-k8s.io", Version: version, Kind: "Sandbox"}
	Template = extensions.WithKind("SandboxTemplate")
	Pool     = extensions.WithKind("SandboxWarmPool")
	Claim    = extensions.WithKind("SandboxClaim")

	extensions = schema.GroupVersion{Group: ExtensionsGroup, Version: version}
)

// agent-sandbox's names.
const (
	version         = "v1beta1"
	ExtensionsGroup = "extensions.agents.x-k8s.io"

	// PoolLabel counts a Sandbox for the pool whose name hashes to its value. A claim needs only its presence.
	PoolLabel            = "agents.x-k8s.io/warm-pool-sandbox"
	TemplateRefHashLabel = "agents.x-k8s.io/sandbox-template-ref-hash"
	TemplateHashLabel    = "agents.x-k8s.io/sandbox-template-hash"
	ClaimLabel           = "agents.x-k8s.io/claim-uid"

	TemplateRefAnnotation = "agents.x-k8s.io/sandbox-template-ref"
	SandboxNameAnnotation = "agents.x-k8s.io/sandbox-name"
	SafeToEvictAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict"

	// ClaimExpired is the reason of a claim whose shutdownTime has passed.
	ClaimExpired = "ClaimExpired"

	OnReplenish = "OnReplenish"
	Recreate    = "Recreate"
)

// PublicNameServers are injected where a template has neither a network policy nor a DNS policy.
var PublicNameServers = []any{"8.8.8.8", "1.1.1.1"}

// Hash is agent-sandbox's hash for label values.
func Hash(text string) string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(text))
	return fmt.Sprintf("%08x", hash.Sum32())
}

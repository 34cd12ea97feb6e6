// Package version says which release a binary is.
package version

import "runtime/debug"

// These are set by the linker in a release.
var (
	stamped  string
	registry string
)

// String returns the release, as v1.2.3.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "v0.0.0"
}

// OperatorImage returns the image that was published with this release, or nothing if the binary does not know it.
func OperatorImage() string {
	if registry == "" {
		return ""
	}
	return registry + "/sandbox-rollout/operator:" + String()
}

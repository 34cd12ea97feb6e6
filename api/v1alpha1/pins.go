package v1alpha1

// The kinds of Pin.
const (
	KindConfigMap = "ConfigMap"
	KindSecret    = "Secret"
	KindImage     = "Image"
)

// Pin ties a name in the team's template to what it stands for in one revision.
type Pin struct {
	// Kind is ConfigMap, Secret or Image.
	Kind string `json:"kind"`
	// Name is as the team spells it.
	Name string `json:"name"`
	// Keys are those that the template reads. There are none where it reads all.
	Keys []string `json:"keys,omitempty"`
	// To is the copy of a ConfigMap, the standby copy of a Secret, or the digest of an image.
	To string `json:"to,omitempty"`
	// AsFound is true where sandboxes that were built without the pin have the same, so it makes none of them stale.
	AsFound bool `json:"asFound,omitempty"`
	// Note says why an image is not pinned, or has kept an earlier digest.
	Note string `json:"note,omitempty"`
}

package snapshot

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
)

// Lock is the row of a Secret that serves as a lock. It never holds a user's data.
// The Name of a pool's own is always the pool's with LockSuffix, also where LockName gives the Secret a shorter one.
type Lock struct {
	Meta
	// Label is the value of the lock label.
	Label string `json:"label"`
	// Own is true for a Secret that the module made.
	Own bool `json:"own"`
	// Annotation is the value of the locked annotation, if that is present.
	Annotation *string `json:"annotation"`
	// Data is base64, and only that of our own Secrets.
	Data map[string]string `json:"data"`
	// Pools is what a user's Secret says about each pool that uses it.
	Pools map[string]LockState `json:"pools"`
	// Object is the Secret, if it is our own.
	Object *unstructured.Unstructured `json:"-"`
}

// LockSuffix makes the name of a pool's own lock from the pool's.
const LockSuffix = "-lock"

// LockName names the Secret of a pool's own lock. Where the pool's name leaves no room for the suffix, it is
// shortened, and the Secret names its pool in an annotation.
func LockName(pool string) string {
	if len(pool+LockSuffix) > validation.DNS1123SubdomainMaxLength {
		return checksum.Name(pool, "", "") + LockSuffix
	}
	return pool + LockSuffix
}

// LockState is what a lock says about one pool.
type LockState struct {
	Locked          bool   `json:"locked"`
	Revision        string `json:"revision"`
	TargetRevision  string `json:"targetRevision"`
	ServingRevision string `json:"servingRevision"`

	PreviewPool      string `json:"previewPool,omitempty"`
	PreviewRevision  string `json:"previewRevision,omitempty"`
	PreviousPool     string `json:"previousPool,omitempty"`
	PreviousRevision string `json:"previousRevision,omitempty"`
}

// Names returns the fields that are text, by their keys in a Secret's data.
func (s *LockState) Names() map[string]*string {
	return map[string]*string{
		v1alpha1.LockKeyRevision: &s.Revision, v1alpha1.LockKeyTargetRevision: &s.TargetRevision,
		v1alpha1.LockKeyServingRevision: &s.ServingRevision,
		v1alpha1.LockKeyPreviewPool:     &s.PreviewPool, v1alpha1.LockKeyPreviewRevision: &s.PreviewRevision,
		v1alpha1.LockKeyPreviousPool: &s.PreviousPool, v1alpha1.LockKeyPreviousRevision: &s.PreviousRevision,
	}
}

// LockOf makes a Secret's row.
func LockOf(object *unstructured.Unstructured) *Lock {
	row := &Lock{
		Meta:  metaOf(object),
		Label: label(object, v1alpha1.LockLabel),
		Own:   object.Object["type"] == v1alpha1.LockSecretType,
	}
	// What is damaged mentions no pool, and is written again.
	_ = json.Unmarshal([]byte(annotation(object, v1alpha1.LockPoolsAnnotation)), &row.Pools)
	if value, ok := object.GetAnnotations()[v1alpha1.LockedAnnotation]; ok {
		row.Annotation = &value
	}
	if row.Own {
		row.Object = object
		row.Data, _, _ = unstructured.NestedStringMap(object.Object, "data")
		if pool := annotation(object, v1alpha1.PoolAnnotation); LockName(pool) == row.Name {
			row.Name = pool + LockSuffix
		}
	}
	return row
}

// PoolNames returns the pools that the Secret is the lock of.
func (l *Lock) PoolNames() []string {
	if pool, ok := strings.CutSuffix(l.Name, LockSuffix); ok && l.Own {
		return []string{pool}
	}
	return slices.Collect(maps.Keys(l.Pools))
}

// State returns what the lock says about a pool, and whether all its parts say the same.
func (l *Lock) State(pool string) (state LockState, whole bool) {
	var anyLocked bool
	if l.Own {
		state, whole = l.ownState()
		anyLocked = state.Locked
	} else {
		state, whole = l.Pools[pool]
		whole = whole && l.Label == v1alpha1.LockShared
		for _, other := range l.Pools {
			anyLocked = anyLocked || other.Locked
		}
	}
	if anyLocked {
		return state, whole && l.Annotation != nil && *l.Annotation == "true"
	}
	return state, whole && l.Annotation == nil
}

func (l *Lock) ownState() (state LockState, whole bool) {
	text := func(key string) string {
		decoded, _ := base64.StdEncoding.DecodeString(l.Data[key])
		return string(decoded)
	}
	locked := text(v1alpha1.LockKeyLocked)
	state.Locked = locked != "false"
	// Earlier releases wrote fewer keys. One that is missing reads as empty, and one that is not ours is damage.
	keys := 1
	for key, field := range state.Names() {
		if _, has := l.Data[key]; has {
			*field, keys = text(key), keys+1
		}
	}
	_, hasRevision := l.Data[v1alpha1.LockKeyRevision]
	return state, l.Label == v1alpha1.LockOwn && hasRevision && len(l.Data) == keys && (locked == "true" || locked == "false")
}

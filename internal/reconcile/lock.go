package reconcile

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

const lockSuffix = "-lock"

// secret is a lock as it was just read. Of a user's Secret only the metadata is ever asked for.
type secret struct {
	name string
	own  bool
	// object is nil where the Secret does not exist.
	object *unstructured.Unstructured
}

func (s *secret) row() *snapshot.Lock {
	if s.object == nil {
		return nil
	}
	return snapshot.LockOf(s.object)
}

func stateOf(row *snapshot.Lock, pool string) *snapshot.LockState {
	if row == nil {
		return nil
	}
	if state, whole := row.State(pool); whole {
		return &state
	}
	return nil
}

func lockName(entry *settings.Pool) string {
	return cmp.Or(entry.Lock.SecretName, entry.Name+lockSuffix)
}

func (v *view) lockRow(entry *settings.Pool) *snapshot.Lock {
	for _, row := range v.locks[entry.Key()] {
		if row.Name == lockName(entry) && row.Own == (entry.Lock.SecretName == "") {
			return row
		}
	}
	return nil
}

func (l *look) readSecret(ctx context.Context, name string, own bool) (*secret, error) {
	s := &secret{name: name, own: own}
	if own {
		var err error
		s.object, err = l.Client.Find(ctx, snapshot.SecretKind, l.key.Namespace, name)
		return s, err
	}
	metadata := l.metadataOnly(name)
	if err := l.Client.Get(ctx, client.ObjectKeyFromObject(metadata), metadata); err != nil {
		return s, client.IgnoreNotFound(err)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(metadata)
	s.object = &unstructured.Unstructured{Object: content}
	return s, err
}

func (l *look) metadataOnly(name string) *metav1.PartialObjectMetadata {
	metadata := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: l.key.Namespace, Name: name}}
	metadata.SetGroupVersionKind(snapshot.SecretKind)
	return metadata
}

func (l *look) readLock(ctx context.Context) error {
	entry := l.in.Entry
	lock, err := l.readSecret(ctx, lockName(entry), entry.Lock.SecretName == "")
	if err != nil {
		return err
	}
	l.lock = lock
	name := l.key.Namespace + "/" + lock.name
	switch row := lock.row(); {
	case !lock.own && row == nil:
		l.in.LockRefusal = fmt.Sprintf("%s.lock.secretName: Secret %s does not exist: create it, or drop the setting to get a lock of our own", entry.Path, name)
	case !lock.own && row.Label == v1alpha1.LockOwn:
		l.in.LockRefusal = fmt.Sprintf("%s.lock.secretName: Secret %s is a lock that we made: name a Secret of yours, or drop the setting", entry.Path, name)
	case lock.own && row != nil && !row.Own:
		l.in.LockRefusal = fmt.Sprintf("%s: Secret %s is someone else's: delete it, or name it in lock.secretName to have it annotated", entry.Path, name)
	default:
		l.in.Lock = stateOf(row, l.key.Name)
	}
	return nil
}

// writeLocks writes the pool's lock, and then lets go of any that it had before.
// While the new one cannot be written, the old ones are kept true instead.
func (l *look) writeLocks(ctx context.Context, state snapshot.LockState) error {
	var forOthers *snapshot.LockState
	if l.in.LockRefusal != "" {
		forOthers = &state
	} else {
		if err := l.setLock(ctx, l.lock, &state); err != nil {
			return err
		}
		l.in.Lock = &state
	}
	for _, row := range l.locks[l.key] {
		if row.Name != l.lock.name || row.Own != l.lock.own {
			if err := l.setFormerLock(ctx, row, forOthers); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *look) setFormerLock(ctx context.Context, row *snapshot.Lock, state *snapshot.LockState) error {
	lock, err := l.readSecret(ctx, row.Name, row.Own)
	if err != nil || lock.object == nil || lock.row().Own != row.Own {
		return err
	}
	return l.setLock(ctx, lock, state)
}

// setLock makes a Secret say state about the pool, or nothing if state is nil.
func (l *look) setLock(ctx context.Context, lock *secret, state *snapshot.LockState) error {
	if current := stateOf(lock.row(), l.key.Name); current != nil && state != nil && *current == *state {
		return nil
	}
	var err error
	if lock.own {
		err = l.setOwnLock(ctx, lock, state)
	} else {
		// Pools that share the Secret are visited at the same time.
		err = retry.RetryOnConflict(retry.DefaultRetry, func() error { return l.setSharedLock(ctx, lock.name, state) })
	}
	if err != nil {
		return fmt.Errorf("writing the lock, Secret %s/%s: %w", l.key.Namespace, lock.name, err)
	}
	return nil
}

func (l *look) setOwnLock(ctx context.Context, lock *secret, state *snapshot.LockState) error {
	if lock.object != nil && (state == nil || lock.object.Object["immutable"] == true) {
		if err := l.Client.DeleteExactly(ctx, lock.object); err != nil {
			return err
		}
		lock.object = nil
	}
	if state == nil {
		return nil
	}
	if lock.object == nil {
		lock.object = kube.Object(snapshot.SecretKind, l.key.Namespace, lock.name)
		lock.object.Object["type"] = v1alpha1.LockSecretType
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	lock.object.Object["data"] = tree.Map{
		v1alpha1.LockKeyLocked:         encode(strconv.FormatBool(state.Locked)),
		v1alpha1.LockKeyRevision:       encode(state.Revision),
		v1alpha1.LockKeyTargetRevision: encode(state.TargetRevision),
	}
	setLabels(lock.object, v1alpha1.ModuleLabels(v1alpha1.LockLabel, v1alpha1.LockOwn))
	locked := ""
	if state.Locked {
		locked = "true"
	}
	setAnnotation(lock.object, v1alpha1.LockedAnnotation, locked)
	return l.writer(false).put(ctx, lock.object)
}

func (l *look) setSharedLock(ctx context.Context, name string, state *snapshot.LockState) error {
	lock, err := l.readSecret(ctx, name, false)
	if err != nil || lock.object == nil {
		return err
	}
	states := lock.row().States()
	if _, mentioned := states[l.key.Name]; state == nil && !mentioned {
		return nil
	}
	delete(states, l.key.Name)
	if state != nil {
		states[l.key.Name] = *state
	}

	var label, pools, locked *string
	if len(states) > 0 {
		text, _ := json.Marshal(states) // It holds only text and flags.
		label, pools = new(v1alpha1.LockShared), new(string(text))
	}
	for _, state := range states {
		if state.Locked {
			locked = new("true")
		}
	}
	metadata := l.metadataOnly(name)
	metadata.UID, metadata.ResourceVersion = lock.object.GetUID(), lock.object.GetResourceVersion()
	return l.Client.PatchExactly(ctx, metadata, kube.Metadata{
		Labels:      map[string]*string{v1alpha1.LockLabel: label},
		Annotations: map[string]*string{v1alpha1.LockedAnnotation: locked, v1alpha1.LockPoolsAnnotation: pools},
	})
}

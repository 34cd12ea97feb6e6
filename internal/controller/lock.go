package controller

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func metadataOnly(at key) *metav1.PartialObjectMetadata {
	metadata := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: at.Namespace, Name: at.Name}}
	metadata.SetGroupVersionKind(snapshot.SecretKind)
	return metadata
}

func lockOfMetadata(metadata *metav1.PartialObjectMetadata) (*snapshot.Lock, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(metadata)
	return snapshot.LockOf(&unstructured.Unstructured{Object: content}), err
}

// secretAt returns where the Secret of a lock's row is.
func secretAt(row key) key {
	if pool, ok := strings.CutSuffix(row.Name, snapshot.LockSuffix); ok {
		row.Name = snapshot.LockName(pool)
	}
	return row
}

// readSecret returns nil where there is none. It asks for the data only of one that may be our own.
func (c *Controller) readSecret(ctx context.Context, at key, mayBeOwn bool) (*snapshot.Lock, error) {
	if !mayBeOwn {
		metadata := metadataOnly(at)
		if err := c.Client.Get(ctx, at, metadata); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		if metadata.Labels[v1alpha1.LockLabel] != v1alpha1.LockOwn {
			return lockOfMetadata(metadata)
		}
	}
	object, err := c.Client.Find(ctx, snapshot.SecretKind, at.Namespace, secretAt(at).Name)
	if object == nil {
		return nil, err
	}
	return snapshot.LockOf(object), nil
}

// findLock leaves out a Secret that bears no mark of ours.
func (c *Controller) findLock(ctx context.Context, at key) (*snapshot.Lock, error) {
	lock, err := c.readSecret(ctx, at, strings.HasSuffix(at.Name, snapshot.LockSuffix))
	if lock == nil || (lock.Label == "" && len(lock.PoolNames()) == 0) {
		return nil, err
	}
	return lock, err
}

// readLock reads the Secret that should become the lock. It may be one that has only lost its label.
func (p *pass) readLock(ctx context.Context) error {
	secret := rollout.WantedLock(p.observed.Entry)
	found, err := p.readSecret(ctx, p.at(secret.Name), secret.Own)
	if err != nil {
		return fmt.Errorf("reading the lock, Secret %s: %w", secretAt(p.at(secret.Name)), err)
	}
	if found != nil && len(found.PoolNames()) > 0 {
		p.cache.Locks.Put(found)
	}
	p.locked(func() { p.tracked.lockCheck = rollout.LockCheck{Secret: secret, Found: found, At: time.Now()} })
	return nil
}

// writeLock makes a Secret say a state about the pool, or nothing if that is nil.
// It writes from the cache, and reads only after a lost race.
func (p *pass) writeLock(ctx context.Context, secret rollout.LockSecret, state *snapshot.LockState) error {
	at := p.at(secret.Name)
	// Both queues write locks, and pools can share one.
	var writer *sync.Mutex
	p.locked(func() {
		writer = cmp.Or(p.lockWriters[at], &sync.Mutex{})
		p.lockWriters[at] = writer
	})
	writer.Lock()
	defer writer.Unlock()

	lock := cmp.Or(p.cache.Locks.Get(at), p.observed.LockCheck.Found)
	if lock != nil && lock.Name != secret.Name {
		lock = nil
	}
	var err error
	switch current, whole := stateOf(lock, p.key.Name); {
	case state == nil && lock == nil: // It is gone already.
	case state != nil && whole && current == *state: // It says so already.
	case lock == nil && !secret.Own, lock != nil && lock.Own != secret.Own:
		err = kube.ErrChanged
	case secret.Own:
		err = p.writeOwnLock(ctx, secretAt(at), lock, state)
	default:
		err = p.writeSharedLock(ctx, lock, state)
	}
	if kube.Raced(err) {
		err = cmp.Or(p.cache.Locks.Refresh(ctx, at), err)
	}
	if err != nil {
		return fmt.Errorf("writing the lock, Secret %s: %w", secretAt(at), err)
	}
	return nil
}

func stateOf(lock *snapshot.Lock, pool string) (state snapshot.LockState, whole bool) {
	if lock == nil {
		return state, false
	}
	return lock.State(pool)
}

func (p *pass) writeOwnLock(ctx context.Context, at key, lock *snapshot.Lock, state *snapshot.LockState) error {
	object := kube.Object(snapshot.SecretKind, at.Namespace, at.Name)
	object.Object["type"] = v1alpha1.LockSecretType
	switch {
	case lock == nil:
	case state == nil || lock.Object.Object["immutable"] == true:
		if err := p.Client.DeleteExactly(ctx, lock.Object.DeepCopy()); err != nil {
			return err
		}
		p.cache.Locks.Remove(lock)
		if state == nil {
			return nil
		}
	default:
		object = lock.Object.DeepCopy()
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	data := tree.Map{v1alpha1.LockKeyLocked: encode(strconv.FormatBool(state.Locked))}
	for key, name := range state.Names() {
		data[key] = encode(*name)
	}
	object.Object["data"] = data
	p.inheritance().ForOthers().AddTo(object)
	kube.AddLabels(object, v1alpha1.ModuleLabels(v1alpha1.LockLabel, v1alpha1.LockOwn))
	if at.Name != p.key.Name+snapshot.LockSuffix {
		kube.SetAnnotation(object, v1alpha1.PoolAnnotation, p.key.Name)
	}
	locked := ""
	if state.Locked {
		locked = "true"
	}
	kube.SetAnnotation(object, v1alpha1.LockedAnnotation, locked)
	if err := kube.Put(ctx, p.Client, object); err != nil {
		return err
	}
	p.cache.Locks.Put(snapshot.LockOf(object))
	return nil
}

func (p *pass) writeSharedLock(ctx context.Context, lock *snapshot.Lock, state *snapshot.LockState) error {
	states := map[string]snapshot.LockState{}
	maps.Copy(states, lock.Pools)
	delete(states, p.key.Name)
	if state != nil {
		states[p.key.Name] = *state
	}
	var label, pools, locked *string
	if len(states) > 0 {
		text, _ := json.Marshal(states) // It holds only text and flags.
		label = new(v1alpha1.LockShared)
		pools = new(string(text))
	}
	for _, state := range states {
		if state.Locked {
			locked = new("true")
		}
	}
	metadata := metadataOnly(lock.Key())
	metadata.UID, metadata.ResourceVersion = types.UID(lock.UID), lock.ResourceVersion()
	err := p.Client.PatchExactly(ctx, metadata, kube.Metadata{
		Labels:      map[string]*string{v1alpha1.LockLabel: label},
		Annotations: map[string]*string{v1alpha1.LockedAnnotation: locked, v1alpha1.LockPoolsAnnotation: pools},
	})
	if err != nil {
		return err
	}
	if len(states) == 0 {
		p.cache.Locks.Remove(lock)
		return nil
	}
	written, err := lockOfMetadata(metadata)
	if err == nil {
		p.cache.Locks.Put(written)
	}
	return err
}

// Package config reads, follows and copies the ConfigMaps and Secrets that sandboxes boot from. None of their data outlives a call.
package config

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation/path"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// KeyName is the Secret that holds the key of trackConfig's HMACs. Without that, not even a short password can be guessed from one.
const KeyName = "sandbox-rollout-config-key"

// Reader is safe for concurrent use.
type Reader struct {
	Client *kube.Client
	// Namespace is the module's own.
	Namespace string

	key atomic.Pointer[[]byte]
}

// get leaves the object empty if it does not exist.
func get(ctx context.Context, c *kube.Client, namespace string, read revision.Reference, into client.Object) error {
	// The API server would refuse a name that cannot be one, and so will the Pod.
	if len(path.IsValidPathSegmentName(read.Name)) > 0 {
		return nil
	}
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: read.Name}, into); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading %s %s/%s: %w", read.Kind, namespace, read.Name, err)
	}
	return nil
}

// Read returns what a reference finds in a namespace. With tracked, that has an HMAC too.
func (r *Reader) Read(ctx context.Context, namespace string, read revision.Reference, tracked bool) (config snapshot.Config, err error) {
	// The name keeps two objects with the same data from showing that.
	covered := []any{namespace, read.Name}
	if read.Kind == v1alpha1.KindSecret {
		var secret corev1.Secret
		err = get(ctx, r.Client, namespace, read, &secret)
		config = snapshot.ConfigOfSecret(read, &secret)
		// A sandbox may mount its pool's lock, which changes with every rollout.
		if secret.Type != v1alpha1.LockSecretType {
			covered = append(covered, revision.Pick(read, secret.Data), nil)
		}
	} else {
		var configMap corev1.ConfigMap
		err = get(ctx, r.Client, namespace, read, &configMap)
		config = snapshot.ConfigOfConfigMap(read, &configMap)
		covered = append(covered, revision.Pick(read, configMap.Data), revision.Pick(read, configMap.BinaryData))
	}
	config.ReadAt = time.Now()
	if err != nil || !tracked {
		return config, err
	}
	key, err := r.loadKey(ctx)
	config.Key = checksum.Short(checksum.Of(key))
	if config.Exists() {
		mac := hmac.New(sha256.New, key)
		_ = json.NewEncoder(mac).Encode(covered) // It holds only text and bytes.
		config.Tracked = hex.EncodeToString(mac.Sum(nil)[:16])
	}
	return config, err
}

func (r *Reader) loadKey(ctx context.Context) ([]byte, error) {
	if key := r.key.Load(); key != nil {
		return *key, nil
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: KeyName}}
	err := r.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	if apierrors.IsNotFound(err) {
		secret.Labels, secret.Immutable = v1alpha1.ModuleLabels(), new(true)
		secret.Data = map[string][]byte{"key": []byte(rand.Text())}
		err = r.Client.Create(ctx, secret, kube.Owner)
	}
	key := secret.Data["key"]
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading or making trackConfig's key, Secret %s/%s: %w", r.Namespace, KeyName, err)
	case len(key) == 0:
		return nil, fmt.Errorf("trackConfig finds no key in Secret %s/%s: delete that, and it is made again", r.Namespace, KeyName)
	}
	r.key.Store(&key)
	return key, nil
}

// PinnedData returns the keys of a ConfigMap's pin, with a checksum in place of each binary value.
// It is nil if neither the copy nor the original has that data.
func PinnedData(ctx context.Context, c *kube.Client, namespace string, pin v1alpha1.Pin) (map[string]string, error) {
	for _, read := range []revision.Reference{revision.Copy(pin), revision.Original(pin)} {
		var configMap corev1.ConfigMap
		if err := get(ctx, c, namespace, read, &configMap); err != nil {
			return nil, err
		}
		if !revision.HasData(pin, snapshot.ConfigOfConfigMap(read, &configMap).Data) {
			continue
		}
		data := map[string]string{}
		maps.Copy(data, revision.Pick(read, configMap.Data))
		for key, value := range revision.Pick(read, configMap.BinaryData) {
			data[key] = "(binary data, " + checksum.Short(checksum.Of(value)) + ")"
		}
		return data, nil
	}
	return nil, nil
}

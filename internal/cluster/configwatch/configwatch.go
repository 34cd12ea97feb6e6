// Package configwatch follows the Secrets and ConfigMaps of the pools that have trackConfig, one watch for each, as a kubelet does.
//
// Their data is dropped as it arrives. What is kept is an HMAC, whose random key is in a Secret of the
// module's namespace: without that, not even a short password can be guessed from it.
package configwatch

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// KeyName is the Secret that holds the key.
const KeyName = "sandbox-rollout-config-key"

// Watcher is safe for concurrent use, and none of its methods waits for the network.
type Watcher struct {
	ctx     context.Context
	client  *kube.Client
	log     *slog.Logger
	changed func(...fleet.Key)
	// key waits until the key has been read or made. It is nil only once the context has ended.
	key func() []byte

	mutex sync.Mutex
	keyID string
	names map[fleet.Key][]string
	// objects is by namespace and Kind/name.
	objects map[fleet.Key]*object
}

type object struct {
	pools  sets.Set[fleet.Key]
	stop   context.CancelFunc
	synced bool
	digest string
}

// New returns a watcher that calls changed with the pools whose config is different, or has become known.
func New(ctx context.Context, c *kube.Client, namespace string, log *slog.Logger, changed func(...fleet.Key)) *Watcher {
	w := &Watcher{ctx: ctx, client: c, log: log, changed: changed, names: map[fleet.Key][]string{}, objects: map[fleet.Key]*object{}}
	w.key = sync.OnceValue(func() []byte { return w.loadKey(namespace) })
	return w
}

// Set says which objects of its namespace a pool reads, as Kind/name.
func (w *Watcher) Set(pool fleet.Key, names []string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, name := range names {
		at := fleet.Key{Namespace: pool.Namespace, Name: name}
		if w.objects[at] == nil {
			ctx, stop := context.WithCancel(w.ctx)
			w.objects[at] = &object{pools: sets.New[fleet.Key](), stop: stop}
			go w.watch(ctx, at, w.objects[at])
		}
		w.objects[at].pools.Insert(pool)
	}
	for _, name := range w.names[pool] {
		at := fleet.Key{Namespace: pool.Namespace, Name: name}
		o := w.objects[at]
		if !slices.Contains(names, name) {
			o.pools.Delete(pool)
		}
		if len(o.pools) == 0 {
			o.stop()
			delete(w.objects, at)
		}
	}
	w.names[pool] = names
	if len(names) == 0 {
		delete(w.names, pool)
	}
}

// Of returns a pool's config, which is empty until all of it is known.
func (w *Watcher) Of(pool fleet.Key) record.Config {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.names[pool]) == 0 {
		return record.Config{}
	}
	config := record.Config{Key: w.keyID, Digests: map[string]string{}}
	for _, name := range w.names[pool] {
		o := w.objects[fleet.Key{Namespace: pool.Namespace, Name: name}]
		if !o.synced {
			return record.Config{}
		}
		config.Digests[name] = o.digest
	}
	return config
}

func (w *Watcher) watch(ctx context.Context, at fleet.Key, o *object) {
	key := w.key()
	kindName, name, _ := strings.Cut(at.Name, "/")
	kind := corev1.SchemeGroupVersion.WithKind(kindName)
	only := func(raw metav1.ListOptions) client.ListOption {
		return &client.ListOptions{Namespace: at.Namespace, FieldSelector: fields.OneTermEqualSelector("metadata.name", name), Raw: &raw}
	}
	update := func(change func()) {
		w.mutex.Lock()
		change()
		pools := o.pools.UnsortedList()
		w.mutex.Unlock()
		w.changed(pools...)
	}
	seen := func(row any) { update(func() { o.digest = row.(*digested).digest }) }
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &unstructured.Unstructured{},
		ListerWatcher: &cache.ListWatch{
			ListFunc: func(raw metav1.ListOptions) (runtime.Object, error) {
				list := kube.List(kind)
				return list, w.client.List(ctx, list, only(raw))
			},
			WatchFunc: func(raw metav1.ListOptions) (watch.Interface, error) {
				return w.client.Watch(ctx, kube.List(kind), only(raw))
			},
		},
		Transform: func(row any) (any, error) {
			if whole, ok := row.(*unstructured.Unstructured); ok {
				return &digested{metav1.ObjectMeta{Namespace: at.Namespace, Name: name}, digestOf(key, whole)}, nil
			}
			return row, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: seen, UpdateFunc: func(_, row any) { seen(row) }, DeleteFunc: func(any) { update(func() { o.digest = "" }) },
		},
	})
	go informer.Run(ctx.Done())
	if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		update(func() { o.synced = true })
	}
}

// digested stands in for an object.
type digested struct {
	metav1.ObjectMeta
	digest string
}

func digestOf(key []byte, object *unstructured.Unstructured) string {
	// The name keeps two objects with the same data from showing that.
	covered := []any{object.GetNamespace(), object.GetName()}
	// A sandbox may mount its pool's lock, which changes with every rollout.
	if object.Object["type"] != v1alpha1.LockSecretType {
		covered = append(covered, object.Object["data"], object.Object["binaryData"])
	}
	mac := hmac.New(sha256.New, key)
	_ = json.NewEncoder(mac).Encode(covered) // It came from JSON.
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (w *Watcher) loadKey(namespace string) (key []byte) {
	// It fails only with the context.
	_ = wait.PollUntilContextCancel(w.ctx, 2*time.Second, true, func(ctx context.Context) (bool, error) {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: KeyName}}
		err := w.client.Get(ctx, client.ObjectKeyFromObject(secret), secret)
		if apierrors.IsNotFound(err) {
			secret.Labels = v1alpha1.ModuleLabels()
			secret.Immutable = new(true)
			secret.Data = map[string][]byte{"key": []byte(rand.Text())}
			err = w.client.Create(ctx, secret, kube.Owner)
		}
		key = secret.Data["key"]
		if err != nil || len(key) == 0 {
			w.log.Warn("trackConfig waits for its key; if the Secret has none, delete it", "secret", namespace+"/"+KeyName, "error", err)
		}
		return err == nil && len(key) > 0, nil
	})
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.keyID = checksum.Short(checksum.Of(key))
	return key
}

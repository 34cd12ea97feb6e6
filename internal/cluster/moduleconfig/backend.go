package moduleconfig

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/flant/addon-operator/pkg/kube_config_manager/config"
	"github.com/flant/addon-operator/pkg/utils"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/ownnamespace"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// LastGoodName is the Secret that keeps the last settings that were accepted, as gzipped JSON.
const LastGoodName = ownnamespace.LastGoodName

const (
	lastGoodKey = "settings.json.gz"
	retryDelay  = time.Second
)

// Backend gives addon-operator the settings. It passes on only those that the runtime will accept.
type Backend struct {
	client    *kube.Client
	namespace string
	// onDeckhouse leaves the ModuleConfig's status, and turning the module off, to Deckhouse.
	onDeckhouse bool
	// ChartIsApart is true where the chart is rendered from Helm's values, which need not be what the ModuleConfig says.
	ChartIsApart bool
	log          *slog.Logger
	tell         func(Config)
	changed      chan struct{}
	reruns       atomic.Int64
}

// Config is what has become of a version of the ModuleConfig.
type Config struct {
	Verdict
	Enabled bool
	// Ignored says why its settings are not in force, if they are not.
	Ignored string
	// NoneInForce is true where there are no last good ones either.
	NoneInForce bool
}

// NewBackend returns one that calls tell with each version of the ModuleConfig, before the runtime gets it.
func NewBackend(c *kube.Client, namespace string, onDeckhouse bool, log *slog.Logger, tell func(Config)) *Backend {
	return &Backend{client: c, namespace: namespace, onDeckhouse: onDeckhouse, log: log, tell: tell, changed: make(chan struct{}, 1)}
}

// Reload reads the ModuleConfig again.
func (b *Backend) Reload() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// Rerun has the runtime run the module and its chart again, with the same settings.
func (b *Backend) Rerun() {
	b.reruns.Add(1)
	b.Reload()
}

// errNoneGood is refused settings with none to fall back on.
var errNoneGood = errors.New("no settings have been accepted yet")

// LoadConfig waits until the ModuleConfig can be read.
func (b *Backend) LoadConfig(ctx context.Context, _ ...string) (*config.KubeConfig, error) {
	for logged := ""; ; {
		loaded, _, err := b.load(ctx)
		if err == nil {
			return loaded, nil
		}
		if err.Error() != logged {
			logged = err.Error()
			b.log.Warn(logged)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(retryDelay):
		}
	}
}

// StartInformer follows the ModuleConfig in the background.
func (b *Backend) StartInformer(ctx context.Context, events chan config.Event) {
	wake := b.Reload
	resource := Kind.GroupVersion().WithResource("moduleconfigs")
	informer := dynamicinformer.NewFilteredDynamicInformer(dynamic.NewForConfigOrDie(b.client.Config), resource, "", 0, nil,
		func(options *metav1.ListOptions) { options.FieldSelector = "metadata.name=" + v1alpha1.ModuleName }).Informer()
	// It fails only on an informer that has been stopped.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { wake() }, UpdateFunc: func(_, _ any) { wake() }, DeleteFunc: func(any) { wake() },
	})
	go informer.Run(ctx.Done())
	wake()

	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-b.changed:
			}
			loaded, reported, err := b.load(ctx)
			if err == nil {
				events <- config.Event{Key: v1alpha1.ModuleName, Op: config.EventUpdate, Config: loaded}
			} else if ctx.Err() == nil {
				b.log.Warn("the settings stay as they were", "error", err.Error())
			}
			if !reported || err != nil {
				time.AfterFunc(retryDelay, wake)
			}
		}
	}()
}

// SaveConfigValues is not supported: no hook changes the user's settings.
func (b *Backend) SaveConfigValues(context.Context, string, utils.Values) (string, error) {
	return "", errors.New("a ModuleConfig is not written by hooks")
}

// load returns the settings that are to be in force, and whether the ModuleConfig's status says so.
func (b *Backend) load(ctx context.Context) (loaded *config.KubeConfig, reported bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	object, err := b.client.Find(ctx, Kind, "", v1alpha1.ModuleName)
	if err != nil {
		return nil, false, err
	}
	verdict := Validate(object)
	enabled := specOf(object)["enabled"]
	told := Config{Verdict: verdict, Enabled: b.onDeckhouse || enabled != false}
	if verdict.Refused {
		told.Ignored = "the ModuleConfig is refused: " + settings.Summary(verdict.Problems)
	}
	turnedOff := enabled != true || object.GetDeletionTimestamp() != nil
	if b.onDeckhouse && turnedOff {
		// Deckhouse is about to remove the operator. Until then a deleted ModuleConfig must not pass for empty settings.
		told.Ignored = "the ModuleConfig does not say `enabled: true`"
	}
	values, err := b.lastGood(ctx, object, told.Ignored != "")
	if kube.Raced(err) {
		// A shard has stored the same settings.
		values, err = b.lastGood(ctx, object, told.Ignored != "")
	}
	told.NoneInForce = errors.Is(err, errNoneGood)
	if told.NoneInForce {
		// Empty settings would let every pool go. One entry that names no pool keeps them all, with their locks true.
		values, err = utils.Values{"pools": []any{tree.Map{}}}, nil
	}
	message := verdict.Message()
	if verdict.Refused && told.NoneInForce {
		message = "The settings are refused, and none are in force: " + settings.Summary(verdict.Problems)
	}
	unenforced := b.unenforced(ctx, values)
	b.tell(told)
	reported = b.report(ctx, object, cmp.Or(message, unenforced)) && unenforced == ""
	if err != nil {
		return nil, reported, err
	}
	module := utils.NewModuleConfig(v1alpha1.ModuleName, values)
	module.IsEnabled = new(told.Enabled)
	loaded = config.NewConfig()
	// A disable clears the runtime's copy of the settings. Only a new checksum brings them back.
	sum := checksum.Of(told.Enabled, values, b.reruns.Load())
	loaded.Modules[v1alpha1.ModuleName] = &config.ModuleKubeConfig{ModuleConfig: *module, Checksum: sum}
	return loaded, reported, nil
}

// unenforced says if the settings ask for restrictSteering, and the chart has not been told.
func (b *Backend) unenforced(ctx context.Context, values utils.Values) string {
	if !b.ChartIsApart || values["restrictSteering"] != true {
		return ""
	}
	if binding, _ := b.client.Find(ctx, snapshot.BindingKind, "", "sandbox-rollout-steering"); binding != nil {
		return ""
	}
	return "restrictSteering is not enforced, because it is the Helm release that renders its admission policy: " +
		"put these settings into the chart's value `settings`"
}

func (b *Backend) report(ctx context.Context, object *unstructured.Unstructured, message string) bool {
	if object == nil || tree.Text(object.Object, "status", "message") == message {
		return true
	}
	if message != "" {
		b.log.Warn(message)
	}
	if b.onDeckhouse {
		return true
	}
	patch := kube.MergePatch(tree.Map{"status": tree.Map{"message": message}})
	return b.client.Status().Patch(ctx, object.DeepCopy(), patch, kube.Owner) == nil
}

// lastGood stores the object's settings, unless they are ignored, before they take effect. It returns the ones that are stored.
func (b *Backend) lastGood(ctx context.Context, object *unstructured.Unstructured, ignored bool) (utils.Values, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace, Name: LastGoodName, Labels: v1alpha1.ModuleLabels()}}
	err := client.IgnoreNotFound(b.client.Get(ctx, client.ObjectKeyFromObject(secret), secret))
	if err == nil && !ignored {
		text, _ := json.Marshal(SettingsOf(object)) // Validate has encoded it already.
		if packed := compress(text); !bytes.Equal(packed, secret.Data[lastGoodKey]) {
			secret.Data = map[string][]byte{lastGoodKey: packed}
			if secret.ResourceVersion == "" {
				err = b.client.Create(ctx, secret, kube.Owner)
			} else {
				err = b.client.Update(ctx, secret, kube.Owner)
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("keeping the settings in Secret %s/%s: %w", b.namespace, LastGoodName, err)
	}

	var values utils.Values
	reader, err := gzip.NewReader(bytes.NewReader(secret.Data[lastGoodKey]))
	if err != nil || json.NewDecoder(reader).Decode(&values) != nil {
		return nil, errNoneGood
	}
	return settings.WithoutNulls(values), nil
}

package operator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	dlog "github.com/deckhouse/deckhouse/pkg/log"
	addonoperator "github.com/flant/addon-operator/pkg/addon-operator"
	"github.com/flant/addon-operator/pkg/app"
	addonmetrics "github.com/flant/addon-operator/pkg/metrics"
	shellapp "github.com/flant/shell-operator/pkg/app"
	shellmetrics "github.com/flant/shell-operator/pkg/metrics"
	"github.com/flant/shell-operator/pkg/task/queue"
	helmkube "helm.sh/helm/v3/pkg/kube"
	"k8s.io/client-go/kubernetes"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/hooks"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/lease"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/controller"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/publish"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/chart"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/install"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/version"
)

// runtime is addon-operator, and what it is set up with.
type runtime struct {
	Options
	client *kube.Client
	dir    string
	server *server
	log    *slog.Logger
	// fence is nil without leader election. The client is behind it.
	fence    *lease.Fence
	operator *addonoperator.AddonOperator
}

// prepare writes globals of client-go that every request reads, so it must end before the election begins.
func (r *runtime) prepare(ctx context.Context) error {
	if err := errors.Join(r.unpack(), r.configure()); err != nil {
		return fmt.Errorf("setting up the runtime in %s: %w", r.dir, err)
	}
	logger := dlog.NewLogger(dlog.WithOutput(os.Stderr))
	dlog.SetDefault(logger)
	// This registers the clients' metrics. Its own HTTP server, which has debug routes, is never started.
	r.operator = addonoperator.NewAddonOperator(ctx, r.server.runtimeMetrics, r.server.hookMetrics, addonoperator.WithLogger(logger))
	// Helm's first client adds the CRD's kinds to the scheme.
	helmkube.New(nil)
	return nil
}

func (r *runtime) run(ctx context.Context) error {
	recordEvent, err := publish.Events(ctx, r.client)
	if err != nil {
		return err
	}
	wakes := make(chan struct{}, 1)
	module := &hooks.Module{RunsHelm: r.runsHelm(), Options: controller.Options{
		Client: r.client, Log: r.log, Namespace: r.Namespace, Shard: r.Shard, Scope: r.WatchNamespaces, RecordEvent: recordEvent,
		WakeHook: func() {
			select {
			case wakes <- struct{}{}:
			default:
			}
		},
	}}
	hooks.Register(module)
	defer module.Stop()
	r.server.module.Store(module)

	operator := r.operator
	backend := moduleconfig.NewBackend(r.client, r.Namespace, r.Platform == chart.Deckhouse, r.log, func(config moduleconfig.Config) {
		var refused float64
		if config.Refused {
			refused = 1
		}
		r.server.hookMetrics.GaugeSet(publish.MetricPrefix+"settings_refused", refused, map[string]string{})
		r.server.disabled.Store(!config.Enabled)
		module.SetConfig(catalog.Config{Written: config.Written, Ignored: config.Ignored, NoneInForce: config.NoneInForce})
	})
	backend.ChartIsApart = r.Platform == chart.Helm
	operator.SetupKubeConfigManager(backend)
	err = operator.Setup()
	if err == nil && r.fence != nil {
		fenceHelm(operator.Helm, r.fence)
	}
	if err == nil && !r.runsHelm() {
		// With a Helm client, the runtime would uninstall the releases that it finds in our namespace.
		operator.Helm = nil
		operator.SetupModuleManager(app.ModulesDir, app.GlobalHooksDir, shellapp.TempDir)
	}
	if err == nil {
		err = operator.Start(ctx)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("starting addon-operator: %w", err)
	}
	r.log.Info("running", "version", version.String(), "metrics", "http://"+r.server.address+"/metrics/hooks")

	if r.Shard == fleet.DefaultShard {
		go install.Migrate(ctx, r.client, r.Install, r.log)
	}
	if r.Shard == fleet.DefaultShard && r.Platform != chart.Deckhouse {
		go install.Keep(ctx, r.client, r.Namespace, r.log, backend.Reload)
	}
	if r.runsHelm() {
		clientset, err := kubernetes.NewForConfig(r.client.Config)
		if err != nil {
			return err
		}
		go install.NoticeMonitoring(ctx, clientset, backend.Rerun)
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-wakes:
			select {
			case <-ctx.Done():
			case operator.ModuleManager.GetDependencies().ScheduleManager.Ch() <- hooks.WakeCrontab:
			}
		}
	}
	return nil
}

func (r *runtime) runsHelm() bool {
	return r.Platform == chart.Kubernetes && r.Shard == fleet.DefaultShard
}

// unpack lays the module out as the runtime expects it.
func (r *runtime) unpack() error {
	app.ModulesDir, app.GlobalHooksDir = filepath.Join(r.dir, "modules"), filepath.Join(r.dir, "global-hooks")
	module := filepath.Join(app.ModulesDir, hooks.ModuleDir)
	values, err := json.Marshal(tree.Map{hooks.ValuesKey: tree.Map{"internal": tree.Map{"namespace": r.Namespace}}})
	schema, schemaErr := moduleconfig.RuntimeSchema()
	err = errors.Join(err, schemaErr, os.CopyFS(module, sandboxrollout.Module))
	if !r.runsHelm() {
		// Without these the module is no chart.
		err = errors.Join(err, os.Remove(filepath.Join(module, "Chart.yaml")), os.RemoveAll(filepath.Join(module, "templates")))
	}
	return errors.Join(err,
		os.WriteFile(filepath.Join(module, "values.yaml"), values, 0o600),
		os.WriteFile(filepath.Join(module, moduleconfig.SchemaFile), schema, 0o600),
		os.WriteFile(filepath.Join(app.ModulesDir, "values.yaml"), []byte(hooks.ValuesKey+"Enabled: true\n"), 0o600),
		os.Mkdir(app.GlobalHooksDir, 0o700))
}

// configure sets the globals that the stock binary takes from its flags.
func (r *runtime) configure() error {
	app.Namespace = r.Namespace
	app.ExtraLabels = "module=" + v1alpha1.ModuleName
	app.Helm3HistoryMax = 2
	app.NumberOfParallelQueues = 0
	app.HelmMonitorKubeClientQps, app.HelmMonitorKubeClientBurst = 20, 40
	shellapp.KubeClientQps, shellapp.KubeClientBurst = 50, 100
	shellapp.TempDir = filepath.Join(r.dir, "tmp")
	shellapp.DebugUnixSocket = filepath.Join(r.dir, "debug.socket")
	shellapp.PrometheusMetricsPrefix = app.DefaultPrometheusMetricsPrefix
	shellmetrics.InitMetrics(shellapp.PrometheusMetricsPrefix)
	addonmetrics.InitMetrics(shellapp.PrometheusMetricsPrefix)
	// At info it logs every run of a hook.
	shellapp.LogLevel = "error"
	if r.Verbose {
		shellapp.LogLevel = "info"
	}
	// An idle queue is polled, and a lock waits for the poll.
	queue.DefaultDelayOnQueueIsEmpty, queue.DefaultWaitLoopCheckInterval = 50*time.Millisecond, 50*time.Millisecond

	return errors.Join(
		// Keep both discovery caches out of the user's home.
		os.Setenv("FLANT_KUBE_CLIENT_IN_MEMORY_DISCOVERY_CACHE", "true"),
		os.Setenv("KUBECACHEDIR", filepath.Join(r.dir, "cache")))
}

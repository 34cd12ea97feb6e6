package operator

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"sync"
	"sync/atomic"
	"time"

	metricsstorage "github.com/deckhouse/deckhouse/pkg/metrics-storage"
	"github.com/deckhouse/deckhouse/pkg/metrics-storage/operation"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/hooks"
	"github.com/sandbox-rollout/sandbox-rollout/internal/controller"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/publish"
)

// server is all that the network can reach: metrics and probes.
type server struct {
	address        string
	runtimeMetrics metricsstorage.Storage
	hookMetrics    *wholeStorage
	servers        []*http.Server
	// prepared is true once the cluster has been checked. module is nil in a standby.
	prepared, disabled atomic.Bool
	module             atomic.Pointer[hooks.Module]
}

// controller returns nil where none is meant to run, or it has yet to start.
func (s *server) controller() *controller.Controller {
	if module := s.module.Load(); module != nil {
		return module.Controller()
	}
	return nil
}

func (s *server) alive() error {
	if c := s.controller(); c != nil {
		return c.Alive()
	}
	return nil
}

// ready passes in a standby too, or a rolling update would wait for ever.
func (s *server) ready() error {
	c := s.controller()
	switch {
	case !s.prepared.Load():
		return errors.New("checking the cluster")
	case c != nil:
		return c.Ready()
	case s.module.Load() != nil && !s.disabled.Load():
		return errors.New("starting the module")
	}
	return nil
}

func (s *server) source() publish.Source {
	if c := s.controller(); c != nil {
		return c
	}
	return nil
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
}

func serve(options Options) (*server, error) {
	s := &server{
		runtimeMetrics: metricsstorage.NewMetricStorage(),
		hookMetrics:    &wholeStorage{MetricStorage: metricsstorage.NewMetricStorage(metricsstorage.WithNewRegistry())},
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", s.runtimeMetrics.Handler())
	pools := prometheus.NewRegistry()
	pools.MustRegister(publish.Collector{Source: s.source, Labels: v1alpha1.ModuleLabels("hook", hooks.LockHook)})
	routes.Handle("GET /metrics/hooks", promhttp.HandlerFor(prometheus.Gatherers{s.hookMetrics, pools}, promhttp.HandlerOpts{}))
	routes.Handle("GET /healthz", probe(s.alive))
	routes.Handle("GET /readyz", probe(s.ready))
	var err error
	s.address, err = s.listen("--listen", options.Listen, routes)
	if err != nil || options.Profile == "" {
		return s, err
	}

	if host, _, _ := net.SplitHostPort(options.Profile); !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("--profile %s: profiles are served on loopback only, as in 127.0.0.1:6060", options.Profile)
	}
	profiles := http.NewServeMux()
	profiles.HandleFunc("/debug/pprof/", pprof.Index)
	profiles.HandleFunc("/debug/pprof/profile", pprof.Profile)
	_, err = s.listen("--profile", options.Profile, profiles)
	return s, err
}

func (s *server) listen(flag, address string, routes http.Handler) (string, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", fmt.Errorf("%s %s cannot be used: choose a free host:port (%w)", flag, address, err)
	}
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	s.servers = append(s.servers, server)
	// It ends only when it is closed.
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String(), nil
}

func (s *server) close() {
	for _, server := range s.servers {
		_ = server.Close()
	}
}

// wholeStorage keeps a scrape from falling between the runtime's expiring a hook's series and setting them again.
type wholeStorage struct {
	*metricsstorage.MetricStorage
	mutex sync.RWMutex
}

func (s *wholeStorage) ApplyBatchOperations(operations []operation.MetricOperation, labels map[string]string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.MetricStorage.ApplyBatchOperations(operations, labels)
}

func (s *wholeStorage) Gather() ([]*dto.MetricFamily, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.MetricStorage.Gather()
}

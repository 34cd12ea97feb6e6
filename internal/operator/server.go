package operator

import (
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
)

// server is all that the network can reach: metrics and probes.
type server struct {
	address        string
	runtimeMetrics metricsstorage.Storage
	hookMetrics    *wholeStorage
	ready          atomic.Bool
	servers        []*http.Server
}

func serve(options Options) (*server, error) {
	s := &server{
		runtimeMetrics: metricsstorage.NewMetricStorage(),
		hookMetrics:    &wholeStorage{MetricStorage: metricsstorage.NewMetricStorage(metricsstorage.WithNewRegistry())},
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", s.runtimeMetrics.Handler())
	routes.Handle("GET /metrics/hooks", promhttp.HandlerFor(prometheus.GathererFunc(s.hookMetrics.gather), promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !s.ready.Load() {
			http.Error(w, "checking the cluster", http.StatusServiceUnavailable)
		}
	})
	var err error
	if s.address, err = s.listen("--listen", options.Listen, routes); err != nil || options.Profile == "" {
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

func (s *wholeStorage) gather() ([]*dto.MetricFamily, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.Gather()
}

package e2e

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
)

type prometheusServer struct {
	promv1.API
	URL string
}

// prometheus is a real one that scrapes the operator. It has the shipped rules, with seconds for their minutes.
func (s *story) prometheus() *prometheusServer {
	s.pointPrometheus()
	s.startPrometheus.Do(func() {
		address := "127.0.0.1:" + cluster.FreePort()
		rules := strings.NewReplacer("for: 15m", "for: 2s", "[2m]", "[4s]").Replace(s.read("monitoring", "prometheus-rules", "sandbox-rollout.yaml"))
		s.must(os.WriteFile(s.File("rules.yaml"), []byte("groups:\n"+rules), 0o600))
		s.must(os.WriteFile(s.File("prometheus.yaml"), []byte(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [rules.yaml],
			scrape_configs: [{job_name: agent-sandbox, static_configs: [{targets: ["`+s.AgentSandboxMetrics+`"]}]}, {job_name: hooks, metrics_path: /metrics/hooks, honor_labels: true, file_sd_configs: [{files: [targets.yaml], refresh_interval: 1s}]}]}`), 0o600))
		process, err := s.RunTool(s.ctx, "prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=prometheus", "--web.listen-address="+address)
		s.must(err)
		client, err := api.NewClient(api.Config{Address: "http://" + address})
		s.must(err)
		server := &prometheusServer{promv1.NewAPI(client), "http://" + address}
		s.must(process.Await(s.ctx, func() error {
			_, _, err := server.Query(s.ctx, "1", time.Time{})
			return err
		}))
		s.prometheusServer = server
	})
	require.NotNil(s, s.prometheusServer)
	return s.prometheusServer
}

// pointPrometheus keeps its target current, because a story that replaces the operator leaves it on another port.
func (s *story) pointPrometheus() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.scraped != s.operator.Address {
		s.scraped = s.operator.Address
		s.must(os.WriteFile(s.File("targets.yaml"), fmt.Appendf(nil, "[{targets: [%q]}]", s.scraped), 0o600))
	}
}

func (s *story) hasData(query string) bool {
	answer, _, err := s.prometheus().Query(s.ctx, query, time.Time{})
	s.must(err)
	return len(answer.(model.Vector)) > 0
}

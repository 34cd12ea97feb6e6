package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

type prometheusServer struct {
	promv1.API
	URL string
}

func (s *story) read(path ...string) string {
	text, err := os.ReadFile(filepath.Join(append([]string{s.Root}, path...)...))
	s.must(err)
	return string(text)
}

// prometheus is a real one that scrapes the operator. It has the shipped rules, with seconds for their minutes.
func (s *story) prometheus() *prometheusServer {
	s.pointPrometheus()
	s.startPrometheus.Do(func() {
		address := "127.0.0.1:" + cluster.FreePort()
		rules := strings.NewReplacer("for: 15m", "for: 2s", "[2m]", "[4s]").Replace(s.read("monitoring", "prometheus-rules", "sandbox-rollout.yaml"))
		s.must(os.WriteFile(s.File("rules.yaml"), []byte("groups:\n"+rules), 0o600))
		s.must(os.WriteFile(s.File("prometheus.yaml"), []byte(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [rules.yaml],
			scrape_configs: [{job_name: hooks, metrics_path: /metrics/hooks, honor_labels: true, file_sd_configs: [{files: [targets.yaml], refresh_interval: 1s}]}]}`), 0o600))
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

func TestTheLockAlertFiresAndResolvesAndEveryPanelHasData(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	s.manage(revision("rev-2", nil), "replicas: 1, verify: [{name: go, timeout: 9m, "+gate+"}]")
	firing := fmt.Sprintf(`ALERTS{alertname="SandboxPoolLocked", alertstate="firing", namespace=%q, pool="pool"}`, s.ns)
	s.poll("the alert to fire", func() bool { return s.hasData(firing) })

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	s.must(json.Unmarshal([]byte(s.read("monitoring", "grafana-dashboards", "sandbox-rollout.json")), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := strings.NewReplacer("$namespace", s.ns, "$pool", ".*").Replace(target.Expr)
			s.poll("data for "+query, func() bool { return s.hasData(query) })
		}
	}

	s.openGate()
	s.awaitOpen("pool", "rev-2")
	s.poll("the alert to resolve", func() bool { return !s.hasData(firing) })
}

func TestTheChartRendersMonitoringWhereItsCRDsExist(t *testing.T) {
	s := alone(t)
	s.needsOwnBinary()
	kinds := []string{"PrometheusRule", "PodMonitor"}
	for _, kind := range kinds {
		s.must(s.ApplyObjects(s.ctx, scene.CRD("monitoring.coreos.com", "v1", kind)))
	}
	labels := tree.Map{"release": "true", "prometheus": "mine"}
	s.general = tree.Map{"monitoring": tree.Map{"labels": labels}}
	s.settings(nil)
	for _, kind := range kinds {
		s.poll("a "+kind, func() bool {
			object, err := s.Client.Find(s.ctx, schema.FromAPIVersionAndKind("monitoring.coreos.com/v1", kind), v1alpha1.DefaultNamespace, v1alpha1.ModuleName)
			s.must(err)
			if object == nil || object.GetLabels()["release"] != "true" {
				return false
			}
			assert.Equal(t, "mine", object.GetLabels()["prometheus"])
			spec := fmt.Sprint(object.Object["spec"])
			assert.True(t, slices.ContainsFunc([]string{"{{ $labels.pool }}", "honorLabels:true"}, func(text string) bool { return strings.Contains(spec, text) }), spec)
			return true
		})
	}
}

func TestEachAlertFiresWhenItShouldAndHasARunbook(t *testing.T) {
	s := together(t)
	rules, dir := "groups:\n"+s.read("monitoring", "prometheus-rules", "sandbox-rollout.yaml"), t.TempDir()
	cases := s.read("test", "e2e", "testdata", "alerts.yaml")
	s.must(os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(rules), 0o600))
	s.must(os.WriteFile(filepath.Join(dir, "alerts.yaml"), []byte(cases), 0o600))
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		// Building it takes minutes.
		needsSlow(t)
		promtool, err = s.Path(s.ctx, "promtool")
	}
	s.must(err)
	result := s.run(s.command(promtool, "test", "rules", filepath.Join(dir, "alerts.yaml")))
	assert.Zero(t, result.code, result.out+result.err)

	for _, rule := range tree.Objects(tree.Objects(scene.YAML("%s", rules), "groups")[0], "rules") {
		assert.Contains(t, cases, fmt.Sprintf("alertname=%q", rule["alert"]))
		assert.Contains(t, tree.Text(rule, "annotations", "description"), "`kubectl ")
	}
}

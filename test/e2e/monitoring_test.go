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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func TestTheLockAlertFiresAndResolvesAndEveryPanelHasData(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	// The arms of a canary that was ended early stay until the rollout ends.
	s.manage(revision("rev-2", nil), "replicas: 1, canary: [{weight: 10%}], verify: [{name: go, timeout: 9m, "+gate+"}]")
	s.awaitPhase("pool", v1alpha1.PhaseCanary, "")
	s.ask("pool", "skipAfter: rev-2")
	firing := fmt.Sprintf(`ALERTS{alertname="SandboxPoolLocked", alertstate="firing", namespace=%q, pool="pool"}`, s.ns)
	s.poll("the alert to fire", func() bool { return s.hasData(firing) })

	// A rate needs the counter before and after a claim.
	s.claim("pool")
	s.poll("agent-sandbox's counter", func() bool { return s.hasData(fmt.Sprintf("agent_sandbox_claim_creation_total{namespace=%q}", s.ns)) })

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
	notOnDeckhouse(t)
	kinds := []string{"PrometheusRule", "PodMonitor"}
	// No edit of the settings is needed for the operator to notice a CRD.
	for _, kind := range kinds {
		s.must(s.ApplyObjects(s.ctx, scene.CRD("monitoring.coreos.com", "v1", kind)))
		s.poll("a "+kind, func() bool {
			served := schema.FromAPIVersionAndKind("monitoring.coreos.com/v1", kind)
			object, _ := s.Client.Find(s.ctx, served, v1alpha1.DefaultNamespace, v1alpha1.ModuleName) // Its CRD may not be served yet.
			return object != nil
		})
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
